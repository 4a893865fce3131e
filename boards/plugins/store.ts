// Plugins in flash, format 1. Blocks 0 and 1 take turns to hold the index, and packages lie in runs of the others.
//
// An index is "MXPI", its text's length in four bytes (big-endian), the text's SHA-256, and the text:
// [FORMAT, SEQUENCE, [[NAME, VERSION, BUILT, STATE, ID, BLOCK, HEAD-BYTES, CODE-BYTES], …]]
//
// A change writes only where the newest whole index has nothing, and then the next index over the one before. So a loss
// of power at any point leaves the old index or the new, with all that it names.
import { Digest } from "crypt";
import flash, { type Flash } from "embedded:storage/flash";
import { decodeText, encodeText } from "../../src/engine";
import { RpcError } from "../../src/errors";
import { sha256, shortened } from "../../src/features/digests";
import { NO_ROOM, WRONG_FORMAT } from "./codes";
import type { Release } from "./package";

const STORE_FORMAT = 1;
const MAGIC = 0x4d585049;
const DIGEST_BYTES = 32;
const HEADER_BYTES = 8 + DIGEST_BYTES;
const INDEX_BLOCKS = 2;
const PIECE_BYTES = 512;
/** The index is in the heap while it is read. A removed plugin keeps its row, so that no older version returns. */
const MAX_ROWS = 24;

export interface Place {
  readonly block: number;
  readonly headBytes: number;
  readonly codeBytes: number;
}

export interface Row extends Release, Place {
  readonly state: "enabled" | "disabled" | "removed";
  /** The sequence number of the index that installed it. */
  readonly id: number;
}

type Cells = [string, string, number, Row["state"], number, number, number, number];

export interface Index {
  readonly sequence: number;
  readonly rows: readonly Row[];
}

export class Store {
  declare private readonly partition: Flash;
  declare private readonly blockBytes: number;
  declare private readonly blocks: number;

  constructor() {
    // The SDK makes this partition for mods.
    this.partition = flash.open({ path: "xs" });
    const { blockLength, blocks } = this.partition.status();
    this.blockBytes = blockLength;
    this.blocks = blocks;
  }

  /** It is read each time, and not kept. */
  index(): Index {
    const [, sequence, cells] = JSON.parse(this.newestText()) as [number, number, Cells[]];
    const rows: Row[] = [];
    // Taken out one by one, so that the heap never holds both lists.
    while (cells.length > 0) {
      const [name, version, built, state, id, block, headBytes, codeBytes] = cells.shift()!;
      rows.push({ name, version, built, state, id, block, headBytes, codeBytes });
    }
    return { sequence, rows };
  }

  /** Writes the next index, with this row in place of any of the same name. */
  record(row: Row): void {
    const [sequence, text] = this.nextText(row);
    const header = new DataView(new ArrayBuffer(HEADER_BYTES));
    header.setUint32(0, MAGIC);
    header.setUint32(4, text.byteLength);
    new Uint8Array(header.buffer).set(new Uint8Array(sha256(text)), 8);
    const block = sequence % INDEX_BLOCKS;
    this.partition.eraseBlock(block, block + 1);
    this.partition.write(text, block * this.blockBytes + HEADER_BYTES);
    this.partition.write(header.buffer, block * this.blockBytes);
    if (this.indexText(block) === undefined) throw new Error("the flash did not keep what was written");
  }

  /** Finds and erases room for a package, beside all that are stored. */
  allocate(name: string, headBytes: number, codeBytes: number): Place {
    const { rows } = this.index();
    if (rows.length >= MAX_ROWS && !rows.some((row) => row.name === name))
      throw new RpcError(
        NO_ROOM,
        `the device has had ${MAX_ROWS} plugins of other names, which is all that it records`,
      );
    const count = this.blocksOf({ block: 0, headBytes, codeBytes });
    let block = INDEX_BLOCKS;
    for (const row of rows.filter(({ state }) => state !== "removed").sort((one, other) => one.block - other.block)) {
      if (row.block - block < count) block = row.block + this.blocksOf(row);
    }
    if (block + count > this.blocks) throw new RpcError(NO_ROOM, "there is no room for it in flash. Remove another.");
    this.partition.eraseBlock(block, block + count);
    return { block, headBytes, codeBytes };
  }

  /** `offset` counts from the start of the package. */
  write({ block }: Place, bytes: ArrayBuffer | Uint8Array, offset: number): void {
    this.partition.write(bytes, block * this.blockBytes + offset);
  }

  head({ block, headBytes }: Place): string {
    return decodeText(this.partition.read(headBytes, block * this.blockBytes), 0, headBytes);
  }

  /** Gives `take` the code in pieces, and returns its digest in base64. */
  readCode({ block, headBytes, codeBytes }: Place, take: (piece: ArrayBuffer, offset: number) => void): string {
    const digest = new Digest("SHA256");
    for (let at = 0; at < codeBytes; at += PIECE_BYTES) {
      const piece = this.partition.read(
        Math.min(PIECE_BYTES, codeBytes - at),
        block * this.blockBytes + headBytes + at,
      );
      digest.write(piece);
      take(piece, at);
    }
    return shortened(digest.close(), DIGEST_BYTES);
  }

  close(): void {
    this.partition.close();
  }

  private blocksOf({ headBytes, codeBytes }: Place): number {
    return Math.ceil((headBytes + codeBytes) / this.blockBytes);
  }

  private newestText(): string {
    const texts = [this.indexText(0), this.indexText(1)].flatMap((text) => text ?? []);
    if (texts.some((text) => !text.startsWith(`[${STORE_FORMAT},`)))
      throw new RpcError(WRONG_FORMAT, "the plugins in flash were stored by a later mcp-xs, and are left as they are");
    const sequenceOf = (text: string): number => parseInt(text.slice(text.indexOf(",") + 1), 10);
    return texts.sort((one, other) => sequenceOf(other) - sequenceOf(one))[0] ?? `[${STORE_FORMAT},0,[]]`;
  }

  private nextText(row: Row): [sequence: number, text: ArrayBuffer] {
    const [, sequence, cells] = JSON.parse(this.newestText()) as [number, number, Cells[]];
    const { name, version, built, state, id, block, headBytes, codeBytes } = row;
    const next = cells.filter(([other]) => other !== name);
    next.push([name, version, built, state, id, block, headBytes, codeBytes]);
    return [sequence + 1, encodeText(JSON.stringify([STORE_FORMAT, sequence + 1, next]))];
  }

  /** Undefined unless the block holds a whole index. */
  private indexText(block: number): string | undefined {
    const start = block * this.blockBytes;
    const header = new DataView(this.partition.read(HEADER_BYTES, start));
    const length = header.getUint32(4);
    if (header.getUint32(0) !== MAGIC || length === 0 || length > this.blockBytes - HEADER_BYTES) return undefined;
    const text = this.partition.read(length, start + HEADER_BYTES);
    const isWhole = shortened(sha256(text), DIGEST_BYTES) === shortened(header.buffer.slice(8), DIGEST_BYTES);
    return isWhole ? decodeText(text, 0, length) : undefined;
  }
}
