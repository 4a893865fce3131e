import assert from "node:assert/strict";
import { BENCH, call, echo, mirrorOf, modern, textOf } from "./support/peer";
import { engines, startSim, type Sim } from "./support/sim";
import { head, post, times, Wire, type Headers } from "./support/wire";

for (const engine of engines) {
  describe(`Host and Origin on ${engine}`, () => {
    let sim: Sim;
    let wire: Wire;
    const ask = (request: Buffer) => wire.send(request).response();
    const statusWith = async (headers: Headers) => (await ask(post(echo("x"), headers))).status;

    before(async () => (sim = await startSim({ engine, app: BENCH })));
    beforeEach(async () => (wire = await Wire.open(sim.port)));
    afterEach(() => wire.close());
    after(() => sim.stop());

    it("takes addresses and its own names as Host, and no other", async () => {
      for (const Host of ["192.168.1.20", "10.0.0.1:80", "[::1]:8080", "LocalHost:1", "workbench.local."]) {
        assert.equal(await statusWith({ Host }), 200, Host);
      }
      for (const Host of ["other.example", "127.0.0.1.example", "localhost.example", "a.1e1", "a.-1", ":80"]) {
        assert.equal(await statusWith({ Host }), 403, Host);
      }
      assert.equal(await statusWith({ Host: undefined }), 400);
      assert.equal(await statusWith({ host: "localhost" }), 400);
    });

    it("refuses an origin that the app does not allow", async () => {
      for (const Origin of [
        "null",
        "",
        "http://panel.example.com",
        "https://panel.example.com.test",
        "http://127.0.0.1:1",
      ]) {
        const { status, headers } = await ask(post(echo("x"), { Origin }));
        assert.deepEqual([status, headers["access-control-allow-origin"]], [403, undefined], Origin);
      }
      assert.equal(await statusWith({ Origin: "http://127.0.0.1" }), 200);
    });

    it("serves a browser's preflight and then its call on one connection", async () => {
      const Origin = "https://panel.example.com";
      const asked = "content-type,mcp-param-zone";
      const preflight = await ask(head({ Origin, "Access-Control-Request-Headers": asked }, "OPTIONS /mcp HTTP/1.1"));
      assert.equal(preflight.status, 204);
      assert.equal(preflight.headers["access-control-allow-origin"], Origin);
      assert.equal(preflight.headers["access-control-allow-headers"], asked);
      const { json, headers } = await ask(post(echo("page"), { Origin }));
      assert.deepEqual([textOf(json), headers["access-control-allow-origin"]], ["page", Origin]);
      assert.match(headers["access-control-expose-headers"], /Mcp-Session-Id/);
      assert.equal((await ask(post(echo("x")))).headers["access-control-allow-origin"], undefined);
    });
  });

  describe(`HTTP with a token on ${engine}`, () => {
    const token = "s3cret-T0ken";
    const Authorization = `Bearer ${token}`;
    let sim: Sim;

    before(async () => (sim = await startSim({ engine, app: BENCH, args: ["--verbose", "--token", token] })));
    after(() => sim.stop());

    it("refuses any other credential, also straight after the right one, and logs none", async () => {
      const wire = await Wire.open(sim.port);
      const near = times(token.length, (at) => `Bearer ${token.slice(0, at)}_${token.slice(at + 1)}`);
      const others = [
        undefined,
        "",
        "Bearer",
        token,
        `Basic ${token}`,
        `${Authorization}x`,
        Authorization.slice(0, -1),
      ];
      for (const wrong of [...near, ...others, Authorization.toLowerCase(), `${Authorization}\0`]) {
        for (const text of ["parsed", "repeat"]) {
          assert.equal(textOf((await wire.send(post(echo(text), { Authorization })).response()).json), text);
        }
        const { status, headers } = await wire.send(post(echo("denied"), { Authorization: wrong })).response();
        assert.deepEqual([status, headers["www-authenticate"]], [401, "Bearer"], wrong);
      }
      wire.close();
      await sim.waitFor(/tools\/call echo \(id 1\): ok[^]*HTTP 401/);
      assert.doesNotMatch(sim.stderr(), /s3cr|T0ken/);
    });

    it("serves a known head on a new connection only with its token, whatever tool it names", async () => {
      const sent = async (name: string, Authorization: string, first: boolean) => {
        const message = modern(name === "echo" ? echo("x") : call(name, {}));
        const headers = first ? { Authorization, ...mirrorOf(message) } : { ...mirrorOf(message), Authorization };
        const wire = await Wire.open(sim.port);
        const { status, json } = await wire.send(post(message, headers)).response();
        wire.close();
        return [status, json.error?.code];
      };
      const right = Authorization;
      for (const first of [true, false]) {
        for (const [name, code] of [
          ["echo", undefined],
          ["no_such_tool", -32602],
        ] as const) {
          assert.deepEqual(await sent("echo", right, first), [200, undefined]);
          for (const wrong of [`${right.slice(0, -1)}!`, `${right}x`, right.slice(0, -1)]) {
            assert.deepEqual(await sent(name, wrong, first), [401, 1401], wrong);
          }
          assert.deepEqual(await sent(name, right, first), [200, code]);
        }
      }
    });

    it("checks Mcp-Name against the body when it is all that changed", async () => {
      const wire = await Wire.open(sim.port);
      const message = modern(echo("x"));
      for (const [name, status] of [
        ["echo", 200],
        ["ohce", 400],
        ["echo", 200],
        ["echoes", 400],
        ["echo", 200],
      ] as const) {
        const headers = { ...mirrorOf(message), "Mcp-Name": name, Authorization };
        assert.equal((await wire.send(post(message, headers)).response()).status, status, name);
      }
      wire.close();
    });

    it("lets a page through its preflight, but no further without the token", async () => {
      const wire = await Wire.open(sim.port);
      const Origin = "https://panel.example.com";
      assert.equal((await wire.send(head({ Origin }, "OPTIONS / HTTP/1.1")).response()).status, 204);
      const { status, headers } = await wire.send(post(echo("x"), { Origin })).response();
      assert.deepEqual([status, headers["access-control-allow-origin"]], [401, Origin]);
      wire.close();
    });

    it("gets an early 401 to a client that is still sending", async () => {
      const wire = await Wire.open(sim.port);
      await new Promise((resolve) => wire.socket.write(post("x".repeat(500_000)), resolve));
      assert.deepEqual([(await wire.response()).status, wire.error], [401, undefined]);
      wire.close();
    });
  });
}
