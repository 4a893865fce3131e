// Finding a device by mDNS, inside a network namespace that has only loopback. It needs Linux, unshare and ip.
import assert from "node:assert/strict";
import { BIN, finished, scratch, startProgram } from "../support/cli";
import { root } from "../support/sim";

/** Answers only what it is asked, one record at a time, as the smallest responders do. */
const RESPONDER = `
  const socket = require(${JSON.stringify(`${root}node_modules/multicast-dns`)})();
  const records = [
    { name: "_mcp._tcp.local", type: "PTR", data: "fan._mcp._tcp.local" },
    { name: "_http._tcp.local", type: "PTR", data: "printer._http._tcp.local" },
    { name: "fan._mcp._tcp.local", type: "SRV", data: { target: "fan.local", port: 8080 } },
    { name: "fan.local", type: "A", data: "127.0.0.1" },
  ].map((record) => ({ ...record, ttl: 120 }));
  socket.on("query", ({ questions: [{ name, type }] }) => {
    socket.respond(records.filter((record) => record.type === type && (type === "PTR" || record.name === name)));
  });`;
const SCRIPT = `
  set -e
  ip link set lo up multicast on
  ip route add 224.0.0.0/4 dev lo
  mcp() { "$NODE" "$BIN" "$@" 2>&1 || echo "exit $?"; }
  mcp discover --timeout 0.5
  timeout 50 "$NODE" responder.cjs & responder=$!
  timeout 50 "$NODE" "$BIN" sim --engine node --token s3cret 2> sim.log & sim=$!
  trap 'kill $responder $sim' EXIT
  for try in $(seq 300); do grep -qs Serving sim.log && break; sleep 0.1; done
  mcp discover
  mcp call greet name=Ada
  mcp tools other.local`;

describe("mDNS from the command line", () => {
  const space = scratch();

  it("finds a device, and calls the project's by its name", async () => {
    await finished(startProgram(space.folder, [process.execPath, BIN, "init", "--yes"]));
    space.write("mcp-xs.yaml", "version: 1\nname: fan\nboard: esp32\ntransports:\n  http:\n    port: 8080\n");
    space.write(".env", "MCP_XS_TOKEN=s3cret\n");
    space.write("responder.cjs", RESPONDER);
    const command = ["unshare", "--map-root-user", "--net", "sh", "-c", SCRIPT];
    const { code, stdout, all } = await finished(startProgram(space.folder, command, { NODE: process.execPath, BIN }));
    assert.equal(code, 0, all);
    assert.match(
      stdout,
      /no device answered.*\nexit 1\n.*\nfan {2}http:\/\/fan.local:8080\/mcp {2}127.0.0.1\nHello, Ada!\n/,
    );
    assert.match(stdout, /nothing answers to other.local.*\nexit 1\n$/);
  });
});
