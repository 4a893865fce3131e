// Plugins from a few lines of source, and a device that takes them. For the preloaded program they are real mods.
import assert from "node:assert/strict";
import { createHash, createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, request as httpRequest } from "node:http";
import { json } from "node:stream/consumers";
import type { Manifest } from "../../boards/plugins/package";
import { compilePlugin } from "../../cli/plugins/compile";
import { compileMod } from "../../cli/plugins/mod";
import { type Package, publicKeyOf, signPackage } from "../../cli/plugins/signing";
import { eventually } from "../fixtures/features/client";
import { request, textOf } from "./peer";
import { root, type Sim, type SimOptions, startSim } from "./sim";

export const TOKEN = "the-owner's-t0ken-1234";
export const KEY_BITS = [2048, 3072, 4096];

/** Keys outlast a run, so that a preloaded program that trusts them is linked once. */
function cachedFile(name: string, make: () => string): string {
  const file = `${root}.cache/test-plugins/${name}`;
  mkdirSync(`${root}.cache/test-plugins`, { recursive: true });
  if (!existsSync(file)) writeFileSync(file, make());
  return file;
}

function moduleOf(source: string): string {
  return cachedFile(`${createHash("sha256").update(source).digest("hex").slice(0, 16)}.ts`, () => source);
}

export function keyFile(modulusLength = 2048, owner = "publisher"): string {
  const make = () => generateKeyPairSync("rsa", { modulusLength }).privateKey.export({ type: "pkcs8", format: "pem" });
  return cachedFile(`${owner}-${modulusLength}.pem`, () => `${make()}`);
}

export const keyOf = (bits?: number, owner?: string) => createPrivateKey(readFileSync(keyFile(bits, owner)));

/** The fixture's app, trusting a key of each size. Each part is source text. */
export function hostApp({ imports = "", options = "", more = "" } = {}): string {
  const publishers = JSON.stringify(KEY_BITS.map((bits) => publicKeyOf(keyOf(bits))));
  return moduleOf(`import { hostOf } from "../../test/fixtures/plugins/host"; ${imports}
    export default hostOf({ publishers: ${publishers}, ${options} }, { ${more} });`);
}

/** A plugin's file. `members` go into its definition, and `top` before it. */
export function sourceOf(name: string, version: string, members = "", top = ""): string {
  return `import { definePlugin, granted, prompt, resource, resourceTemplate, RpcError, tool } from "mcp-xs";
    ${top}
    export default definePlugin({ name: "${name}", version: "${version}", ${members} });\n`;
}

/** A plugin whose one tool has its name, and returns its version. */
export const versioned = (name: string, version: string, members = "", top = "") =>
  sourceOf(name, version, `tools: [tool({ name: "${name}", run: () => "${version}" })], ${members}`, top);

async function compile(source: string) {
  const { name, version, script } = await compilePlugin(moduleOf(source));
  const asScript = { code: Buffer.from(script), codeFormat: "script" };
  return { name, version, ...(process.env.MCP_XS_PRELOADED ? await compileMod(script) : asScript) };
}

const compiled = new Map<string, ReturnType<typeof compile>>();
let lastBuilt = 1_700_000_000_000;

/** Each is a later build than the last, unless `about` says otherwise. */
export async function pack(source: string, about: Partial<Manifest> = {}, key: KeyObject = keyOf()): Promise<Package> {
  if (!compiled.has(source)) compiled.set(source, compile(source));
  const { code, ...rest } = await compiled.get(source)!;
  return signPackage({ ...rest, built: ++lastBuilt, ...about }, code, key);
}

export class Device {
  private readonly agent = new Agent({ keepAlive: true });

  constructor(readonly sim: Sim) {}

  /** Returns before its stored plugins have loaded. */
  static async start({ app = hostApp(), args = [], ...options }: SimOptions = {}): Promise<Device> {
    return new Device(await startSim({ app, args: ["--token", TOKEN, ...args], ...options }));
  }

  ask(method: string, params?: object, token = TOKEN): Promise<any> {
    const { agent, sim } = this;
    return new Promise((resolve, reject) => {
      const headers = { Authorization: `Bearer ${token}`, Accept: "application/json" };
      httpRequest(sim.url, { method: "POST", agent, headers }, (response) => resolve(json(response)))
        .on("error", (error) => setTimeout(() => reject(new Error(`${error.message}\n${sim.stderr()}`)), 100))
        .end(JSON.stringify(request(method, params)));
    });
  }

  call = (name: string, args?: object) => this.ask("tools/call", { name, arguments: args });
  text = async (name: string, args?: object) => textOf(await this.call(name, args));
  tools = async (): Promise<string[]> => (await this.ask("tools/list")).result.tools.map(({ name }: any) => name);
  remove = async (name: string) => assert.deepEqual((await this.ask("plugins/remove", { name })).result, {});

  /** Its plugins, once none is loading. */
  async list(): Promise<any[]> {
    const settled = async () => {
      const { plugins } = (await this.ask("plugins/list")).result;
      return plugins.every(({ state }: any) => state !== "loading") && plugins;
    };
    return eventually(settled, "the stored plugins");
  }

  states = async () => (await this.list()).map(({ name, version, state }) => `${name} ${version} ${state}`).sort();

  /** The reply to the commit, or the first refusal. */
  async push(given: string | Pick<Package, "head" | "code">): Promise<any> {
    const { head, code } = typeof given === "string" ? await pack(given) : given;
    const begun = await this.ask("plugins/begin", { head });
    if (begun.error) return begun;
    const { upload, pieceBytes } = begun.result;
    for (let offset = 0; offset < code.length; offset += pieceBytes) {
      const data = code.toString("base64", offset, offset + pieceBytes);
      const written = await this.ask("plugins/write", { upload, offset, data });
      if (written.error) return written;
    }
    return this.ask("plugins/commit", { upload });
  }

  async install(given: string | Package): Promise<any> {
    const reply = await this.push(given);
    return reply.result ?? assert.fail(JSON.stringify(reply));
  }

  async removeAll(): Promise<void> {
    for (const { name } of await this.list()) await this.remove(name);
  }

  stop = () => this.sim.stop().finally(() => this.agent.destroy());
}

/** One device for the tests of the current `describe`, emptied after each. One that has ended is started anew. */
export function sharedDevice(options: () => SimOptions = () => ({})): { device: Device } {
  const shared = { device: undefined as unknown as Device };
  const isUp = () => shared.device?.sim.child.exitCode === null;
  beforeEach(async () => void (isUp() || (shared.device = await Device.start(options()))));
  afterEach(() => (isUp() ? shared.device.removeAll() : undefined));
  after(() => shared.device?.stop());
  return shared;
}
