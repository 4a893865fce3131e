// What these layers add to the protocol: error codes, and names in `_meta`. They are fixed.

export const LOGINS_SLOWED = 1429;
export const RATE_LIMITED = 2001;
export const TOO_MANY_AT_ONCE = 2002;
export const BREAKER_OPEN = 2003;
export const KEY_REUSED = 2004;
export const RESULT_TOO_LARGE = 2005;
export const OUT_OF_BOUNDS = 2006;

export const CAPABILITY_MISSING = 2101;
export const CAPABILITY_FORGED = 2102;
export const CAPABILITY_REPLAYED = 2103;
export const CAPABILITY_EXPIRED = 2104;
export const CAPABILITY_OF_OTHER_AGENT = 2105;
export const CAPABILITY_OF_OTHER_TOOL = 2106;
export const CAPABILITY_OF_OLD_SCHEMA = 2107;
export const CAPABILITY_OF_OLD_BOOT = 2108;

/** The extension that a server advertises if it honours IDEMPOTENCY_KEY. */
export const IDEMPOTENCY = "mcp-xs/idempotency";

export const CAPABILITY_KEY = "mcp-xs/capability";
export const CONSTRAINTS_KEY = "mcp-xs/constraints";
export const IDEMPOTENCY_KEY = "mcp-xs/idempotencyKey";
export const REPLAYED_KEY = "mcp-xs/replayed";
export const VIEW_KEY = "mcp-xs/view";
export const NAMES_KEY = "mcp-xs/names";
export const DIGEST_KEY = "mcp-xs/digest";
export const STATUS_KEY = "mcp-xs/status";
