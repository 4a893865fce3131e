// A client of each transport on real sockets, and what can go wrong for it.
import { connect, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { CoapClientTransport } from "../../cli/client/coap-transport";
import { joining } from "../fixtures/features/mqtt-link";
import { listen, startBroker } from "../support/broker";
import { lossyRelay, RawPeer } from "../support/coap";
import { runProgram } from "../support/host";
import { mqttClient } from "../support/mqtt";
import { JSON_WORDS, mutate, type Random } from "../support/mutate";
import { call, echo } from "../support/peer";
import { bytes, exchange, head, post, toBytes, Wire } from "../support/wire";
import { startRouter } from "../support/zenoh";

export interface Link {
  /** The reply. It may also reject or never settle, after a fault. */
  ask(message: any): Promise<any>;
  fault(random: Random): unknown;
}

/** Replies by their id. */
function mailbox() {
  const waiting = new Map<unknown, (reply: any) => void>();
  return {
    expect: (id: unknown) => new Promise((resolve) => waiting.set(id, resolve)).finally(() => waiting.delete(id)),
    deliver: (reply: any) => waiting.get(reply.id)?.(reply),
  };
}

const damaged = (random: Random) => mutate(random, toBytes(echo("x".repeat(random.size(3000)), "damaged")), JSON_WORDS);

/** Mostly a damaged message. Sometimes the device's connection is cut, or gets noise first. */
function upset(random: Random, socket: Socket | undefined, send: (message: Buffer) => unknown): unknown {
  if (random.chance(0.97)) return send(damaged(random));
  return random.chance(0.5) ? socket?.destroy() : socket?.end(random.bytes(300));
}

function overHttp(port: number): Link {
  return {
    ask: async (message) => (await exchange(port, post(message))).json,
    async fault(random) {
      const sound = post(call(random.pick(["lines", "wait", "hang"]), { size: 100_000 }));
      const wire = await Wire.open(port);
      wire.send(random.pick([sound, sound.subarray(0, random.below(sound.length)), mutate(random, sound)]));
      await delay(random.size(100));
      wire.socket.resetAndDestroy();
    },
  };
}

function overSse(port: number): Link {
  async function converse(message: object, read: (stream: Wire) => Promise<unknown>): Promise<unknown> {
    const stream = await Wire.open(port);
    const limit = setTimeout(() => stream.close(), 1500);
    try {
      await stream.send(head({}, "GET /sse HTTP/1.1")).until("data: ");
      const { status, json } = await exchange(port, post(message, {}, `POST ${await stream.until("\n")} HTTP/1.1`));
      return status === 202 ? await read(stream) : json;
    } finally {
      clearTimeout(limit);
      stream.close();
    }
  }
  async function reply(stream: Wire): Promise<unknown> {
    await stream.until("\n\r\n");
    let events = "";
    while (!events.endsWith("\n\n")) events += (await stream.until("\r\n"), await stream.until("\r\n"));
    return JSON.parse(`${Buffer.from(events.slice(events.indexOf("{")), "latin1")}`);
  }
  return {
    ask: (message) => converse(message, reply),
    fault: (random) => converse(call("lines", { size: 100_000 }), () => delay(random.size(100))),
  };
}

/** Starts a device with its broker and router. */
export async function startEverything(heap: number, seed: number) {
  const stops: (() => unknown)[] = [];
  async function stop(): Promise<void> {
    while (stops.length) await stops.pop()!();
  }
  const kept = <T extends { stop(): unknown }>(running: T) => (stops.push(() => running.stop()), running);
  try {
    const [broker, router] = [kept(await startBroker()), kept(await startRouter())];
    let toDevice: Socket | undefined;
    const cable = await listen((near) => {
      const far = connect({ port: router.port, host: "127.0.0.1", noDelay: true }).on("error", () => near.destroy());
      (toDevice = near.on("close", () => far.destroy())).pipe(far).pipe(near);
    });
    const settings = { broker: broker.url, router: `tcp/127.0.0.1:${kept(cable).port}` };
    const sim = kept(runProgram("xs", "everything", "everything", { heap, settings }));
    const [port, coapPort] = await Promise.all(["http", "coap", "mqtt", "zenoh"].map(sim.reported));

    const { expect, deliver } = mailbox();
    createInterface({ input: sim.child.stdout }).on("line", (line) => deliver(JSON.parse(line)));
    const client = kept(await mqttClient(broker.url));
    client.client.on("message", () => ((client.packets.length = 0), client.inbox.splice(0).forEach(deliver)));
    const [relay, stranger] = [await lossyRelay(coapPort, seed, 0.03), await RawPeer.open(coapPort)];
    const coap = Object.assign(new CoapClientTransport(relay.url, { ackMs: 30 }), { onmessage: deliver });
    await coap.start();
    stops.push(
      relay.close,
      () => stranger.close(),
      () => coap.close(),
    );

    const through = (send: (message: any) => unknown) => async (message: any) =>
      (await Promise.all([expect(message.id), send(message)]))[0];
    const write = (line: Buffer) => sim.child.stdin.write(bytes(line, "\n"));
    const query = (payload: Buffer, timeoutMs = 1500) => router.get("mcp/pump/req", payload, { timeoutMs });
    const links: Record<string, Link> = {
      http: overHttp(port),
      sse: overSse(port),
      stdio: { ask: through((message) => write(toBytes(message))), fault: (random) => write(damaged(random)) },
      mqtt: {
        ask: through((message) => client.send(message, { qos: message.id & 1 })),
        fault: (random) => upset(random, broker.sessions.get("mcp-pump")?.socket, client.send),
      },
      coap: {
        ask: through((message) => coap.send(message)),
        fault: (random) =>
          stranger.send(
            stranger.post(undefined, { Block1: random.pick([0x0d, 0x05]) }, { payload: random.bytes(512) }),
          ),
      },
      zenoh: {
        async ask(message) {
          let reply;
          const add = joining((whole) => (reply = whole));
          for (const { kind, text } of await query(toBytes(message))) if (kind === "reply") add(text);
          return reply;
        },
        fault: (random) =>
          random.chance(0.3) ? query(toBytes(call("wait")), 20) : upset(random, toDevice, (bytes) => query(bytes)),
      },
    };
    return { sim, links, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
