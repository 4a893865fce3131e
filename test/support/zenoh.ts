// Eclipse's own Zenoh as a router and querier, on loopback and without scouting.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { cached } from "../../cli/cache";
import { root, run, type Running, simCommand, type SimOptions } from "./sim";
import { freePort } from "./ports";

const exec = promisify(execFile);
const CONSOLIDATIONS = { auto: -1, none: 0, monotonic: 1, latest: 2 };

/** The folder with include/zenoh.h and lib/libzenohc.so. */
async function library(): Promise<string> {
  const folder = process.env.MCP_XS_ZENOHC ?? join(root, ".cache", "zenohc");
  if (existsSync(join(folder, "include", "zenoh.h"))) return folder;
  await exec("micromamba", ["create", "-y", "-q", "-p", folder, "-c", "conda-forge", "libzenohc=1.7"]).catch(
    (error) => {
      throw new Error(
        "These tests need libzenohc 1.7, and micromamba could not install it from conda-forge. Install micromamba, or " +
          `set MCP_XS_ZENOHC to a folder with include/zenoh.h and lib/libzenohc.so.\n${error.message}`,
      );
    },
  );
  return folder;
}

async function program(): Promise<string> {
  const [folder, source] = [await library(), join(root, "test", "fixtures", "zenoh-router.c")];
  const flags = [`-I${folder}/include`, `-L${folder}/lib`, `-Wl,-rpath,${folder}/lib`, "-lzenohc"];
  const built = await cached("zenoh-router", [folder, readFileSync(source, "utf8")], async (draft) => {
    await exec("cc", ["-O1", source, ...flags, "-o", join(draft, "router")]);
  });
  return join(built, "router");
}

export interface Sample {
  /** "reply", "error" or "end" of a query, and "put" or "delete" of a subscription. */
  kind: string;
  key: string;
  encoding: string;
  text: string;
  attachment: string;
}

export interface QueryOptions {
  parameters?: string;
  /** The default is "none". */
  consolidation?: keyof typeof CONSOLIDATIONS;
  timeoutMs?: number;
  attachment?: string;
}

export interface Router {
  port: number;
  endpoint: string;
  pid: number;
  query(key: string, payload: string | Buffer, options: QueryOptions, onSample: (sample: Sample) => void): void;
  /** All the replies, once the query has ended. */
  get(key: string, payload: string | Buffer, options?: QueryOptions): Promise<Sample[]>;
  subscribe(key: string, onSample: (sample: Sample) => void): void;
  watchTokens(key: string, onSample: (sample: Sample) => void): void;
  /** Without a signal it closes its sessions first. */
  stop(signal?: NodeJS.Signals | void): Promise<void>;
}

/** `config` has more of Zenoh's configuration. With `mode: "client"` and `connect` in it, this is a querier only. */
export async function startRouter({ port = 0, config = {} } = {}): Promise<Router> {
  const endpoint = `tcp/127.0.0.1:${(port ||= await freePort())}`;
  const scouting = { multicast: { enabled: false }, gossip: { enabled: false } };
  const whole = { mode: "router", listen: { endpoints: [endpoint] }, scouting, ...config };
  const child = spawn(await program(), [JSON.stringify(whole)], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "close");
  child.stdin.on("error", () => {});
  const listeners: ((sample: Sample) => void)[] = [];
  const ready = new Promise<Sample>((resolve) => listeners.push(resolve));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const [kind, number, key, encoding, ...rest] = line.split("\t");
    // With RUST_LOG set, Zenoh logs to the same stream.
    if (number === undefined) return console.error(line);
    const [text, attachment] = rest.map((hex) => Buffer.from(hex, "hex").toString());
    listeners[Number(number)]({ kind, key, encoding, text, attachment });
  });
  if (Array.isArray(await Promise.race([ready, exited]))) throw new Error(`the router cannot start on ${endpoint}`);

  const command = (name: string, onSample: (sample: Sample) => void, ...fields: unknown[]): void =>
    void child.stdin.write(`${[name, listeners.push(onSample) - 1, ...fields].join("\t")}\n`);
  const query: Router["query"] = (key, payload, options, onSample) => {
    const { parameters = "", consolidation = "none", timeoutMs = 60_000, attachment = "" } = options;
    const hex = [payload, attachment].map((bytes) => Buffer.from(bytes).toString("hex"));
    command("get", onSample, key, parameters, CONSOLIDATIONS[consolidation], timeoutMs, ...hex);
  };
  return {
    port,
    endpoint,
    pid: child.pid!,
    query,
    get(key, payload, options = {}) {
      const samples: Sample[] = [];
      return new Promise((resolve) =>
        query(key, payload, options, (sample) => (sample.kind === "end" ? resolve(samples) : samples.push(sample))),
      );
    },
    subscribe: (key, onSample) => command("subscribe", onSample, key),
    watchTokens: (key, onSample) => command("tokens", onSample, key),
    async stop(signal) {
      if (signal) child.kill(signal);
      else child.stdin.end();
      await exited;
    },
  };
}

/** Serves an app through a router, and returns once the router has its token, and so its queryable. */
export async function startZenohSim(router: Router, options: SimOptions = {}): Promise<Running & { key: string }> {
  const sim = run(simCommand({ ...options, args: ["--zenoh", router.endpoint, ...(options.args ?? [])] }));
  const [, key] = await sim.waitFor(/at the key (.*)\n/);
  await new Promise((resolve) => router.watchTokens(key.replace(/req$/, "alive/*"), resolve));
  return { ...sim, key };
}
