import type { Entry } from "../../catalog";
import { invalidParams } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { toJson } from "../../json/writer";
import type { Request } from "../../request";
import type { Tool } from "../../tool";
import { metaText } from "./meta";
import { RANK } from "./ranks";
import { NAMES_KEY, VIEW_KEY } from "./wire";

const MAX_SUMMARY_CHARS = 120;
/** They are held while the list goes out. */
const MAX_NAMES = 16;

/**
 * Lets a client list the tools without their schemas, and then list in full only those that it wants.
 *
 * @example defineServer({ name, version, tools, extensions: [compactTools] });
 */
export const compactTools: Extension = deepFreeze({
  id: "mcp-xs/compact-tools",
  rank: RANK.compact,
  metaNames: [VIEW_KEY],
  inspect,
});

function inspect(request: Request): void {
  if (request.method !== "tools/list") return;
  const view = metaText(request, VIEW_KEY, 16) ?? "full";
  if (view !== "full" && view !== "compact") throw invalidParams(`_meta["${VIEW_KEY}"] must be "compact" or "full"`);
  const wanted = wantedTools(request);
  if (view === "full" && wanted === undefined) return;
  request.present = (tool, listing) => {
    if (wanted?.includes(tool.key) === false) return undefined;
    return view === "full" ? listing : compact(tool);
  };
}

function wantedTools(request: Request): string[] | undefined {
  const names = request.read("params", "_meta", NAMES_KEY) ?? undefined;
  if (names === undefined) return undefined;
  if (!Array.isArray(names) || names.length > MAX_NAMES || !names.every((name) => typeof name === "string")) {
    throw invalidParams(`_meta["${NAMES_KEY}"] must be an array of at most ${MAX_NAMES} names`);
  }
  // The app's own strings, so that none of the peer's is held.
  return names.flatMap((name) => request.server.catalog.find("tools", name)?.key ?? []);
}

function compact(entry: Entry): string {
  const { key: name, description, annotations } = entry as Tool;
  const summary = description?.split("\n", 1)[0].split(". ", 1)[0].slice(0, MAX_SUMMARY_CHARS);
  return toJson({ name, description: summary, inputSchema: { type: "object" }, annotations });
}
