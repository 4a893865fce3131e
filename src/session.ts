// The session id of a client from before 2026 carries what `initialize` settled. So the device stores nothing for it,
// and it stays good across a reboot. It is no credential: a forged one claims only what `initialize` would grant.
//
// Its 32 hex digits: 1 for the version, 2 for the capabilities, 9 for the boot that made it, 20 random.
import { randomBytes } from "./engine";
import { deepFreeze } from "./freeze";
import { LEGACY_VERSIONS } from "./versions";

const SESSION_LENGTH = 32;
const BOOT_LENGTH = 9;
const REMEMBERED_ENDINGS = 8;

/** The client capabilities that a session records, as paths, one bit each. */
const RECORDED: readonly string[] = deepFreeze([
  "roots",
  "sampling",
  "sampling.tools",
  "sampling.context",
  "elicitation",
  "elicitation.form",
  "elicitation.url",
]);

const RECORDED_STEPS = deepFreeze(RECORDED.map((path) => path.split(".")));

export const CAPABILITY_NAMES: readonly string[] = deepFreeze(RECORDED_STEPS.map((steps) => steps[steps.length - 1]));

export function randomHex(digits: number): string {
  let hex = "";
  for (const word of new Uint16Array(randomBytes(((digits + 3) >> 2) * 2)))
    hex += (0x10000 + word).toString(16).slice(1);
  return hex.slice(0, digits);
}

/** The little that a server knows of all its sessions. */
export class Sessions {
  declare readonly boot: string;
  /** The ids that ended last, run together. */
  declare private ended: string;

  constructor() {
    this.boot = randomHex(BOOT_LENGTH);
    this.ended = "";
  }

  begin(version: string, capabilities: unknown): string {
    let bits = 0x100;
    for (let bit = RECORDED_STEPS.length; bit-- > 0;) {
      const steps = RECORDED_STEPS[bit];
      const outer = (capabilities as Record<string, Record<string, unknown> | undefined> | undefined)?.[steps[0]];
      if (outer && (steps.length === 1 || outer[steps[1]])) bits |= 1 << bit;
    }
    return `${LEGACY_VERSIONS.indexOf(version)}${bits.toString(16).slice(1)}${this.boot}${randomHex(20)}`;
  }

  end(session: string): void {
    this.ended = `${session}\n${this.ended.split("\n", REMEMBERED_ENDINGS - 1).join("\n")}\n`;
  }

  hasEnded(session: string): boolean {
    return this.ended.includes(`${session}\n`);
  }
}

/**
 * The session that a caller means by an id. Another caller who sends the same id has a session of its own.
 * An id that cannot be one of ours is ignored, so that no client is locked out.
 */
export function asSession(id: string, caller: string): string | undefined {
  return id.length === SESSION_LENGTH ? `${id} ${caller}` : undefined;
}

/** What an older client's settings are kept under: its session, or without one its caller. */
export function clientOf({ session, caller }: { session: string | undefined; caller: string | undefined }): string {
  return session ?? caller!;
}

export function isOfThisBoot(session: string, sessions: Sessions | undefined): boolean {
  return sessions !== undefined && session.startsWith(sessions.boot, 3);
}

export function isSession(client: string): boolean {
  return client.length >= SESSION_LENGTH;
}

export function versionOf(session: string): string | undefined {
  return LEGACY_VERSIONS[session.charCodeAt(0) - 0x30];
}

export function sessionDeclares(session: string | undefined, path: string): boolean {
  const bit = RECORDED.indexOf(path);
  return session !== undefined && bit >= 0 && (parseInt(session.slice(1, 3), 16) & (1 << bit)) !== 0;
}
