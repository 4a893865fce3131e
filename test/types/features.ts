// Checked by `npm run typecheck`; nothing here runs.
import { prompt, resource, resourceTemplate, type Context } from "mcp-xs";
import { elicit, form, listRoots, sample } from "mcp-xs/ask";
import { log } from "mcp-xs/logging";
import { startTask } from "mcp-xs/tasks";

type Same<A, B> = 0 extends 1 & A ? false : [A] extends [B] ? ([B] extends [A] ? true : false) : false;
declare function typeOf<Actual>(
  value: Actual,
): <Wanted>(...mismatch: Same<Actual, Wanted> extends true ? [] : [Actual]) => string;
declare const context: Context;

// @ts-expect-error The check itself can fail.
typeOf("a" as string)<number>();

resourceTemplate({
  uriTemplate: "log://{year}{/day}/{+rest}{.kind}{?from,to}",
  name: "log",
  complete: { day: (_, chosen) => [typeOf(chosen.year)<string | undefined>()], from: ["0"] },
  read: (variables) =>
    typeOf(variables)<{ year: string; day: string; rest: string; kind: string; from?: string; to?: string }>(),
});

// @ts-expect-error Only a variable can be completed.
resourceTemplate({ uriTemplate: "log://{day}", name: "log", complete: { year: [] }, read: () => "" });

resource({ uri: "camera://frame", name: "frame", read: async () => new Uint8Array(1) });

// @ts-expect-error A cache is public or private.
resource({ uri: "sensor://air", name: "air", cacheScope: "shared", read: () => 1 });

prompt({
  name: "check",
  arguments: [{ name: "zone", required: true }, { name: "depth" }, { name: "note", required: false }],
  get: (args) => typeOf(args)<{ zone: string; depth?: string; note?: string }>(),
});

// @ts-expect-error Only an argument can be completed.
prompt({ name: "check", arguments: [{ name: "zone" }], complete: { depth: [] }, get: () => "" });

// @ts-expect-error A message is from the user or the assistant.
prompt({ name: "check", get: () => [{ role: "system", content: { type: "text", text: "" } }] });

const confirm = form({
  name: "confirm",
  requestedSchema: {
    type: "object",
    properties: { ok: { type: "boolean" }, why: { type: "string" } },
    required: ["ok"],
  },
});

const answer = await elicit(context, confirm);
if (answer.action === "accept") typeOf(answer.content)<{ ok: boolean; why?: string }>();
else typeOf(answer.content)<undefined>();

typeOf((await sample(context, { messages: [], maxTokens: 1 })).text)<string>();
typeOf((await listRoots(context))[0].uri)<string>();
typeOf(startTask(context, { required: true, keepMs: 1000 }))<boolean>();

// @ts-expect-error The levels are those of syslog.
log(context, "warn", "The tank is low");
