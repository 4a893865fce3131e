import { type Callbacks, Stream } from "./stream";

/** mcp-xs/standard-io. */
export class StandardIO {
  #stream: Stream | undefined = new Stream(process.stdin, process.stdout, true);

  constructor({ onReadable, onWritable, onEnd }: Callbacks) {
    this.#open.own(this, { onReadable, onWritable, onEnd });
    this.#open.announceRoom();
  }

  get #open(): Stream {
    if (this.#stream === undefined) throw new Error("standard I/O is closed");
    return this.#stream;
  }

  read(wanted?: number | ArrayBuffer | ArrayBufferView): ArrayBuffer | number | undefined {
    return this.#open.read(wanted);
  }

  write(bytes: ArrayBuffer | ArrayBufferView): number {
    return this.#open.write(bytes);
  }

  close(): void {
    this.#stream?.close(false);
    this.#stream = undefined;
    process.stdin.destroy();
  }
}
