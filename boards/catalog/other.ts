import type { Board } from "./board";

/** Any other target of the SDK. Its heap may be small, so the server keeps to half the usual. */
export default Object.freeze<Board>({ name: "other", platform: "", heapBytes: 32 * 1024 });
