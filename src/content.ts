import type { Icon } from "./definition";
import type { Bytes } from "./json/strings";
import type { Fields } from "./message";

/** A text, or a generator of its pieces. A generator runs as the client reads, so the whole is never in memory. */
export type Text = string | IterableIterator<string>;

/** Bytes, a generator of their pieces, or base64 that is already encoded. */
export type Binary = Bytes | IterableIterator<Bytes> | string;

export interface Annotations {
  readonly audience?: readonly ("user" | "assistant")[];
  /** From 0 to 1. */
  readonly priority?: number;
  /** An ISO 8601 time. */
  readonly lastModified?: string;
}

export type ResourceContents = { readonly uri: string; readonly mimeType?: string; readonly _meta?: Fields } & (
  { readonly text: Text } | { readonly blob: Binary }
);

interface ResourceLink {
  readonly type: "resource_link";
  readonly uri: string;
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly mimeType?: string;
  readonly size?: number;
  readonly icons?: readonly Icon[];
}

export type Content = { readonly annotations?: Annotations; readonly _meta?: Fields } & (
  | { readonly type: "text"; readonly text: Text }
  | { readonly type: "image" | "audio"; readonly data: Binary; readonly mimeType: string }
  | { readonly type: "resource"; readonly resource: ResourceContents }
  | ResourceLink
);

const CONTENT_TYPES: readonly unknown[] = Object.freeze(["text", "image", "audio", "resource", "resource_link"]);

export function isContent(value: unknown): value is Content {
  return CONTENT_TYPES.includes((value as Content | undefined)?.type);
}

/** The block, or text in its place for a revision that lacks its type and would reject the whole result. */
export function contentFor(version: string, block: Content): Content {
  if (block.type === "resource_link" && version < "2025-06-18") {
    return { type: "text", text: `${block.name}: ${block.uri}`, annotations: block.annotations };
  }
  if (block.type === "audio" && version < "2025-03-26") {
    return { type: "resource", resource: { uri: "audio:clip", mimeType: block.mimeType, blob: block.data } };
  }
  return block;
}
