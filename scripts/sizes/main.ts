// `npm run sizes`: what each feature costs. It fails when one is over its budget.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { Command } from "commander";
import { transform } from "esbuild";
import { boardNamed } from "../../boards/catalog/index";
import { UserError } from "../../cli/errors";
import { linkApp } from "../../cli/firmware/build";
import { bundleEntry } from "../../cli/firmware/project";
import { packagePath } from "../../cli/package";
import { startSim } from "../../test/support/sim";
import { runScript } from "../sdk/run-script";
import { features, sourceOf, type Feature, type Sizes } from "./features";

type Measured = Sizes & { flash: number };

const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {
    elicitation: {},
    extensions: { "io.modelcontextprotocol/tasks": {} },
  },
};

async function send(url: string, method: string, params: Record<string, unknown>): Promise<void> {
  const headers = {
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": method,
    "Mcp-Name": `${params.name ?? params.uri}`,
  };
  const reply = await new Promise<{ result?: { isError?: boolean } }>((resolve, reject) => {
    request(url, { method: "POST", headers, agent: false }, (response) => resolve(json(response) as Promise<object>))
      .on("error", reject)
      .end(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }));
  });
  if (!reply.result || reply.result.isError) throw new Error(`${method} failed: ${JSON.stringify(reply)}`);
}

async function ramOf(app: string, { sse, uses = [], refusesCalls }: Feature): Promise<number> {
  const sim = await startSim({ app, args: sse ? ["--sse"] : [] });
  try {
    for (const [method, params] of uses) await send(sim.url, method, params);
    if (!refusesCalls) await send(sim.url, "tools/call", { name: "echo", arguments: { text: "" } });
    // The server may not yet have seen the last connection close.
    let least = Infinity;
    for (let round = 0; round < 5; round++) least = Math.min(least, (await sim.heap()).used);
    return least;
  } finally {
    await sim.stop();
  }
}

async function scriptOf(app: string, { sse }: Feature): Promise<number> {
  const entry = `import app from "app"; import { serve } from "mcp-xs"; import { http } from "mcp-xs/http";
    import { sse } from "mcp-xs/sse";
    export default (token) => serve(app, { token, transports: [http({ routes: ${sse ? "sse" : "undefined"} })] });`;
  const { code } = await transform(await bundleEntry(entry, app), { minify: true, format: "esm" });
  return Buffer.byteLength(code);
}

async function flashOf(app: string, { sse = false }: Feature): Promise<number> {
  const settings = { app, transports: { http: { port: 80, sse } }, manifests: [] };
  return (await linkApp(settings, boardNamed("esp32"))).image.flash.total;
}

async function measure(feature: Feature, withFlash: boolean): Promise<Measured> {
  const app = packagePath(".cache", "sizes", "app.ts");
  await mkdir(packagePath(".cache", "sizes"), { recursive: true });
  await writeFile(app, sourceOf(feature));
  const flash = withFlash ? await flashOf(app, feature) : 0;
  return { flash, script: await scriptOf(app, feature), ram: await ramOf(app, feature) };
}

async function report({ write = false }): Promise<void> {
  const figure = (bytes: number): string => bytes.toLocaleString("en");
  const rows = [["", "Flash", "Script", "Budget", "RAM", "Budget"], Array(6).fill("---")];
  const over: string[] = [];
  let base: Measured | undefined;
  for (const feature of features) {
    const whole = await measure(feature, write);
    const own = (size: keyof Measured): number => whole[size] - (base?.[size] ?? 0);
    const shown = (size: keyof Measured): string => `${base && own(size) >= 0 ? "+" : ""}${figure(own(size))}`;
    const { title, budget } = feature;
    const flash = write ? shown("flash") : "needs --write";
    rows.push([title, flash, shown("script"), figure(budget.script), shown("ram"), figure(budget.ram)]);
    for (const size of ["script", "ram"] as const) if (own(size) > budget[size]) over.push(`${title} (${size})`);
    base ??= whole;
  }
  const table = rows.map((cells) => `| ${cells.join(" | ")} |\n`).join("");
  console.log(table);
  if (over.length)
    throw new UserError(`over budget: ${over.join(", ")}. The budgets are in scripts/sizes/features.ts.`);
  if (!write) return;
  const file = packagePath("docs", "measurements.md");
  const page = await readFile(file, "utf8");
  await writeFile(
    file,
    page.replace(/(?<=<!-- sizes -->\n)[^]*(?=<!-- \/sizes -->)/, () => table),
  );
}

await runScript(() =>
  new Command("sizes")
    .description("measure what each feature costs, and fail if one is over its budget")
    .option("--write", "also measure flash, with the Moddable SDK, and rewrite the table in docs/measurements.md")
    .action(report)
    .parseAsync(),
);
