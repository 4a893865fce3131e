// An older server's one stream of messages that belong to no call. Subscriptions and questions share it.
import Timer from "timer";
import { handled } from "../request";
import { deferred } from "./deferred";
import { cancelled, unreachable, type ClientError } from "./errors";
import { Exchange } from "./exchange";
import type { Legacy, Session } from "./session";

/** Resolves once the stream is open. Rejects if the server has none. */
export function openFeed(session: Session, legacy: Legacy): Promise<void> {
  if (legacy.feedRefusal) return handled(Promise.reject(legacy.feedRefusal));
  if (legacy.feedOpening) return legacy.feedOpening;
  const { promise, resolve, reject } = deferred<void>();
  follow(session, legacy, resolve, reject);
  return (legacy.feedOpening = handled(promise));
}

/** Ends the stream, unless something still needs it. */
export function releaseFeed({ legacy, options, subscriptions }: Session): void {
  if (!options.onRequest && !subscriptions?.length) legacy?.feed?.stop(cancelled());
}

async function follow(
  session: Session,
  legacy: Legacy,
  onOpen: () => void,
  fail: (error: Error) => void,
): Promise<void> {
  const call = (legacy.feed = session.begin(Infinity));
  // Some servers send no head before the first event.
  let timer: Timer | undefined = Timer.set(() => ((timer = undefined), onOpen()), session.limits.stallMs);
  const error = await Exchange.send(call, { version: session.version, onOpen }).then(
    () => unreachable("the stream of notifications ended"),
    (thrown: ClientError) => thrown,
  );
  Timer.clear(timer);
  call.end();
  legacy.feed = legacy.feedOpening = undefined;
  if (error.status === 405) legacy.feedRefusal = error;
  fail(error);
  for (const subscription of session.subscriptions ?? []) subscription.onFeedEnded(legacy, error);
}
