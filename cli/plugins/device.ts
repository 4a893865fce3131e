// Runs in the simulated device, and loads the plugins that `sim --plugins` sends.
import TCP from "embedded:io/socket/tcp";
import { PluginCode } from "mcp-xs/plugin-native";
import { deviceLog, timers } from "../../boards/plugins/grants";
import { isPluginsExtension, PluginHost } from "../../boards/plugins/host";
import { plugins } from "../../boards/plugins/plugins";
import { defineServer, type App } from "../../src/app";
import { encodeText } from "../../src/engine";
import { describe } from "../../src/errors";
import type { RunningServer } from "../../src/serve";
import type { Server, Service } from "../../src/server";
import { ORDER_BYTES, type Answer, type LinkAddress } from "./link";

const PIECE_BYTES = 512;
const MAX_ANSWER_CHARS = 400;

interface Order {
  readonly origin: string;
  readonly code: PluginCode;
  readonly length: number;
  received: number;
}

class Link implements Service {
  declare private socket: TCP | undefined;
  declare private order: Order | undefined;

  constructor(private readonly server: Server) {}

  open({ port, key }: LinkAddress): void {
    let greeted = false;
    this.socket = new TCP({
      address: "127.0.0.1",
      port,
      nodelay: true,
      onReadable: (count: number) => this.receive(count),
      onWritable: () => void (greeted || ((greeted = true), this.send(key))),
      onError: () => this.close(),
    });
  }

  close(): void {
    this.socket?.close();
    this.socket = undefined;
  }

  private receive(count: number): void {
    if (this.order === undefined) {
      if (count < ORDER_BYTES) return;
      const view = new DataView(this.socket!.read(ORDER_BYTES) as ArrayBuffer);
      const origin = `file ${view.getUint32(0)}`;
      const length = view.getUint32(4);
      count -= ORDER_BYTES;
      if (length === 0) return (this.server.service(PluginHost).remove(origin), this.answer(null));
      this.order = { origin, code: new PluginCode(length), length, received: 0 };
    }
    const { order } = this;
    for (let size; count > 0; count -= size, order.received += size) {
      size = Math.min(count, PIECE_BYTES);
      order.code.write(this.socket!.read(size) as ArrayBuffer, order.received);
    }
    if (order.received === order.length) this.install(order);
  }

  private install({ origin, code, length }: Order): void {
    this.order = undefined;
    this.server
      .service(PluginHost)
      .install({ origin }, length, () => code)
      .then(
        () => this.answer(null),
        (thrown) => (code.close(), this.answer(describe(thrown).slice(0, MAX_ANSWER_CHARS))),
      );
  }

  private answer(answer: Answer): void {
    this.send(JSON.stringify(answer));
  }

  private send(line: string): void {
    this.socket?.write(encodeText(`${line}\n`));
  }
}

/** The app, taking plugins from this address. One that has no `plugins` of its own grants them timers and a log. */
export function withPluginLink(app: App, given: LinkAddress): App {
  // The simulator's start explains what is wrong with it.
  if (!Array.isArray(app?.extensions)) return app;
  const address = Object.freeze(given);
  const host = app.extensions.some(isPluginsExtension)
    ? []
    : [plugins({ grants: { "*": { timers, log: deviceLog } } })];
  const start = (server: RunningServer): void => (server as Server).service(Link).open(address);
  return defineServer({ ...app.definition, extensions: [...(app.definition.extensions ?? []), ...host, { start }] });
}
