import { outOfRoom } from "../errors";
import { CLOSE_ARRAY, CLOSE_OBJECT, JsonCursor, OPEN_ARRAY, OPEN_OBJECT, QUOTE, textOf, type Span } from "./cursor";
import { CONTAINER_VALUES, tooWide } from "./guard";

/** JSON with every member name kept. Objects are Maps, so that no name becomes a property. */
export type OpenJson = null | boolean | number | string | OpenJson[] | Map<string, OpenJson>;

type Container = OpenJson[] | Map<string, OpenJson>;

/**
 * Reads JSON that `JSON.parse` has already accepted. `tally.values` is raised to the number of values made, and `room`
 * is how many there is memory for at present.
 */
export function readOpenJson(span: Span, maxValues: number, tally: { values: number }, room = Infinity): OpenJson {
  const cursor = new JsonCursor(span);
  const root: OpenJson[] = [];
  const outer: Container[] = [];
  let container: Container = root;
  let values = 0;
  do {
    let token = cursor.next();
    if (token === CLOSE_OBJECT || token === CLOSE_ARRAY) {
      container = outer.pop()!;
      continue;
    }
    let name: string | undefined;
    if (container instanceof Map) {
      name = cursor.string();
      token = cursor.next();
      values++;
    }
    const inner: Container | undefined = token === OPEN_OBJECT ? new Map() : token === OPEN_ARRAY ? [] : undefined;
    const value = inner ?? (token === QUOTE ? cursor.string() : (JSON.parse(textOf(cursor)) as OpenJson));
    values += inner ? CONTAINER_VALUES : 1;
    if (values > maxValues) throw tooWide(maxValues);
    if (values > room) throw outOfRoom();
    if (name === undefined) (container as OpenJson[]).push(value);
    else (container as Map<string, OpenJson>).set(name, value);
    if (inner) {
      outer.push(container);
      container = inner;
    }
  } while (container !== root);
  tally.values = Math.max(tally.values, values);
  return root[0];
}
