// `sim --panel`: serves the virtual board's page on loopback.
import { randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, createServer as createLinkServer, type Server } from "node:net";
import { json } from "node:stream/consumers";
import { UserError } from "../errors";
import { packagePath } from "../package";
import type { LinkAddress } from "./link";
import { VirtualBoard } from "./virtual-board";

const FILES = new Map([
  ["/", ["index.html", "text/html"]],
  ["/panel.css", ["panel.css", "text/css"]],
  ["/panel.js", ["panel.js", "text/javascript"]],
]);
const HEADERS = new Map([
  ["Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"],
  ["X-Content-Type-Options", "nosniff"],
  ["Cache-Control", "no-store"],
]);
/** Changes within this time go to the page as one. */
const FRAME_MS = 30;
const MOST_SETTING_BYTES = 1024;

function refuse(response: ServerResponse, status: number, reason: string): void {
  response.writeHead(status, { "Content-Type": "text/plain; charset=utf-8" }).end(`${reason}\n`);
}

/** Another site must not reach the panel, neither by a request nor by pointing its own name at this machine. */
function isFromPanel({ headers: { host = "", origin } }: IncomingMessage): boolean {
  return /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`);
}

function sameText(given: string, wanted: string): boolean {
  const [left, right] = [Buffer.from(given), Buffer.from(wanted)];
  return left.length === right.length && timingSafeEqual(left, right);
}

class Panel {
  readonly board: VirtualBoard;
  /** The open pages, and the last event of each. */
  private readonly pages = new Map<ServerResponse, string>();
  private timer: NodeJS.Timeout | undefined;

  /** `root` is the path that every request must begin with. */
  constructor(
    key: string,
    private readonly root: string,
  ) {
    this.board = new VirtualBoard(key, () => this.showSoon());
  }

  async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeaders(HEADERS);
    if (!isFromPanel(request)) return refuse(response, 403, "The panel serves only its own page, on this machine.");
    if (!sameText(request.url!.slice(0, this.root.length), this.root)) {
      return refuse(response, 403, "The app has a token, so open the panel at the URL that the command printed.");
    }
    const path = request.url!.slice(this.root.length - 1).split("?")[0];
    if (request.method === "POST" && path === "/set") return this.set(request, response);
    if (request.method === "GET" && path === "/events") return this.follow(response);
    const [file, type] = (request.method === "GET" && FILES.get(path)) || [];
    if (!file) return refuse(response, 404, "The panel has no such page.");
    const body = await readFile(packagePath("cli", "panel", "page", file));
    response.writeHead(200, { "Content-Type": `${type}; charset=utf-8` }).end(body);
  }

  private async set(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.headers["content-type"] !== "application/json") return refuse(response, 415, "Send application/json.");
    if (!(Number(request.headers["content-length"]) <= MOST_SETTING_BYTES)) {
      return refuse(response, 413, `Send a Content-Length of ${MOST_SETTING_BYTES} or less.`);
    }
    const setting = (await json(request).catch(() => null)) as { key?: unknown; value?: unknown } | null;
    if (this.board.set(setting?.key, setting?.value)) response.writeHead(204).end();
    else refuse(response, 400, 'Send the "key" of an input, and a "value" in its range.');
  }

  private follow(page: ServerResponse): void {
    page.writeHead(200, { "Content-Type": "text/event-stream" }).write("retry: 500\n\n");
    page.on("close", () => this.pages.delete(page)).on("drain", () => this.showSoon());
    this.pages.set(page, "");
    this.showSoon();
  }

  private showSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      const event = `data: ${JSON.stringify(this.board.view())}\n\n`;
      for (const [page, last] of this.pages) {
        // Each event is the whole view, so a page that is behind can skip some.
        if (page.writableNeedDrain || event === last) continue;
        this.pages.set(page, event);
        page.write(event);
      }
    }, FRAME_MS).unref();
  }
}

/** Nothing of the panel keeps the process alive after the app has ended. */
async function listen(server: Server, port: number): Promise<number> {
  server.on("connection", (socket) => socket.unref()).listen(port, "127.0.0.1");
  await once(server.unref(), "listening").catch((error: Error) => {
    throw new UserError(`the panel cannot listen on port ${port} (${error.message}). Give another --panel-port.`);
  });
  return (server.address() as AddressInfo).port;
}

/** Starts the panel and prints its URL. Under `--watch` the first process has it, and its children find it there. */
export async function startPanel(port: number, isPrivate = false): Promise<LinkAddress> {
  const { env } = process;
  if (env.MCP_XS_WATCHED && env.MCP_XS_PANEL) return JSON.parse(env.MCP_XS_PANEL);
  const key = randomUUID();
  // The page shows calls and sets inputs, which an app with a token must not leave to every user of the machine.
  const root = isPrivate ? `/${randomUUID()}/` : "/";
  const panel = new Panel(key, root);
  const pages = createServer((request, response) => panel.answer(request, response).catch(() => response.destroy()));
  const url = `http://127.0.0.1:${await listen(pages, port)}${root}`;
  const link = createLinkServer((socket) => panel.board.accept(socket));
  const address = { port: await listen(link, 0), key };
  env.MCP_XS_PANEL = JSON.stringify(address);
  console.error(`The panel is at ${url}`);
  return address;
}
