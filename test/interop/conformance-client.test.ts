// The official conformance suite's client scenarios, against the client on XS. Its mock servers bind every interface,
// so it runs in a network namespace that has only loopback. It needs Linux, unshare and ip.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { buildXsHost } from "../../cli/xs-build";
import { finished, scratch, startProgram } from "../support/cli";
import { node22, SUITE } from "../support/conformance";
import { root } from "../support/sim";

const VERSION = "2026-07-28";
const SCRIPT = `ip link set lo up && exec "$0" "$@"`;

/** Scenarios in which the client has to give up, and the reason that it must give. */
const REFUSALS = {
  "auth/iss-normalized": /as its issuer/,
  "auth/iss-supported-missing": /as its issuer/,
  "auth/iss-unexpected": /as its issuer/,
  "auth/iss-wrong-issuer": /as its issuer/,
  "auth/metadata-issuer-mismatch": /names another issuer/,
  "auth/resource-mismatch": /another resource/,
  "auth/scope-retry-limit": /has all the scopes/,
};

describe("the conformance suite's client scenarios", function () {
  this.timeout(300_000);
  const space = scratch("mcp-xs-conformance-");

  it(`pass, all 32 that are scored for ${VERSION}`, async () => {
    const scored: string[] = parse(readFileSync(join(SUITE, `../../requirements/${VERSION}.yaml`), "utf8")).client;
    assert.equal(scored.length, 32);
    // Inside the namespace the engine could not be fetched.
    await buildXsHost();
    const suite = [node22(), SUITE, "client", "--command", "npm run --silent conformance-client --"];
    // The suite starts every scenario at once.
    const options = ["--requirements", VERSION, "--timeout", "240000", "-o", space.folder];
    const command = ["unshare", "--map-root-user", "--net", "sh", "-c", SCRIPT, ...suite, ...options];
    const { code, stdout } = await finished(space.keep(startProgram(root, command)));

    const files = readdirSync(space.folder, { recursive: true, encoding: "utf8" });
    const others: string[] = [];
    for (const name of scored) {
      const file = files.find((path) => RegExp(`^${name}-\\d{4}-[^/]*/checks.json$`).test(path));
      assert.ok(file, `${name} did not run`);
      const checks: any[] = JSON.parse(readFileSync(space.path(file), "utf8"));
      const stderr = readFileSync(space.path(join(dirname(file), "stderr.txt")), "utf8");
      assert.ok(
        checks.some(({ status }) => status === "SUCCESS"),
        `${name} checked nothing\n${stderr}`,
      );
      if (name in REFUSALS) assert.match(stderr, REFUSALS[name], name);
      else assert.doesNotMatch(stderr, /conformance-client:|XS abort/, `${name}\n${stderr}`);
      const odd = checks.filter(({ status }) => status !== "SUCCESS" && status !== "INFO");
      others.push(...odd.map((check) => `${name} ${check.name} ${check.status}`));
    }
    // A client of this revision sends neither of the two.
    assert.deepEqual(others, [
      "http-standard-headers ClientMcpMethodHeader_initialize SKIPPED",
      "http-standard-headers ClientMcpMethodHeader_notifications_initialized SKIPPED",
    ]);
    assert.equal(code, 0, stdout);
  });
});
