// The recent calls, put together from the starts of requests and replies.

export interface Call {
  number: number;
  /** Milliseconds since 1970. */
  at: number;
  /** The tool's name, or else the method. */
  what: string;
  given: string;
  outcome?: "ok" | "error";
  result?: string;
}

const MOST_CALLS = 100;
const STRING = String.raw`"(?:[^"\\]|\\.)*"`;

/** The string after a member's name in JSON that may be cut short. */
function stringAfter(name: string, json: string): string | undefined {
  const [, body, end] = RegExp(String.raw`"${name}":"((?:[^"\\]|\\[^u]|\\u\w{4})*)(")?`).exec(json) ?? [];
  return body === undefined ? undefined : JSON.parse(`"${body}"`) + (end ? "" : "…");
}

function givenIn(request: string): string {
  try {
    const { params } = JSON.parse(request);
    const given = params?.uri ?? params?.arguments ?? params?.notifications ?? "";
    return typeof given === "string" ? given : JSON.stringify(given).replace(/^\{\}$/, "");
  } catch {
    return `${/"arguments"\s*:\s*([^]*)/.exec(request)?.[1] ?? ""}…`;
  }
}

export class CallList {
  readonly calls: Call[] = [];
  private readonly ids = new WeakMap<Call, string>();

  begin(heading: string): void {
    const [id, method, name] = heading.split("\n");
    const what = method === "tools/call" ? name : `${method} ${name}`.trim();
    const call = { number: (this.calls.at(-1)?.number ?? 0) + 1, at: Date.now(), what, given: "" };
    this.ids.set(call, id);
    if (this.calls.push(call) > MOST_CALLS) this.calls.shift();
  }

  request(text: string): void {
    const call = this.calls.at(-1);
    if (call) call.given = givenIn(text);
  }

  reply(text: string): void {
    const [, id, member] = RegExp(`^\\{"jsonrpc":"2.0","id":(${STRING}|[^,]+),"(result|error)"`).exec(text) ?? [];
    // Clients choose their own ids. Most calls are answered at once, so the newest is the likeliest.
    const call = this.calls.filter((each) => !each.outcome && this.ids.get(each) === id).at(-1);
    if (!call) return;
    call.outcome = member === "error" || text.includes('"isError":true') ? "error" : "ok";
    call.result = stringAfter(member === "error" ? "message" : "text", text) ?? "";
  }
}
