// Cases for a whole server: what peers send, when they read, and when they leave.
import assert from "node:assert/strict";
import type { Limits } from "../../src/limits";
import { headersFor, loadsFor } from "../support/loads";
import { JSON_WORDS, mutate, type Random } from "../support/mutate";
import { call, echo, modern, notification, request, withMeta } from "../support/peer";
import { post, times, toBytes } from "../support/wire";
import { CLOSE, DATAGRAMS, FLOW, OPEN, SEND, SERIAL, STALL, STDIO, WAIT } from "./device/tape";
import type { Case, Outcome, Step } from "./play";
import { TOKEN, type Wire, WIRES } from "./wires";

export const send = (line: number, packets: Uint8Array[]) =>
  packets.map((bytes): Step => ({ what: SEND, line, bytes }));
export const wait = (amount: number): Step => ({ what: WAIT, amount });
const signed = (message: object) => withMeta(message, { "mcp-xs/token": TOKEN });

function messageOf(random: Random, { maxBodyBytes }: Limits): Buffer {
  const id = random.pick([1, 2, random.size(2 ** 53), "é".repeat(random.size(100))]);
  const text = random.pick(["x", "é", "\n"]).repeat(random.size(maxBodyBytes * 2));
  const stream = () => call("stream", { size: random.below(random.pick([12, 60])), fails: random.chance(0.2) }, id);
  const message = random.pick<() => any>([
    ...times(4, () => () => echo("x".repeat(random.size(200)), id)),
    () => modern(echo(text, id)),
    () => echo("x".repeat(maxBodyBytes - 100 - random.below(60)), id),
    () => call("slow_echo", { text }, id),
    () => call("open", { [`k${random.below(1e6)}`]: [1.5, { b: null }, "é"] }, id),
    () => withMeta(call(random.pick(["steps", "wait", "hang"]), {}, id), { progressToken: id }),
    stream,
    stream,
    () => [signed(stream()), signed(call("slow_echo", { text: "a" }, 3))],
    () => request("initialize", { protocolVersion: random.pick(["2025-03-26", "2025-11-25"]), capabilities: {} }, id),
    () => notification("notifications/initialized"),
    () => notification("notifications/cancelled", { requestId: id }),
    () => modern(request("subscriptions/listen", { notifications: { toolsListChanged: true } }, id)),
    () => request(random.pick(["resources/read", "resources/subscribe"]), { uri: "log://1/a%C3%A9/b" }, id),
    () => request("tools/list", {}, id),
    () => ({ jsonrpc: "2.0", id, result: {} }),
  ])();
  const bytes = toBytes(Array.isArray(message) ? message : signed(message));
  return random.chance(0.25) ? mutate(random, bytes, JSON_WORDS) : bytes;
}

export function cut(random: Random, bytes: Buffer): Buffer[] {
  const places = times(random.size(6), () => random.below(bytes.length)).sort((a, b) => a - b);
  return [0, ...places].map((start, at) => bytes.subarray(start, places[at]));
}

/** One list of all the steps, in which each peer's keep their order. */
function interleave(random: Random, peers: Step[][]): Step[] {
  return random.shuffled(peers.flatMap((steps) => steps.map(() => steps))).map((steps) => steps.shift()!);
}

const isCable = (line: number) => line === STDIO || line === SERIAL;
const leave = (line: number): Step => ({ what: isCable(line) ? FLOW : CLOSE, line });

