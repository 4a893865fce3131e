// What a plugin finds in its global scope.

/** A board has no parser and no Atomics, and would abort on `eval`, `Function` and their like. */
const NAMES = `AggregateError Array ArrayBuffer AsyncDisposableStack BigInt BigInt64Array BigUint64Array Boolean
DataView Date DisposableStack Error EvalError FinalizationRegistry Float16Array Float32Array Float64Array Infinity
Int16Array Int32Array Int8Array Iterator JSON Map Math NaN Number Object Promise Proxy RangeError ReferenceError
Reflect RegExp Set String SuppressedError Symbol SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array
Uint8ClampedArray WeakMap WeakRef WeakSet decodeURI decodeURIComponent encodeURI encodeURIComponent escape isFinite
isNaN parseFloat parseInt undefined unescape`;

const LANGUAGE = languageOf(globalThis);

function languageOf(global: Record<string, unknown>): object {
  // The one built-in object that XS leaves open, through which plugins could reach each other.
  Object.freeze(Array.prototype[Symbol.unscopables]);
  const names = NAMES.replaceAll("\n", " ").split(" ");
  return Object.freeze(Object.fromEntries(names.filter((name) => name in global).map((name) => [name, global[name]])));
}

/**
 * Leaves a new compartment's global object with the language's built-in objects and `mcpXs`. What it inherits from XS
 * has `trace` and more, and is one object that every compartment can change. Its own `Date` stands still.
 */
export function furnish(global: object, mcpXs: object): void {
  for (const name of Reflect.ownKeys(global)) if (name !== "globalThis") Reflect.deleteProperty(global, name);
  Object.setPrototypeOf(global, LANGUAGE);
  Object.assign(global, { mcpXs });
}
