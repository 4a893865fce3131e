// libcoap's client against the simulator, with the commands of docs/coap.md.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { startCoapSim } from "../support/coap";
import { count, letters, PATIENT_COUNTER, servingCoap, tallyOf } from "../support/counter";
import { call, textOf } from "../support/peer";
import { engines, root } from "../support/sim";

const execute = promisify(execFile);

for (const engine of engines) {
  describe(`libcoap's client on ${engine}`, () => {
    const bench = servingCoap({ engine, app: PATIENT_COUNTER });
    const post = (message: object, ...flags: string[]) =>
      execute("coap-client-notls", [
        "-m",
        "post",
        "-t",
        "json",
        ...flags,
        "-e",
        JSON.stringify(message),
        bench.sim.coapUrl,
      ]);

    it("runs the commands of the docs", async () => {
      const [, script] = /```sh\n(coap-client[^]*?)```/.exec(readFileSync(`${root}docs/coap.md`, "utf8"))!;
      const sim = await startCoapSim({ engine, args: ["--token", "secret"] });
      try {
        const { stdout } = await execute("sh", ["-ec", script.replaceAll(":5683/", `:${sim.coapPort}/`)]);
        const [links, ...lines] = stdout.split("\n").filter(Boolean);
        const [echoed, ...observed] = lines.map((line) => JSON.parse(line));
        assert.equal(links, '</mcp>;ct=50;rt="mcp.server"');
        assert.equal(textOf(echoed), "hello");
        assert.equal(observed[0].method, "notifications/progress");
        assert.equal(textOf(observed.at(-1)), "slept 300 ms");
      } finally {
        await sim.stop();
      }
    });

    it("sends and fetches blocks, of each size and confirmable or not, and runs each call once", async () => {
      const ways = [[], ["-b", "64"], ["-b", "512"], ["-N"]];
      for (const [key, flags] of ways.entries()) {
        const { stdout } = await post(count({ key, size: 40_000, padding: "x".repeat(6000) }), ...flags);
        assert.equal(textOf(JSON.parse(stdout)), letters(40_000));
      }
      assert.deepEqual((await tallyOf(bench.sim)).runs.slice(0, 5), [1, 1, 1, 1, 0]);
    });

    it("takes a separate response, and one in blocks when it observes", async () => {
      assert.equal(textOf(JSON.parse((await post(count({ ms: 50 }))).stdout)), "ran 0");
      const { stdout } = await post(count({ ms: 50, size: 3000 }), "-s", "2", "-B", "4");
      assert.equal(textOf(JSON.parse(stdout)), letters(3000));
    });

    it("is refused without the token", async () => {
      assert.match((await post(call("count", { key: 1 }))).stderr, /^4\.01 .*mcp-xs\/token/);
    });
  });
}