/** Every peer leaves, all that they left behind lapses, and then each transport has to serve a new one. */
function served(wires: Wire[], limits: Limits, steps: Step[]): Case {
  const lines = [...new Set(steps.flatMap(({ line }) => line ?? []))];
  const hasDatagrams = lines.some((line) => line >= DATAGRAMS);
  const probes = wires.flatMap(({ lines: [line], speaker }): Step[] => {
    const { greeting, frame } = speaker(limits);
    return [{ what: OPEN, line }, ...send(line, [...greeting, ...frame(toBytes(signed(echo("probe"))))]), leave(line)];
  });
  function check({ written }: Outcome): void {
    for (const line of lines)
      assert.doesNotMatch(`${written(line)}`, /Internal error: (?!the sensor failed)[ !#-~]{17}/);
    for (const { lines } of wires) {
      const text = `${written(lines[0])}`;
      assert.ok(text.includes('"text":"probe"'), `line ${lines[0]} is not served afterwards: ${text.slice(-300)}`);
    }
  }
  return { steps: [...steps, ...lines.map(leave), wait(hasDatagrams ? 400_000 : 32_000), ...probes], check };
}

/** A few peers with damaged messages, and in half of the cases damaged framing. */
export function damagedTraffic(wire: Wire, random: Random, limits: Limits): Case {
  const damage = random.pick([0, 0, 0.1, 0.4]);
  const peers = wire.lines.slice(0, random.size(5)).map((line) => {
    const { greeting, frame, aside } = wire.speaker(limits, random);
    const said = times(random.size(10), () => (random.chance(0.15) ? aside() : frame(messageOf(random, limits))));
    const steps: Step[] = [{ what: OPEN, line }];
    for (const packets of [greeting, ...said]) {
      const share = damage / packets.length / (packets === greeting ? 3 : 1);
      const spoilt = packets.map((packet) => (random.chance(share) ? mutate(random, packet, wire.words) : packet));
      if (line >= DATAGRAMS) {
        const sent = spoilt.flatMap((packet) => times(random.chance(0.9) ? 1 : random.below(3), () => packet));
        steps.push(
          ...send(
            line,
            sent.map((packet) => packet.subarray(0, 1472)),
          ),
        );
      } else
        steps.push(...send(line, random.chance(0.7) ? [Buffer.concat(spoilt)] : cut(random, Buffer.concat(spoilt))));
      if (random.chance(0.15)) steps.push({ what: STALL, line, amount: random.size(4000) - 1 });
      if (random.chance(0.15)) steps.push({ what: FLOW, line });
      if (random.chance(0.15)) steps.push(wait(random.size(12_000)));
    }
    return random.chance(0.6) ? [...steps, { what: FLOW, line }, wait(100)] : steps;
  });
  return served([wire], limits, interleave(random, peers));
}

/** Every connection and peer is one step from the end of its costliest message, and then they all go on. */
export function crowd(transports: readonly string[], random: Random, limits: Limits): Case {
  const loads = Object.values(loadsFor(limits)).map(({ body }) => body);
  loads.push(toBytes(call("lines", { size: 100 })), toBytes(call("wait")));
  const [common, mixes, stalls] = [random.pick(loads), random.chance(0.6), random.pick([0, 0.5, 1])];
  const load = () => (mixes ? random.pick(loads) : common);
  const [starts, ends]: Step[][][] = [[], []];
  const wires = transports.map((name) => WIRES[name]);
  for (const wire of wires) {
    for (const line of wire.lines.slice(0, Math.max(STDIO, limits.maxPeers + 1))) {
      const speaker = wire.speaker(limits, random.chance(0.5) ? random : undefined);
      const frame = (body: Buffer) =>
        line < STDIO && random.chance(0.7) ? [post(body, random.pick(headersFor(limits)))] : speaker.frame(body);
      const packets = frame(load());
      const last = packets.pop()!;
      const split = line >= DATAGRAMS ? 0 : last.length - 1;
      const stall = random.chance(stalls) ? [{ what: STALL, line, amount: random.size(2000) - 1 }] : [];
      const begun = send(line, split ? [Buffer.concat([...packets, last.subarray(0, split)])] : packets);
      starts.push([{ what: OPEN, line }, ...send(line, speaker.greeting), ...stall, ...begun]);
      // A line that many clients share has more behind the first.
      const more = times(wire.lines.length === 1 ? random.size(8) : 0, () => Buffer.concat(frame(load())));
      const reading = times(random.below(4), () => [{ what: STALL, line, amount: random.size(8000) }, wait(8)]);
      ends.push([...send(line, [last.subarray(split), ...more]), ...(stall.length ? reading.flat() : [])]);
    }
  }
  // The device dials in its own time, in which the others would be given up on.
  const dials = (steps: Step[]) => steps[0].line! > SERIAL && steps[0].line! < DATAGRAMS;
  const dialled = starts.filter(dials).flatMap((steps) => steps.splice(0, 3));
  const flows = wires
    .flatMap(({ lines }) => lines.filter((line) => line < DATAGRAMS))
    .map((line) => ({ what: FLOW, line }));
  const steps = [...dialled, ...interleave(random, starts), ...interleave(random, ends), wait(50), ...flows, wait(500)];
  return served(wires, limits, steps);
}
