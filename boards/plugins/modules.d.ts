/** The part of ECMA-419's flash that is used. */
declare module "embedded:storage/flash" {
  export interface Flash {
    /** From `start` up to `end`, which is the block after it. */
    eraseBlock(start: number, end: number): void;
    read(byteLength: number, byteOffset: number): ArrayBuffer;
    write(bytes: ArrayBuffer | Uint8Array, byteOffset: number): void;
    status(): { blockLength: number; blocks: number };
    close(): void;
  }
  const flash: { open(options: { path: string }): Flash };
  export default flash;
}
