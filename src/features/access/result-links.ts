import { contentFor, type Content } from "../../content";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { isBytes } from "../../json/strings";
import { JsonText } from "../../json/writer";
import { withCacheHints } from "../../list";
import type { Fields } from "../../message";
import { targetName } from "../../negotiation";
import type { Request, Result } from "../../request";
import { randomHex } from "../../session";
import type { Tool } from "../../tool";
import { RESOURCE_METHODS } from "../resources/methods";
import { notFound } from "../resources/read";
import { checkOptions } from "../../options";
import { RANK } from "./ranks";
import { discard, mapStreams, measure, mostKeptBytes, readAhead, withWholeTexts, type OpenStream } from "./results";
import { Shelf } from "./shelf";

export interface ResultLinkOptions {
  /** A block of content that is larger than this becomes a link. The default is 1,024. */
  readonly overBytes?: number;
  /** How long a link can be read. The default is 5 minutes. */
  readonly keepMs?: number;
}

const SCHEME = "result://";
/** What a generator holds cannot be seen. It is taken to be this, its call's arguments and what was read ahead. */
const STREAM_BYTES = 1024;

interface Linked {
  readonly caller: string;
  /** Undefined once a stream has been handed to its reader. */
  contents: Fields | undefined;
  readonly isStream: boolean;
  wasRead: boolean;
}

class Links extends Shelf<Linked> {
  protected mayGo({ wasRead }: Linked): boolean {
    return wasRead;
  }

  protected override onRemoved({ contents }: Linked): void {
    if (contents) discard(contents);
  }
}

/**
 * Sends a link in place of a tool's large text, image or sound, which only the same caller can read. If there is no
 * room to keep it, it is sent as it is.
 *
 * @example defineServer({ name, version, tools, extensions: [resultLinks({ overBytes: 2000 })] });
 */
export function resultLinks(options: ResultLinkOptions = {}): Extension {
  checkOptions("resultLinks", options, ["overBytes", "keepMs"]);
  const settings = Object.freeze({ overBytes: options.overBytes ?? 1024, keepMs: options.keepMs ?? 300_000 });
  return deepFreeze({
    needs: [RESOURCE_METHODS],
    rank: RANK.links,
    heapBytes: () => 512,
    inspect,
    shape: (request, result) => (request.method === "tools/call" ? shape(request, result, settings) : result),
  });
}

function shape(request: Request, given: Result, settings: Required<ResultLinkOptions>): Result {
  const { server, target } = request;
  if (target === undefined || typeof given === "string" || given.isError === true || !Array.isArray(given.content))
    return given;
  const result = readAhead(server, given, Math.min(settings.overBytes, mostKeptBytes(server)));
  let structuredContent = result.structuredContent;
  // While `isError` is still open, the guard has made the array, and may yet add its reason to that one.
  const content =
    typeof result.isError === "object" ? (result.content as Content[]) : [...(result.content as Content[])];
  for (let at = 0; at < content.length; at++) {
    const block = content[at];
    const link = linkTo(request, block, settings);
    // The text was this value's JSON. Only an output schema obliges a result to have the value too.
    if (link && block.type === "text" && block.text instanceof JsonText && !(target as Tool).output)
      structuredContent = undefined;
    content[at] = link ?? block;
  }
  return { ...result, content, structuredContent };
}

function linkTo(request: Request, block: Content, settings: Required<ResultLinkOptions>): Content | undefined {
  const { server, caller, target } = request;
  const body = bodyOf(block);
  const size = body && measure(server, body.text ?? body.blob, settings.overBytes);
  if (!size || (size.bytes <= settings.overBytes && !size.hasStreams)) return undefined;
  const uri = SCHEME + randomHex(24);
  const contents = { ...body, uri };
  const unseen = size.hasStreams ? STREAM_BYTES + request.weight + mostKeptBytes(server) : 0;
  const bytes = measure(server, contents, server.limits.maxKeptBytes).bytes + unseen;
  const linked: Linked = { caller, contents: undefined, isStream: size.hasStreams, wasRead: false };
  if (!server.service(Links).put(uri, linked, bytes, settings.keepMs)) return undefined;
  // The app may fill the same buffer or object again before the link is read.
  if (isBytes(contents.blob)) contents.blob = contents.blob.slice(0);
  linked.contents = size.hasStreams ? mapStreams(contents, setApart) : withWholeTexts(contents);
  const { annotations } = block;
  const link = { type: "resource_link", uri, name: target!.key, mimeType: body.mimeType, annotations } as const;
  return contentFor(request.protocolVersion, link);
}

function setApart(stream: object): object {
  (stream as OpenStream).apart = true;
  return stream;
}

function bodyOf(block: Content): { mimeType?: string; text?: unknown; blob?: unknown } | undefined {
  if (block.type === "text")
    return { mimeType: block.text instanceof JsonText ? "application/json" : "text/plain", text: block.text };
  if (block.type === "image" || block.type === "audio") return { mimeType: block.mimeType, blob: block.data };
  return block.type === "resource" ? block.resource : undefined;
}

function inspect(request: Request): boolean {
  if (request.method !== "resources/read") return false;
  const uri = targetName(request, "uri", request.peek("params", "uri"));
  if (!uri.startsWith(SCHEME)) return false;
  request.named = uri;
  const links = request.server.service(Links);
  const linked = links.get(uri);
  // Another caller's looks the same as none.
  if (linked?.caller !== request.caller) throw notFound(request, uri);
  const { contents } = linked;
  linked.wasRead = true;
  if (linked.isStream) {
    linked.contents = undefined;
    links.remove(uri);
  }
  request.answeredFor = uri;
  request.reply(withCacheHints(request, { contents: [contents] }, {}));
  return true;
}
