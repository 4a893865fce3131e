import assert from "node:assert/strict";
import { checkReply, echo, httpRequest } from "../../scripts/bench/workload";

describe("the bench's workload", () => {
  it("has 12 headers in 333 bytes, and bodies of 303 bytes on average that differ in text and length", () => {
    const calls = Array.from({ length: 17 }, (_, at) => echo(990 + at));
    for (const call of calls) {
      const head = httpRequest(call, 54321).slice(0, -call.body.length);
      assert.deepEqual([head.length, head.match(/^[a-z-]+: /gm)!.length], [333, 12]);
    }
    assert.equal(
      calls.reduce((sum, { body }) => sum + body.length, 0),
      17 * 303,
    );
    assert.equal(new Set(calls.map(({ body }) => body.length)).size, 17);
  });

  it("accepts only the right reply", () => {
    const call = echo(7);
    const reply = (id: number, text: string) => JSON.stringify({ id, result: { content: [{ type: "text", text }] } });
    checkReply(call, reply(7, call.expected));
    for (const wrong of [reply(8, call.expected), reply(7, "other"), undefined]) {
      assert.throws(() => checkReply(call, wrong), /wrong reply/);
    }
  });
});
