/** The revision without a handshake, in which every request names its version. */
export const MODERN = "2026-07-28";

/** The revisions that open with `initialize`, oldest first. A session id holds an index into this. */
export const LEGACY_VERSIONS: readonly string[] = Object.freeze([
  "2024-11-05",
  "2025-03-26",
  "2025-06-18",
  "2025-11-25",
]);

export const NEWEST_LEGACY = "2025-11-25";

/** The only revision with batches, and the one that a request without any version is taken to speak. */
export const BATCHING = "2025-03-26";

export const SUPPORTED_VERSIONS: readonly string[] = Object.freeze([MODERN, ...[...LEGACY_VERSIONS].reverse()]);

export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
export const CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities";
export const SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo";
