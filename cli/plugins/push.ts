// The methods under plugins/, from the client's side.
import { type Client, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { setTimeout as delay } from "node:timers/promises";
import { z } from "zod";
import { NOT_THE_OWNER } from "../../boards/plugins/codes";
import { BUSY } from "../../src/errors";
import { deviceErrorIn } from "../client/refusal";
import { UserError } from "../errors";
import { printable } from "../shell";
import type { Package } from "./signing";

const PLUGIN = z.looseObject({
  name: z.string(),
  version: z.string(),
  state: z.string(),
  reason: z.string().optional(),
  heapBytes: z.number().optional(),
  serves: z.array(z.string()).optional(),
});
const LIST = z.looseObject({ codeFormat: z.string(), freeHeapBytes: z.number(), plugins: z.array(PLUGIN) });
const BEGUN = z.looseObject({ upload: z.string(), pieceBytes: z.int().positive() });

export type PluginReport = z.output<typeof PLUGIN>;

/** Busy means that nothing ran. A plugin's start may keep the device so for five seconds. */
const BUSY_TRIES = 25;
const BUSY_PAUSE_MS = 250;

export class PluginClient {
  constructor(
    private readonly client: Client,
    private readonly timeout: number,
  ) {}

  list(): Promise<z.output<typeof LIST>> {
    return this.request("plugins/list", {}, LIST);
  }

  async push({ head, code }: Package): Promise<PluginReport> {
    const { upload, pieceBytes } = await this.request("plugins/begin", { head }, BEGUN);
    for (let offset = 0; offset < code.length; offset += pieceBytes) {
      const data = code.toString("base64", offset, offset + pieceBytes);
      await this.request("plugins/write", { upload, offset, data }, z.looseObject({}));
    }
    return this.request("plugins/commit", { upload }, PLUGIN);
  }

  async remove(name: string): Promise<void> {
    await this.request("plugins/remove", { name }, z.looseObject({}));
  }

  private async request<Result>(
    method: string,
    params: Record<string, unknown>,
    shape: z.ZodType<Result>,
  ): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.client.request({ method, params }, shape, { timeout: this.timeout });
      } catch (error) {
        if (deviceErrorIn(error)?.code !== BUSY || tries === BUSY_TRIES) throw explain(error);
        await delay(BUSY_PAUSE_MS);
      }
    }
  }
}

function explain(error: unknown): unknown {
  const { code, message = "" } = deviceErrorIn(error) ?? {};
  if (code === ProtocolErrorCode.MethodNotFound) {
    return new UserError(
      'the device takes no plugins from this caller. Its app needs plugins({ publishers }) from "mcp-xs/plugins", ' +
        "and you need the owner's token.",
    );
  }
  if (code === NOT_THE_OWNER) return new UserError("this needs the owner's token. Give the simulator a --token too.");
  return code !== undefined && code > 2000 ? new UserError(`the device refuses: ${printable(message)}`) : error;
}
