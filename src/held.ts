import type { Server } from "./server";

/** Whatever has one figure in the memory that the server holds for peers. */
export interface Holder {
  heldBytes: number;
}

/** Counts this many bytes for a holder, in place of what it had. */
export function account(server: Server, holder: Holder, bytes: number): void {
  if (bytes === holder.heldBytes) return;
  server.hold(bytes - holder.heldBytes);
  holder.heldBytes = bytes;
}
