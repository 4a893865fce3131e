// The turns that clients take on one connection to a broker or a router, while its socket is full.

export interface Waiter {
  resume(): void;
}

export interface SharedSocket {
  /** Those whose messages wait for the socket, in turn. */
  waiting: Waiter[] | undefined;
  /** Whether the socket has taken all that was written. */
  readonly flushed: boolean;
  /** Handles what has arrived. */
  advance(): void;
}

export function awaitTurn(socket: SharedSocket, waiter: Waiter): void {
  if (!(socket.waiting ??= []).includes(waiter)) socket.waiting.push(waiter);
}

/** Gives each a turn until the socket is full again. It reads before and after, so that no long reply delays requests. */
export function giveTurns(socket: SharedSocket): void {
  socket.advance();
  for (let turns = socket.waiting?.length ?? 0; turns > 0 && socket.flushed && socket.waiting; turns--) {
    const waiter = socket.waiting.shift()!;
    if (socket.waiting.length === 0) socket.waiting = undefined;
    waiter.resume();
  }
  return socket.advance();
}
