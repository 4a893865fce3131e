// What `sim --plugins` and the simulated device say to each other over their one connection.

/** Where the device connects. It first sends the key and a line feed, since any local program can reach the port. */
export interface LinkAddress {
  readonly port: number;
  readonly key: string;
}

/**
 * An order is two 32-bit numbers, big-endian: that of a file, and the length of its script, which follows. With no
 * script it removes the file's plugin. The next is sent once the device has answered with a line: this, as JSON.
 */
export const ORDER_BYTES = 8;

/** Why it failed, or null. */
export type Answer = string | null;
