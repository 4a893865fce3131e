// The device's client in a process of its own, worked from a test, and servers for it to call.
import { spawn } from "node:child_process";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { eventually } from "../fixtures/features/client";
import { listen } from "./broker";
import { runProgram } from "./host";
import type { Command } from "./sim";

export function startClient(engine = "xs", { file = "client", heap = 65536, env = {}, settings = {} } = {}) {
  const program = runProgram(engine, file, "drive", { heap, env, settings });
  const waiting = new Map<number, (reply: any) => void>();
  let lastId = 0;

  /** Calls a method of the client. Its last argument may have `hooks`, the names of callbacks to report as events. */
  function send(op: string, ...args: unknown[]) {
    const id = ++lastId;
    program.child.stdin.write(`${JSON.stringify({ id, op, args })}\n`);
    const reply = new Promise<any>((resolve, reject) => {
      waiting.set(id, ({ value, error }) => (error ? reject(Object.assign(new Error(), error)) : resolve(value)));
      program.exited.then(() => reject(new Error(`the client exited: ${program.stderr().replace(/^@.*\n/gm, "")}`)));
    });
    return Object.assign(reply, { cancel: () => send("cancel", id) });
  }

  const driver = {
    ...program,
    send,
    events: [] as any[],
    /** Answers `onRequest` and OAuth's `authorize`. */
    answer: (() => ({})) as (question: any) => unknown,
    valuesOf: (name: string) => driver.events.filter(({ event }) => event === name).map(({ value }) => value),
    seen: (name: string, count = 1) => eventually(async () => driver.valuesOf(name).length >= count, name),
    text: async (...args: unknown[]) => (await send("callTool", ...args)).content[0]?.text,
    /** Closes the client, and makes another. */
    async use(options: object) {
      if (lastId > 0) await send("close").catch(() => {});
      driver.events.length = 0;
      await send("create", options);
    },
  };
  createInterface({ input: program.child.stderr }).on("line", async (line) => {
    if (line[0] !== "@" || !line.endsWith("}")) return;
    const message = JSON.parse(line.slice(1));
    if (message.id) return waiting.get(message.id)!(message);
    driver.events.push(message);
    if (message.asked) await send("answer", message.asked, await driver.answer(message.value));
  });
  return driver;
}

export type Driver = ReturnType<typeof startClient>;
export type Handler = (request: IncomingMessage, response: ServerResponse, body: any) => unknown;

/** An HTTP server on loopback that notes its requests. A JSON body is parsed. */
export async function serveHttp(handle: Handler, server: any = createServer(), wantedPort = 0) {
  const requests: { verb: string; path: string; headers: any; body: any }[] = [];
  server.on("request", async (request: IncomingMessage, response: ServerResponse) => {
    const written = await text(request).catch(() => "");
    const body = written[0] === "{" ? JSON.parse(written) : written || undefined;
    requests.push({ verb: request.method!, path: request.url!, headers: request.headers, body });
    await handle(request, response, body);
  });
  const { port, stop } = await listen(() => {}, wantedPort, server);
  const count = (method: string) => requests.filter(({ body }) => body?.method === method).length;
  return { origin: `http://127.0.0.1:${port}`, url: `http://127.0.0.1:${port}/mcp`, port, stop, requests, count };
}

export const sendJson = (response: ServerResponse, value: unknown, status = 200) =>
  void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));

export const DISCOVERED = { supportedVersions: ["2026-07-28"], capabilities: {} };

/** Answers `server/discover`, and any other request with the result that `answer` gives, if it gives one. */
export const modern =
  (answer: Handler): Handler =>
  async (request, response, body) => {
    const result = body.method === "server/discover" ? DISCOVERED : await answer(request, response, body);
    if (result?.constructor === Object) sendJson(response, { jsonrpc: "2.0", id: body.id, result });
  };

/** A port on which each connection is the standard input and output of a new process. */
export function serveProcess({ command, args, env, cwd }: Command) {
  return listen((socket) => {
    const child = spawn(command, args, { env, cwd, stdio: ["pipe", "pipe", "ignore"] });
    socket.pipe(child.stdin.on("error", () => {}));
    child.stdout.pipe(socket);
    socket.on("close", () => child.kill());
  });
}
