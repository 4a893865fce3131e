// An output's safe state, and its longest time away from it.
import Time from "time";
import Timer from "timer";
import type { Entry } from "../../src/catalog";
import type { JsonSchema } from "../../src/schema/index";
import type { RunningServer } from "../../src/serve";
import type { Server, Service } from "../../src/server";
import { tool } from "../../src/tool";
import { elapsed } from "../../src/transport";
import { checkFields, checkRange, describePart, entryOf, isPart, stateOf, warnOfPins } from "./part";
import type { Part, PartDefinition } from "./part";

export interface OutputDefinition extends PartDefinition {
  /** The GPIO number. */
  readonly pin: number;
  /** The longest time away from the safe state, in all, between two rests. No call extends it. */
  readonly maxOnMs?: number;
  /** How long it must stay in the safe state to have the whole of `maxOnMs` again. The default is `maxOnMs`. */
  readonly restMs?: number;
}

/** On or off, a percentage or an angle. Undefined is a servo that gets no pulses. */
export type Level = boolean | number | undefined;

export interface Driver {
  write(value: number): void;
}

export interface Output extends Part {
  readonly definition: OutputDefinition & { readonly safe?: Level };
  open(): Driver;
  drive(driver: Driver, level: Level): void;
  /** A level in words, such as "at 40%". */
  say(level: Level): string;
}

/** The longest that a board's timers take, about 12 days. */
const MOST_MS = 1 << 30;

export function checkOutput(type: string, definition: OutputDefinition, ...own: string[]): void {
  checkFields(type, definition, { pin: "number" }, ["safe", "maxOnMs", "restMs", ...own]);
  checkRange(type, definition, "maxOnMs", 1, MOST_MS);
  checkRange(type, definition, "restMs", 0, MOST_MS);
  if (definition.restMs !== undefined && definition.maxOnMs === undefined) {
    throw new Error(`${type} "${definition.name}": restMs needs maxOnMs`);
  }
}

function seconds(ms: number): string {
  return `${Math.ceil(ms / 100) / 10} s`;
}

/** An output that is being driven. */
class Driven {
  declare level: Level;
  declare private readonly output: Output;
  declare private readonly driver: Driver;
  /** The time away from the safe state since the last rest, up to `since`. */
  declare private usedMs: number;
  /** When it last left the safe state or came back to it. */
  declare private since: number;
  /** Its own, so that the limit holds whatever the server is doing. */
  declare private cutOff: Timer | undefined;

  constructor(output: Output) {
    this.output = output;
    this.driver = output.open();
    this.usedMs = this.since = 0;
    this.secure();
  }

  /** The time until it goes back to the safe state by itself, if it will. */
  get leftMs(): number | undefined {
    if (this.cutOff === undefined) return undefined;
    return Math.max(this.output.definition.maxOnMs! - this.usedMs - elapsed(this.since, Time.ticks), 0);
  }

  set(level: Level): void {
    const { safe, maxOnMs } = this.output.definition;
    if (level === safe) return this.secure();
    if (maxOnMs !== undefined && this.cutOff === undefined) this.startClock(maxOnMs);
    this.output.drive(this.driver, level);
    this.level = level;
  }

  secure(): void {
    this.level = this.output.definition.safe;
    this.output.drive(this.driver, this.level);
    if (this.cutOff === undefined) return;
    Timer.clear(this.cutOff);
    this.cutOff = undefined;
    const now = Time.ticks;
    this.usedMs += elapsed(this.since, now);
    this.since = now;
  }

  private startClock(maxOnMs: number): void {
    const { name, safe, restMs = maxOnMs } = this.output.definition;
    const now = Time.ticks;
    // Unsigned, because a rest may be longer than the 25 days after which a difference of ticks turns negative.
    const restLeftMs = restMs - (elapsed(this.since, now) >>> 0);
    if (restLeftMs <= 0) this.usedMs = 0;
    if (this.usedMs >= maxOnMs) {
      const state = this.output.say(safe);
      throw new Error(
        `${name} has used its ${seconds(maxOnMs)}, and stays ${state} for another ${seconds(restLeftMs)}.`,
      );
    }
    this.since = now;
    this.cutOff = Timer.set(() => this.expire(maxOnMs), maxOnMs - this.usedMs);
  }

  private expire(maxOnMs: number): void {
    this.secure();
    // A timer may fire a tick early.
    this.usedMs = maxOnMs;
  }
}

function driven(output: Output): Driven {
  return stateOf(output, () => new Driven(output));
}

export function secure(output: Output): void {
  driven(output).secure();
}

export function outputsOf(server: RunningServer): Output[] {
  return (server as Server).app.extensions.filter((part): part is Output => isPart(part) && "drive" in part);
}

/** An output's level in words, and what will become of it. */
export function sayState(output: Output): string {
  const { level, leftMs } = driven(output);
  const ending =
    leftMs === undefined ? "" : `, and will be ${output.say(output.definition.safe)} in ${seconds(leftMs)}`;
  return output.say(level) + ending;
}

/** Makes every output safe when the server closes. */
class SafeAtClose implements Service {
  declare private readonly server: Server;

  constructor(server: Server) {
    this.server = server;
  }

  close(): void {
    for (const output of outputsOf(this.server)) secure(output);
  }
}

function start(this: Output, server: RunningServer): void {
  secure(this);
  (server as Server).service(SafeAtClose);
  warnOfPins(this);
}

function limitOf(output: Output): string[] {
  const { safe, maxOnMs, restMs = maxOnMs } = output.definition;
  if (maxOnMs === undefined) return [];
  const rest = restMs ? ` The time adds up until it has been ${output.say(safe)} for ${seconds(restMs)}.` : "";
  return [`After ${seconds(maxOnMs)} it is ${output.say(safe)} again by itself; calls do not extend that.${rest}`];
}

/** The tool `set_NAME`, which has one argument. */
export function outputTool(kind: Output, action: string, argument: string, schema: JsonSchema): Entry {
  // The linker leaves in flash only what a closure captures as a constant.
  const output: Output = { ...kind, start };
  const field = argument;
  const { definition } = output;
  const inputSchema: JsonSchema = { type: "object", properties: { [field]: schema }, required: [field] };
  const idempotentHint = definition.maxOnMs === undefined;
  const setter = tool({
    name: `set_${definition.name}`,
    description: describePart(definition, action, ...limitOf(output)),
    inputSchema,
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint, openWorldHint: false },
    run(args: unknown) {
      driven(output).set((args as Record<string, Level>)[field]);
      return `${definition.name} is ${sayState(output)}.`;
    },
  });
  return entryOf(output, setter);
}
