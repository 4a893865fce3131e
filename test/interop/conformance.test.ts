// The official conformance suite, against examples/conformance.ts on XS in the default heap.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { node22, SUITE } from "../support/conformance";
import { call, textOf } from "../support/peer";
import { root, startSim, type Sim } from "../support/sim";
import { exchange, post } from "../support/wire";

const SCENARIOS = { "2026-07-28": 50, "2025-11-25": 33 };
const RUNS = ["examples/conformance.ts", "test/fixtures/guarded-conformance.ts"].flatMap((app) =>
  Object.entries(SCENARIOS).map(([version, count]) => [app, version, count] as const),
);

/** Entries of checks.json that record traffic, and judge nothing. */
const isTrace = ({ id, status }: any) => status === "INFO" && /^(incoming|outgoing)-/.test(id);

/** The rows of the docs' table of checks that do not end in SUCCESS. */
function explained(version: string): string[] {
  const rows = readFileSync(join(root, "docs/conformance.md"), "utf8").matchAll(
    /^\| ([\d-]+) \| `(.+?)` \| `(.+?)` \| (\w+) \| \S/gm,
  );
  return [...rows]
    .filter((row) => row[1] === version)
    .map((row) => row.slice(2).join(" "))
    .sort();
}

describe("the conformance suite", function () {
  this.timeout(600_000);
  let sim: Sim;
  let output: string;

  const assertUp = async () => {
    const { json } = await exchange(sim.port, post(call("greet")));
    assert.equal(textOf(json), "Hello, World!");
  };

  beforeEach(() => (output = mkdtempSync(join(tmpdir(), "mcp-xs-conformance-"))));
  afterEach(() => {
    rmSync(output, { recursive: true });
    return sim?.stop();
  });

  for (const [app, version, count] of RUNS) {
    it(`passes ${count} of ${count} scenarios for ${version} with ${app}`, async () => {
      sim = await startSim({ app });
      // Some scenarios pass against a closed port.
      await assertUp();
      const args = [SUITE, "server", "--url", sim.url, "--requirements", version, "-o", output];
      const exit = await promisify(execFile)(node22(), args, { maxBuffer: 1 << 26 }).then(
        () => undefined,
        (error) => error,
      );
      const scenarios = readdirSync(output).map((folder) => ({
        name: /^server-(.*)-\d{4}-\d\d-\d\dT/.exec(folder)![1],
        checks: JSON.parse(readFileSync(join(output, folder, "checks.json"), "utf8")).filter(
          (check: any) => !isTrace(check),
        ),
      }));
      const checks = scenarios.flatMap(({ name, checks }) =>
        checks.map((check: any) => ({ ...check, scenario: name })),
      );
      const failures = checks.filter(({ status }) => status === "FAILURE");
      assert.deepEqual(
        failures.map(({ scenario, id, errorMessage }) => `${scenario} ${id}: ${errorMessage}`),
        [],
        sim.stderr(),
      );
      assert.ifError(exit);
      assert.equal(new Set(scenarios.filter(({ checks }) => checks.length).map(({ name }) => name)).size, count);
      const others = checks.filter(({ status }) => status !== "SUCCESS");
      assert.deepEqual(
        others.map(({ scenario, id, status }) => `${scenario} ${id} ${status}`).sort(),
        explained(version),
      );
      await assertUp();
    });
  }
});
