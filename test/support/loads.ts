// What costs a device most, within its limits. The tools are those of fixtures/apps/tools.ts.
import assert from "node:assert/strict";
import { heapLeft, type Limits, limitsFor, TRANSPORT_BYTES } from "../../src/limits";
import { call, textOf } from "./peer";
import { times, toBytes, type Headers } from "./wire";

/** The limits of a server with this many transports. */
export const limitsWith = (transports: number, heapBytes: number) =>
  limitsFor(heapLeft(heapBytes, (transports - 1) * TRANSPORT_BYTES));

export interface Load {
  body: Buffer;
  check(reply: any): void;
}

/** The costliest messages that are within the limits of a heap. */
export function loadsFor({ maxBodyBytes, maxValues, maxDepth, maxBatchLength }: Limits): Record<string, Load> {
  const room = maxBodyBytes - 120;
  const values = maxValues - 30;
  const repeat = (unit: string) => unit.repeat(room / (Buffer.byteLength(JSON.stringify(unit)) - 2));
  const echoed = (name: string, text: string): Load => ({
    body: toBytes(call(name, { text })),
    check: (reply) => assert.ok(textOf(reply) === text),
  });
  const mirrored = (name: string, args: object): Load => ({
    body: toBytes(call(name, args)),
    check: (reply) => assert.deepEqual(reply.result.structuredContent, args),
  });
  const word = (at: number) => `k${at}`.padEnd(room / values - 3, "_");
  const strings = times(values, word);
  const members = Object.fromEntries(times(values / 2, (at) => [word(at), word(at)]));
  const depth = Math.min(maxDepth - 2, Math.floor(values / 5));
  const deep = JSON.parse(`${'{"a":'.repeat(depth)}"${"x".repeat(room - 100)}"${"}".repeat(depth)}`);
  const batchLength = Math.min(maxBatchLength, Math.floor(maxValues / 28));
  const part = "x".repeat(maxBodyBytes / batchLength - 110);
  const batch = times(batchLength, (id) => call("slow_echo", { text: part }, id));
  return {
    "long strings": echoed("echo", repeat("x")),
    "long strings for a slow handler": echoed("slow_echo", repeat("é")),
    "four-byte characters": echoed("slow_echo", repeat("😀")),
    "the smallest slow calls": echoed("slow_echo", ""),
    escapes: echoed("slow_echo", repeat('\x01"')),
    "brackets and commas in a string": echoed("echo", repeat(`[{${"x".repeat(28)},`)),
    "the most strings": mirrored("slow_open", { items: strings }),
    "the most objects": mirrored("slow_open", { items: times(values / 4, () => ({})) }),
    "the most names": mirrored("slow_open", members),
    "the deepest nesting": mirrored("slow_open", deep),
    "batches of streamed results": {
      body: toBytes(times(batchLength, (id) => call("lines", { size: 30 }, id))),
      check: (replies) =>
        replies.forEach((reply: any) => isBusy(reply) || assert.equal(textOf(reply).split("\n").length, 31)),
    },
    batches: {
      body: toBytes(batch),
      check: (replies) => replies.forEach((reply: any) => isBusy(reply) || assert.equal(textOf(reply), part)),
    },
  };
}

export const isBusy = (reply: any) => reply.error?.code === 1503;

/** The heads that take most to parse and to keep: the longest that is remembered, and the longest of all. */
export function headersFor({ readBytes, maxHeaders, maxHeaderBytes }: Limits): Headers[] {
  const name = (at: number) => (at < maxHeaders >> 2 ? `Mcp-Param-${at}` : `X-${at}`);
  const most = times(maxHeaders - 2, (at) => [name(at), "v".repeat(maxHeaderBytes / maxHeaders - 4 - name(at).length)]);
  return [{}, { Cookie: "v".repeat(readBytes - 100) }, Object.fromEntries(most)];
}
