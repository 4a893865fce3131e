/** Freezes plain data at every depth, so that the linker leaves it in flash. */
export function deepFreeze<T>(value: T): T {
  const pending: unknown[] = [value];
  const seen = new Set<unknown>();
  while (pending.length) {
    const item = pending.pop();
    if (typeof item !== "object" || item === null || seen.has(item)) continue;
    seen.add(item);
    if (!Array.isArray(item) && Object.getPrototypeOf(item) !== Object.prototype) continue;
    for (const member of Object.values(Object.freeze(item))) pending.push(member);
  }
  return value;
}

/** The linker freezes the prototypes of classes, but not those of generators, which would cost RAM. */
export function freezeGenerators(...generators: { prototype: unknown }[]): void {
  for (const generator of generators) Object.freeze(generator.prototype);
}
