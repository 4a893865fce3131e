// What a device or a client can make the gateway hold.
const MB = 1024 * 1024;

export const LIMITS = Object.freeze({
  /** One message from a device, and each of its lists over all pages. */
  messageBytes: 8 * MB,
  /** Deeper JSON could overflow the stack when it is written again, and so spoil a list that all devices share. */
  depth: 64,
  listEntries: 1000,
  devices: 2000,
  /** Names are never given twice, so they outlast their devices. */
  names: 20_000,
  bodyBytes: MB,
  sessions: 256,
  subscriptions: 1000,
});
