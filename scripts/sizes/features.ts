// The smallest app that has each feature, the requests that use it, and what it may cost.

export interface Sizes {
  /** The minified bundle. It needs no SDK, and grows as flash does. */
  script: number;
  /** Live heap once the feature has been used and its clients have gone. */
  ram: number;
}

export interface Feature {
  title: string;
  imports?: string;
  /** More members for `defineServer`, and more tools. */
  members?: string;
  tools?: string;
  sse?: boolean;
  /** Set if an ordinary call of `echo` cannot follow its uses. */
  refusesCalls?: boolean;
  /** 2026 requests, as method and params. Each must succeed. */
  uses?: [string, Record<string, unknown>][];
  /** For the first feature in all, and for the others beyond the first. */
  budget: Sizes;
}

const callOwn: Feature["uses"] = [["tools/call", { name: "own", arguments: { text: "abc" } }]];
const ownTool = (members: string): string => `tool({ name: "own", ${members} })`;
const withSchema = (text: string): string =>
  ownTool(`inputSchema: { type: "object", properties: { text: ${text} } }, run: () => ""`);

/** Each layer as an app lists it, and its budgets for script and RAM. */
const ACCESS: [string, number, number][] = [
  ['roles({ agents: { a: "owner" } })', 7_500, 200],
  ["governor()", 15_500, 800],
  ["capabilities()", 6_000, 1_400],
  ["guard()", 8_000, 100],
  ["audit()", 4_000, 1_800],
  ["metrics", 1_500, 300],
  ["compactTools", 1_500, 400],
  ["notModified", 4_000, 400],
  ["resourceCache()", 5_000, 100],
  ["resultLinks()", 9_000, 100],
];

export const features: Feature[] = [
  { title: "One tool over HTTP", budget: { script: 75_000, ram: 2_500 } },
  {
    title: "An async tool with progress",
    tools: ownTool('async run(_, context) { await context.sleep(1); context.progress(1); return ""; }'),
    uses: callOwn,
    budget: { script: 500, ram: 400 },
  },
  {
    title: "`resource`",
    imports: 'import { resource } from "mcp-xs";',
    members: 'resources: [resource({ uri: "a://b", name: "b", read: () => "" })]',
    uses: [["resources/read", { uri: "a://b" }]],
    budget: { script: 6_000, ram: 100 },
  },
  {
    title: "`resourceTemplate`, with completion",
    imports: 'import { resourceTemplate } from "mcp-xs";',
    members:
      'resources: [resourceTemplate({ uriTemplate: "a://{b}", name: "b", complete: { b: [] }, read: () => "" })]',
    uses: [["resources/read", { uri: "a://b" }]],
    budget: { script: 8_000, ram: 100 },
  },
  {
    title: "`prompt`",
    imports: 'import { prompt } from "mcp-xs";',
    members: 'prompts: [prompt({ name: "p", get: () => "" })]',
    uses: [["prompts/get", { name: "p" }]],
    budget: { script: 4_000, ram: 100 },
  },
  {
    title: "`mcp-xs/changes`",
    imports: 'import { changes } from "mcp-xs/changes";',
    members: "extensions: [changes]",
    tools: ownTool('run: (_, { server }) => server.resourceUpdated("a://b")'),
    uses: callOwn,
    budget: { script: 10_500, ram: 800 },
  },
  {
    title: "`mcp-xs/logging`",
    imports: 'import { log, logging } from "mcp-xs/logging";',
    members: "extensions: [logging]",
    tools: ownTool('run: (_, context) => log(context, "info", "")'),
    uses: callOwn,
    budget: { script: 2_000, ram: 100 },
  },
  {
    title: "`mcp-xs/ask`, with a form",
    imports: `import { elicit, form } from "mcp-xs/ask";
      const question = form({ name: "q", requestedSchema: { type: "object", properties: {} } });`,
    tools: ownTool("run: (_, context) => elicit(context, question)"),
    uses: callOwn,
    budget: { script: 12_000, ram: 800 },
  },
  {
    title: "`mcp-xs/tasks`, holding one result",
    imports: 'import { startTask, tasks } from "mcp-xs/tasks";',
    members: "extensions: [tasks]",
    tools: ownTool('run(_, context) { startTask(context); return ""; }'),
    uses: callOwn,
    budget: { script: 9_500, ram: 1_200 },
  },
  ...ACCESS.map(([layer, script, ram]) => ({
    title: `\`mcp-xs/access\`: \`${layer.split("(")[0]}\``,
    imports: `import { ${layer.split("(")[0]} } from "mcp-xs/access";`,
    members: `extensions: [${layer}]`,
    uses: [["tools/list", {}]] satisfies Feature["uses"],
    refusesCalls: layer === "capabilities()",
    budget: { script, ram },
  })),
  {
    title: "`mcp-xs/plugins`, taking pushes, with none loaded",
    imports: 'import { plugins, timers } from "mcp-xs/plugins";',
    members: 'extensions: [plugins({ publishers: ["f".repeat(768)], grants: { "*": { timers } } })]',
    uses: [["tools/list", {}]],
    budget: { script: 52_000, ram: 1_200 },
  },
  { title: "`mcp-xs/sse`", sse: true, budget: { script: 3_500, ram: 100 } },
  {
    title: "`mcp-xs/hardware`, one digital output",
    imports: 'import { digitalOut } from "mcp-xs/hardware";',
    tools: 'digitalOut({ name: "pump", pin: 26 })',
    uses: [["tools/call", { name: "set_pump", arguments: { on: true } }]],
    budget: { script: 12_000, ram: 1_200 },
  },
  {
    title: "A schema with a `pattern`",
    tools: withSchema('{ type: "string", pattern: "^[a-z]+$" }'),
    uses: callOwn,
    budget: { script: 1_500, ram: 100 },
  },
  {
    title: "A schema with `anyOf` and `enum`",
    tools: withSchema('{ anyOf: [{ enum: ["abc"] }, { type: "null" }] }'),
    uses: callOwn,
    budget: { script: 2_000, ram: 100 },
  },
];

export function sourceOf({ imports = "", members = "", tools = "" }: Feature): string {
  return `import { defineServer, tool } from "mcp-xs";
    ${imports}
    const echo = tool({
      name: "echo",
      inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
      run: ({ text }) => text,
    });
    export default defineServer({ name: "sizes", version: "1.0.0", tools: [echo, ${tools}], ${members} });`;
}
