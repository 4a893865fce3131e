// Finds out whether the server speaks 2026-07-28 or needs `initialize`.
import { HEADER_MISMATCH, MISSING_CAPABILITY, quote, TIMED_OUT, UNSUPPORTED_VERSION } from "../errors";
import { handled } from "../request";
import { LEGACY_VERSIONS, MODERN } from "../versions";
import { Share } from "./budget";
import type { Call } from "./call";
import { ClientError, unreachable } from "./errors";
import { copyOf, mapIn, textIn, textsIn } from "./json";
import { resultOf } from "./reply";
import type { Session } from "./session";

/** The part of a call that it does not take until it sends something. */
const CONNECTION_BYTES = 3072;
/** A usual reply to `initialize` is not counted, so that a client at rest, or one never closed, holds nothing. */
const RESTING_BYTES = 1024;

/** Waits until the revision is known. Calls share one handshake, which goes on if one of them is cancelled. */
export async function ready(session: Session, call: Call): Promise<void> {
  if (session.version !== undefined && session.connecting === undefined) return;
  call.count(call.heldBytes - CONNECTION_BYTES);
  await call.until(() => (session.connecting ??= handled(handshake(session))));
  call.count(call.heldBytes + CONNECTION_BYTES);
  if (session.version === undefined) throw unreachable("the connection ended");
}

async function handshake(session: Session): Promise<void> {
  const call = session.begin(session.limits.callMs);
  try {
    const offered = await probe(session, call);
    if (offered.includes(MODERN)) session.version = MODERN;
    else await initialize(session, call, offered);
  } catch (thrown) {
    if (session.version !== undefined) session.forget(thrown as Error);
    throw thrown;
  } finally {
    call.end();
    session.connecting = undefined;
  }
}

/** The revisions that the server may have. */
async function probe(session: Session, call: Call): Promise<readonly string[]> {
  const draft = { version: MODERN, patienceMs: session.transport.probeMs };
  for (let again = false; ; again = true) {
    try {
      const result = resultOf(await session.ask(call, "server/discover", {}, draft), call);
      return textsIn(result, "supportedVersions") ?? LEGACY_VERSIONS;
    } catch (thrown) {
      const error = thrown as ClientError;
      const supported = error.code === UNSUPPORTED_VERSION ? textsIn(error.data, "supported") : undefined;
      if (supported === undefined ? call.error || !showsOlder(error) : again) throw error;
      if (!supported?.includes(MODERN)) return supported ?? LEGACY_VERSIONS;
    }
  }
}

/** Whether a failure may come of not knowing `server/discover`. One that asking again could mend does not. */
function showsOlder({ code, status }: ClientError): boolean {
  if (status === undefined) return code === TIMED_OUT;
  if (code === HEADER_MISMATCH || code === MISSING_CAPABILITY) return false;
  return status === 200 || (status >= 400 && status <= 501 && ![401, 403, 407, 408, 429].includes(status));
}

async function initialize(session: Session, call: Call, offered: readonly string[]): Promise<void> {
  const protocolVersion = LEGACY_VERSIONS.filter((version) => offered.includes(version)).pop();
  if (protocolVersion === undefined) throw noCommonVersion(offered.join(", "));
  const { name, version, logLevel } = session.options;
  const params = { protocolVersion, capabilities: session.capabilities, clientInfo: { name, version } };
  const reply = await session.ask(call, "initialize", params);
  const result = resultOf(reply, call);
  const chosen = textIn(result, "protocolVersion") ?? "";
  if (!LEGACY_VERSIONS.includes(chosen)) throw noCommonVersion(chosen);
  session.version = chosen;
  session.legacy = { reply: { ...copyOf(reply), status: reply.status }, share: new Share(session) };
  session.legacy.share.count(Math.max(0, reply.end - reply.start - RESTING_BYTES));
  call.keptBytes = call.heldBytes;
  await session.notify(call, "notifications/initialized", {});
  if (logLevel && mapIn(result.get("capabilities"), "logging")) {
    await session.ask(call, "logging/setLevel", { level: logLevel });
  }
}

function noCommonVersion(theirs: string): ClientError {
  const message = `The server speaks ${quote(theirs)}, and the client ${LEGACY_VERSIONS[0]} to ${MODERN}`;
  return new ClientError(UNSUPPORTED_VERSION, message);
}
