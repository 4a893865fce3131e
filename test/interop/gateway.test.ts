// The gateway on Mosquitto, with HTTPS, and with mDNS in a network namespace that has only loopback.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { startMosquitto } from "../support/broker";
import { BIN, cli, finished, scratch, startProgram } from "../support/cli";
import { startGateway } from "../support/gateway";
import { onBroker } from "../support/gateway-broker";
import { root, startSim } from "../support/sim";

const RESPONDER = `
  const socket = require(${JSON.stringify(`${root}node_modules/multicast-dns`)})();
  const records = ["fan", "stranger"].flatMap((name) => [
    { name: "_mcp._tcp.local", type: "PTR", data: name + "._mcp._tcp.local" },
    { name: name + "._mcp._tcp.local", type: "SRV", data: { target: name + ".local", port: 8080 } },
    { name: name + ".local", type: "A", data: "127.0.0.1" },
  ]);
  socket.on("query", () => socket.respond(records.map((record) => ({ ...record, ttl: 120 }))));
  socket.on("ready", () => console.error("Serving"));`;
const SCRIPT = `
  set -e
  ip link set lo up multicast on
  ip route add 224.0.0.0/4 dev lo
  started() { for try in $(seq 300); do grep -qs Serving $1 && break; sleep 0.1; done; }
  timeout 50 "$NODE" responder.cjs 2> responder.log & responder=$!
  timeout 50 "$NODE" "$BIN" sim --engine node --token s3cret 2> sim.log & sim=$!
  trap 'kill $responder $sim $gateway' EXIT
  started sim.log
  started responder.log
  export MCP_XS_TOKENS_LAN=fan=s3cret
  timeout 50 "$NODE" "$BIN" gateway --port 8090 --wait 30 lan=mdns 2> gateway.log & gateway=$!
  started gateway.log
  "$NODE" "$BIN" call 127.0.0.1:8090 fan_echo text=found
  cat gateway.log`;

describe("the gateway", () => {
  describe("on Mosquitto", () => onBroker(startMosquitto));

  describe("on the network", () => {
    const space = scratch();

    it("serves HTTPS", async () => {
      const [cert, key] = [space.path("cert.pem"), space.path("key.pem")];
      const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1";
      execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "pipe" });
      const sim = space.keep(await startSim());
      const { url } = space.keep(await startGateway(["--cert", cert, "--key", key, `fan=${sim.url}`]));
      assert.match(url, /^https:/);
      const { all } = await cli(space.folder, ["call", url, "fan_echo", "text=safe"], { NODE_EXTRA_CA_CERTS: cert });
      assert.equal(all, "safe\n");
    });

    it("finds devices by mDNS, and sends a token only to the one that it was given for", async () => {
      space.write("responder.cjs", RESPONDER);
      const command = ["unshare", "--map-root-user", "--net", "sh", "-c", SCRIPT];
      const { code, stdout, all } = await finished(
        startProgram(space.folder, command, { NODE: process.execPath, BIN }),
      );
      assert.equal(code, 0, all);
      assert.match(stdout, /^found\n/);
      assert.match(stdout, /stranger.local:8080\/mcp is not served: it asks for a token/);
    });
  });
});
