// The modules that plugins need, on Node. It has no compartments and no fixed heap, so it confines and counts nothing.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Flash } from "embedded:storage/flash";

const BLOCK_BYTES = 4096;
const BLOCKS = 64;
/** The file is that of the XS host, with the note after the partition. */
const NOTE_AT = BLOCK_BYTES * BLOCKS;
const ABORT_EXIT_CODE = 70;

let image: Buffer | undefined;
let active = 0;

function chip(): Buffer {
  if (image) return image;
  const path = process.env.MCP_XS_FLASH;
  const stored = path && existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
  if (stored.length !== 0 && stored.length !== NOTE_AT + 4)
    throw new Error("the file of --flash is no simulated flash");
  process.on("exit", (code) => code === ABORT_EXIT_CODE && change((bytes) => bytes.writeUInt32LE(active, NOTE_AT)));
  return (image = stored.length ? stored : Buffer.alloc(NOTE_AT + 4).fill(0xff, 0, NOTE_AT));
}

function change(edit: (bytes: Buffer) => unknown): void {
  edit(chip());
  const path = process.env.MCP_XS_FLASH;
  // In place, so that an end at any moment leaves the file its length.
  if (path) writeFileSync(path, chip(), { flag: existsSync(path) ? "r+" : "w", mode: 0o600 });
}

const partition: Flash = {
  eraseBlock: (start, end) => change((bytes) => bytes.fill(0xff, start * BLOCK_BYTES, end * BLOCK_BYTES)),
  read: (count, offset) => new Uint8Array(chip().subarray(offset, offset + count)).buffer,
  write: (given, offset) =>
    change((bytes) => new Uint8Array(given).forEach((byte, at) => (bytes[offset + at] &= byte))),
  status: () => ({ blockLength: BLOCK_BYTES, blocks: BLOCKS }),
  close() {},
};

export const flash = { open: (): Flash => partition };

export function noteActive(id: number): void {
  active = id;
}

export function activeAtCrash(): number {
  const id = chip().readUInt32LE(NOTE_AT);
  change((bytes) => bytes.writeUInt32LE(0, NOTE_AT));
  return id;
}

export class PluginCode {
  private readonly source: Buffer;

  constructor(byteLength: number) {
    this.source = Buffer.alloc(byteLength);
  }

  write(bytes: ArrayBuffer, offset: number): void {
    this.source.set(new Uint8Array(bytes), offset);
  }

  newNameBytes(): number {
    return 0;
  }

  run(prepare: (global: object) => void): void {
    const global: { mcpXs?: unknown } = {};
    prepare(global);
    new Function("mcpXs", `"use strict";${this.source}`)(global.mcpXs);
  }

  close(): void {}
}

export function codeFormat(): string {
  return "script";
}

export function liveBytes(): number {
  return 0;
}
