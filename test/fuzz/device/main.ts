// Plays the tape to one target. It does one thing in each turn of the host's loop, so promises run as on a board.
import { heap, openConsole } from "mcp-xs/native";
import HostTimer from "timer";
import { limitsFor } from "../../../src/limits";
import * as parsers from "./parsers";
import * as services from "./services";
import { CLOSE, DATAGRAMS, ERROR, FAULT, FIGURES, FLOW, MARK, MQTT, OPEN, PARSE, SEND, STALL } from "./tape";
import { STDIO, STEP_BYTES, WAIT, ZENOH } from "./tape";
import { begin, emit, type Line, Timer, WINDOW_BYTES, world } from "./world";

declare const TAPE: ArrayBuffer;

/** In one step. */
const MAX_TURNS = 20_000;
const run: any = {};

export default function start(settings: any): void {
  const { name, steps, serverBytes } = settings;
  openConsole(1);
  begin();
  Object.assign(run, { at: 0, end: steps * STEP_BYTES, turns: 0, until: world.ticks, service: undefined });
  run.tape = new DataView(TAPE);
  run.parse = (parsers as any)[name];
  run.limits = limitsFor(serverBytes);
  // What is left is just the heap that was asked for.
  run.ballast = undefined;
  HostTimer.set(turn, 0);
  run.ballast = new ArrayBuffer(heap().free - serverBytes - 64);
  report();
  run.service = (services as any)[name]?.(settings);
}

function report(): void {
  const { used } = heap();
  emit(FIGURES, `${used - run.ballast.byteLength} ${run.service?.heldBytes ?? 0}`);
}

/** Last calls are returned, so that the target has about as much stack as under a socket's callback. */
function turn(): void {
  if (++run.turns > MAX_TURNS) return emit(FAULT, "it does not come to rest");
  HostTimer.set(run.at < run.end ? turn : finish, 0);
  for (let count = 0; count < DATAGRAMS; count++) if (world.lines[(run.turns + count) % DATAGRAMS].deliver()) return;
  let next;
  for (let at = 0; at < world.timers.length; at++) {
    if (next === undefined || ((world.timers[at].due - next.due) | 0) < 0) next = world.timers[at];
  }
  if (next !== undefined && ((next.due - run.until) | 0) <= 0) {
    if (((next.due - world.ticks) | 0) > 0) world.ticks = next.due;
    Timer.clear(next);
    return next.callback();
  }
  world.ticks = run.until;
  if (run.at < run.end) return step(word(), word(), word(), word());
}

function word(): number {
  return run.tape.getUint32((run.at += 4) - 4, true);
}

function step(what: number, number: number, start: number, end: number): void {
  run.turns = 0;
  if (what === MARK) return report();
  if (what === WAIT) return void (run.until = (world.ticks + start) | 0);
  if (what === PARSE) return parse(start, end, number);
  if (number >= DATAGRAMS) return what === SEND ? world.udp.arrive(number, start, end) : undefined;
  const line: Line = world.lines[number];
  if (what === OPEN) return open(line);
  if (what === SEND && !line.ended) {
    if (line.at === line.end) line.at = line.announced = start;
    line.end = end;
  } else if (what === STALL) {
    line.stalled = line.drained = true;
    line.room = start;
  } else if (what === FLOW) line.stalled = false;
  else if (what === CLOSE) {
    line.ended = true;
    line.calling = false;
  }
}

function open(line: Line): void {
  if (line.connected) return;
  if ((line.number === MQTT || line.number === ZENOH) && line.socket === undefined) {
    // The device has yet to dial.
    run.at -= STEP_BYTES;
    run.until = (world.ticks + 5000) | 0;
    return;
  }
  line.at = line.announced = line.end = 0;
  line.ended = line.stalled = false;
  line.drained = true;
  line.room = WINDOW_BYTES;
  if (line.number >= STDIO) return void (line.connected = true);
  line.calling = true;
  return world.listener.onReadable(1);
}

function parse(start: number, end: number, pieceBytes: number): void {
  const next = (most = pieceBytes) =>
    start < end ? TAPE.slice(start, (start = Math.min(start + most, end))) : undefined;
  try {
    run.parse({ next, whole: () => next(Infinity) ?? new ArrayBuffer(0) }, run.limits);
  } catch (thrown) {
    emit(ERROR, `${(thrown as Error).name}: ${(thrown as Error).message}`);
  }
}

function finish(): void {
  run.service?.close();
  report();
  run.service = undefined;
  report();
  // It stays, to be asked for its count of keys.
  HostTimer.set(() => {}, 60_000);
  console.error("done");
}
