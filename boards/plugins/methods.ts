// The methods behind `mcp-xs plugin`.
import { codeFormat } from "mcp-xs/plugin-native";
import { decodeBase64 } from "../../src/engine";
import { invalidParams, RpcError } from "../../src/errors";
import type { Method } from "../../src/extension";
import { deepFreeze } from "../../src/freeze";
import { fieldNames, type Fields } from "../../src/message";
import type { Request } from "../../src/request";
import { OWNER } from "../../src/token";
import { NOT_THE_OWNER } from "./codes";
import type { Guest } from "./guest";
import { PluginHost } from "./host";
import { Library, originOf } from "./library";

const NAMES = fieldNames("head", "upload", "offset", "data");
/** What surrounds a piece in its message, a token too. */
const ENVELOPE_BYTES = 640;
const MAX_PIECE_BYTES = 1536;

export const PUSH_METHODS: readonly Method[] = deepFreeze([
  { name: "plugins/list", handle: list },
  { name: "plugins/begin", handle: begin },
  { name: "plugins/write", handle: write },
  { name: "plugins/commit", handle: commit },
  { name: "plugins/remove", handle: remove },
]);

/** Whoever is on the cable could flash the board anyway. */
function libraryFor({ caller, server }: Request): Library {
  if (caller === OWNER || caller === "local") return server.service(Library);
  throw new RpcError(NOT_THE_OWNER, "Forbidden: plugins are managed with the owner's token");
}

function text(request: Request, name: string): string {
  const value = request.fields(NAMES)[name];
  if (typeof value === "string") return value;
  throw invalidParams(`"${name}" must be a string`);
}

function describeGuest({ name, version, bytes, entries }: Guest): Fields {
  return { name, version, state: "running", heapBytes: bytes, serves: entries.map(({ key }) => key) };
}

function list(request: Request): Fields {
  const { store, failures } = libraryFor(request);
  const host = request.server.service(PluginHost);
  const others = store.index().rows.filter(({ name, state }) => state !== "removed" && !host.from(originOf(name)));
  const idle = others.map(({ name, version, state }) => {
    if (state === "disabled") return { name, version, state, reason: "it was active when the device crashed" };
    return { name, version, state: failures?.has(name) ? "failed" : "loading", reason: failures?.get(name) };
  });
  return {
    codeFormat: codeFormat(),
    freeHeapBytes: host.freeBytes,
    plugins: [...host.serving.map(describeGuest), ...idle],
  };
}

function begin(request: Request): Fields {
  const { codeDigest } = libraryFor(request).begin(text(request, "head"));
  const room = ((request.server.limits.maxBodyBytes - ENVELOPE_BYTES) >> 2) * 3;
  return { upload: codeDigest, pieceBytes: Math.max(48, Math.min(MAX_PIECE_BYTES, room)) };
}

function write(request: Request): Fields {
  const library = libraryFor(request);
  const { offset } = request.fields(NAMES);
  if (typeof offset !== "number" || offset >>> 0 !== offset) throw invalidParams('"offset" must be a whole number');
  const upload = text(request, "upload");
  const bytes = decodeBase64(text(request, "data"));
  if (bytes === undefined) throw invalidParams('"data" must be base64');
  return { received: library.write(upload, offset, bytes) };
}

function commit(request: Request): Promise<Fields> {
  const library = libraryFor(request);
  const upload = text(request, "upload");
  // As a target, it is governed and goes into the audit trail.
  request.begin({ key: library.nameOf(upload) });
  return library.commit(upload).then(describeGuest);
}

function remove(request: Request): Fields {
  const library = libraryFor(request);
  const name = text(request, "name");
  request.begin({ key: "plugins/remove" });
  library.remove(name);
  return {};
}
