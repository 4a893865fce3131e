// MQTT brokers for the tests, each on a free loopback port.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Aedes } from "aedes";
import { generate, parser, type IConnackPacket, type IPublishPacket, type ISubscription } from "mqtt-packet";
import { root, run, simCommand, type Running, type SimOptions } from "./sim";

export interface Broker {
  /** mqtt://127.0.0.1:PORT */
  url: string;
  port: number;
  /** Drops every connection, and forgets what was retained. To restart, start another on the same port. */
  stop(): Promise<void>;
}

/** Serves on loopback. Stopping destroys the connections. */
export async function listen(
  handle: (socket: Socket) => void,
  port = 0,
  server: Server = createServer(),
): Promise<Broker> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket.setNoDelay().on("error", () => {}));
    socket.on("close", () => sockets.delete(socket));
    handle(socket);
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(port, "127.0.0.1", resolve));
  const bound = (server.address() as AddressInfo).port;
  async function stop(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const socket of sockets) socket.destroy();
    await closed;
  }
  return { url: `mqtt://127.0.0.1:${bound}`, port: bound, stop };
}

/** Aedes, which speaks MQTT 3.1.1 alone. */
export async function startAedes({ port = 0 } = {}): Promise<Broker> {
  const aedes = await Aedes.createBroker();
  const broker = await listen((socket) => aedes.handle(socket), port);
  return { ...broker, stop: () => broker.stop().then(() => new Promise((resolve) => aedes.close(() => resolve()))) };
}

export interface Session {
  id: string;
  socket: Socket;
  subscriptions: Map<string, ISubscription>;
  send(packet: any): void;
}

export interface BrokerOptions {
  port?: number;
  /** The properties of each CONNACK. */
  properties?: IConnackPacket["properties"];
  password?: string;
}

function matches(filter: string, topic: string): boolean {
  const levels = topic.split("/");
  const wanted = filter.split("/");
  const open = wanted.at(-1) === "#" && wanted.pop();
  const fits = open ? levels.length >= wanted.length : levels.length === wanted.length;
  return fits && wanted.every((level, at) => level === "+" || level === levels[at]);
}

/** MQTT 5 and 3.1.1, routed here over the codec of MQTT.js, because Aedes lacks MQTT 5. Sessions are never kept. */
export async function startBroker(options: BrokerOptions = {}): Promise<Broker & { sessions: Map<string, Session> }> {
  const sessions = new Map<string, Session>();
  const retained = new Map<string, IPublishPacket>();
  let lastId = 0;

  function forward(to: Session, packet: IPublishPacket, qos: number, retain: boolean): void {
    to.send({
      ...packet,
      cmd: "publish",
      qos: Math.min(qos, packet.qos, 1),
      retain,
      dup: false,
      messageId: (lastId++ % 0xffff) + 1,
    });
  }

  function publish(packet: IPublishPacket, from?: Session): void {
    if (packet.retain) retained.set(packet.topic, packet);
    if (packet.retain && packet.payload.length === 0) retained.delete(packet.topic);
    for (const session of sessions.values()) {
      const found = [...session.subscriptions.values()].find(({ topic }) => matches(topic, packet.topic));
      if (found && !(found.nl && session === from)) forward(session, packet, found.qos, packet.retain && !!found.rap);
    }
  }

  function handle(socket: Socket): void {
    let protocolVersion = 4;
    let will: IPublishPacket | undefined;
    const send = (packet: any) => void (socket.writable && socket.write(generate(packet, { protocolVersion })));
    const session: Session = { id: "", socket, subscriptions: new Map(), send };
    function leave(): void {
      if (sessions.get(session.id) === session) sessions.delete(session.id);
      if (will) publish(will);
      will = undefined;
    }
    const packets = parser().on("error", () => socket.destroy());
    packets.on("packet", (packet: any) => {
      const { cmd, messageId } = packet;
      if (cmd === "connect") {
        ({ protocolVersion } = packet);
        if (options.password !== undefined && `${packet.password}` !== options.password) {
          send({ cmd: "connack", reasonCode: 0x86, returnCode: 4 });
          return void socket.end();
        }
        session.id = packet.clientId || `anonymous-${lastId++}`;
        sessions.get(session.id)?.socket.destroy().emit("replaced");
        sessions.set(session.id, session);
        ({ will } = packet);
        send({ cmd: "connack", reasonCode: 0, returnCode: 0, properties: options.properties });
      } else if (cmd === "subscribe") {
        const wanted: ISubscription[] = packet.subscriptions;
        for (const subscription of wanted) session.subscriptions.set(subscription.topic, subscription);
        send({ cmd: "suback", messageId, granted: wanted.map(({ qos }) => Math.min(qos, 1)) });
        for (const { topic, qos, rh } of wanted) {
          for (const kept of retained.values())
            if (rh !== 2 && matches(topic, kept.topic)) forward(session, kept, qos, true);
        }
      } else if (cmd === "unsubscribe") {
        for (const topic of packet.unsubscriptions) session.subscriptions.delete(topic);
        send({ cmd: "unsuback", messageId, granted: packet.unsubscriptions.map(() => 0) });
      } else if (cmd === "publish") {
        if (packet.length + 5 > (options.properties?.maximumPacketSize ?? Infinity)) return void socket.destroy();
        if (packet.qos) send({ cmd: "puback", messageId });
        publish(packet, session);
      } else if (cmd === "pingreq") send({ cmd: "pingresp" });
      else if (cmd === "disconnect") {
        will = undefined;
        socket.end();
      }
    });
    socket
      .on("data", (bytes) => packets.parse(bytes))
      .on("close", leave)
      .on("replaced", leave);
  }

  return { ...(await listen(handle, options.port)), sessions };
}

/** Debian's Mosquitto. `settings` are more lines for its listener. */
export async function startMosquitto({ port = 0, settings = ["allow_anonymous true"] } = {}): Promise<Broker> {
  const free = await listen(() => {}, port);
  await free.stop();
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-mosquitto-"));
  const file = join(folder, "mosquitto.conf");
  // Started by root, it would otherwise become a user that cannot read the test's files.
  const lines = ["user root", "set_tcp_nodelay true", `listener ${free.port} 127.0.0.1`, ...settings];
  writeFileSync(file, `${lines.join("\n")}\n`);
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const mosquitto = run({ command: "mosquitto", args: ["-c", file], env, cwd: root });
  await mosquitto.waitFor(/mosquitto version \S+ running/).finally(() => rmSync(folder, { recursive: true }));
  return { url: free.url, port: free.port, stop: mosquitto.stop };
}

/** Serves an app through a broker, and returns once it is announced. `topic` is where its requests go. */
export async function startMqttSim(url: string, options: SimOptions = {}): Promise<Running & { topic: string }> {
  const running = run(simCommand({ ...options, args: ["--mqtt", url, ...(options.args ?? [])] }));
  const [, topic] = await running.waitFor(/Serving MCP through \S+ on the topic (.+)\n/);
  return { ...running, topic };
}
