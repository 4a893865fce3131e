import { CLOSE_ARRAY, CLOSE_OBJECT, END, JsonCursor, OPEN_OBJECT, QUOTE, type Span } from "./cursor";

/** The bytes of the value at a path of member names. Of repeated names the last counts, as in `JSON.parse`. */
export function locate(span: Span, path: readonly string[]): Span | undefined {
  const cursor = new JsonCursor(span);
  if (cursor.next() !== OPEN_OBJECT) return undefined;
  let found: Span | undefined;
  for (let depth = 0; depth >= 0;) {
    const token = cursor.next();
    if (token === CLOSE_OBJECT) {
      depth--;
      continue;
    }
    if (token !== QUOTE) break;
    const onPath = isNamed(cursor, path[depth]);
    const first = cursor.next();
    if (first === END) break;
    if (onPath) found = undefined;
    if (onPath && first === OPEN_OBJECT && depth + 1 < path.length) {
      depth++;
      continue;
    }
    cursor.skipValue(first);
    if (onPath && depth + 1 === path.length) found = cursor.span();
  }
  return found;
}

function isNamed(cursor: JsonCursor, name: string): boolean {
  // An escape spells one character in at most six bytes, so a name of another length need not be decoded.
  const length = cursor.end - cursor.start - 2;
  if (length < name.length || length > name.length * 6) return false;
  try {
    return cursor.string() === name;
  } catch {
    // Transports look into messages that have not been parsed, so it may be no UTF-8 or no JSON.
    return false;
  }
}

/** The bytes of each element of an array. */
export function elementsOf(span: Span): Span[] {
  const cursor = new JsonCursor(span);
  const elements: Span[] = [];
  cursor.next();
  for (let first = cursor.next(); first !== CLOSE_ARRAY && first !== END; first = cursor.next()) {
    cursor.skipValue(first);
    elements.push(cursor.span());
  }
  return elements;
}
