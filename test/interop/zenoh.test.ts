// What is particular to Zenoh, against Eclipse's implementation.
import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect as dial, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../fixtures/features/client";
import { joining } from "../fixtures/features/mqtt-link";
import { cli, scratch } from "../support/cli";
import { connect, type Connected, DEVICE_APP, passesThrough, textOf as textIn, until } from "../support/gateway";
import { ACTUATOR, stopping } from "../support/mqtt";
import { assertError, call, echo, modern, notification, request, textOf, withMeta } from "../support/peer";
import { assertRecovered } from "../support/recovery";
import { nextOnline, engines, type Running } from "../support/sim";
import { type QueryOptions, type Router, type Sample, startRouter, startZenohSim } from "../support/zenoh";

const KEY = "mcp/pump/req";

async function exchange(router: Router, message: object | string, options?: QueryOptions): Promise<any[]> {
  const messages: any[] = [];
  const add = joining((whole) => messages.push(whole));
  const payload = typeof message === "string" ? message : JSON.stringify(message);
  for (const { text } of await router.get(KEY, payload, options)) add(text);
  return messages;
}

const ask = async (...args: Parameters<typeof exchange>) => (await exchange(...args)).at(-1);
const answers = (router: Router) => eventually(() => ask(router, request("ping")), "the device");

/** A cable to the router that can be cut, without either end being told. */
async function startCable(router: Router) {
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = dial(router.port, "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.setNoDelay().on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    ...router,
    endpoint: `tcp/127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut: () => sockets.forEach((socket) => socket.unpipe().pause()),
    async stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

describe("zenoh", () => {
  describe("queries", () => {
    let router: Router;
    let sim: Running;
    before(async () => (sim = await startZenohSim((router = await startRouter()), { app: ACTUATOR })));
    after(() => sim.stop().then(() => router.stop()));

    it("replies under its key, as JSON, with progress first", async () => {
      const replies = await router.get("mcp/*/req", JSON.stringify(withMeta(call("fire", {}), { progressToken: 7 })));
      assert.deepEqual(
        replies.map(({ key, encoding, text }) => [key, encoding, Object.keys(JSON.parse(text))[1]]),
        [
          [KEY, "application/json", "method"],
          [KEY, "application/json", "id"],
        ],
      );
    });

    it("gives a querier that keeps only the last reply its result, or the reason", async () => {
      for (const consolidation of ["auto", "latest"] as const) {
        const message = withMeta(call("fire", { ms: 1 }), { progressToken: 7 });
        assert.match(textOf(await ask(router, message, { consolidation })), /^fired/);
        const large = await ask(router, call("fire", { size: 20_000 }, 5), { consolidation });
        assertError(large, -32603, /consolidation "none"/);
        assert.equal(large.id, 5);
      }
    });

    it("takes and gives fragments, at every size round a batch's", async () => {
      for (const size of [...Array.from({ length: 260 }, (_, at) => 780 + at), 2000, 4000, 7000]) {
        const text = `${"x".repeat(size)}é`;
        assert.equal(textOf(await ask(router, echo(text))), text);
      }
    });

    it("streams a result that is larger than its heap, and voids one that fails", async () => {
      assert.equal(textOf(await ask(router, call("fire", { size: 300_000 }))), "é".repeat(300_000));
      assertError(await ask(router, call("fire", { size: 20_000, fails: true })), -32603, /Jammed/);
    });

    it("refuses what it cannot take, by name and with the id, and keeps its session", async () => {
      await ask(router, echo("x".repeat(9000)));
      const before = await sim.heap();
      for (const size of [9000, 70_000, 2_000_000]) {
        const reply = await ask(router, echo("x".repeat(size), size));
        assert.deepEqual([reply.id, /over \d+ bytes/.test(reply.error.message)], [size, true]);
      }
      assertError(await ask(router, ""), -32600, /payload/);
      assertError(await ask(router, "{"), -32700);
      assertError(await ask(router, echo("a"), { parameters: "client=a*" }), -32600, /client/);
      assertError(await ask(router, echo("a"), { parameters: `x=${"y".repeat(3000)}` }), -32600, /parameters/);
      assert.equal(textOf(await ask(router, echo("a"), { attachment: "z".repeat(300), parameters: "x=1" })), "a");
      assert.deepEqual(await exchange(router, notification("notifications/initialized")), []);
      assert.doesNotMatch(sim.stderr(), /No /);
      await assertRecovered(sim, before);
    });

    it("stops a call whose querier has stopped waiting", async () => {
      const before = await sim.heap();
      await router.get(KEY, JSON.stringify(call("fire", { ms: 50_000 })), { timeoutMs: 200 });
      await sleep(100);
      await assertRecovered(sim, before);
    });

    it("ends a listen before its query ends, and publishes its notifications for a named client", async () => {
      const published: Sample[] = [];
      router.subscribe("mcp/pump/events/me/*", (sample) => published.push(sample));
      const listen = modern(request("subscriptions/listen", { notifications: { toolsListChanged: true } }));
      const [plain, named] = ["", "client=me"].map((parameters) =>
        exchange(router, listen, { parameters, timeoutMs: 1500 }),
      );
      await until(() => published.length > 0);
      await ask(router, call("grow"));
      const kinds = (messages: any[]) => messages.map(({ method, result }) => method ?? result.resultType);
      const notifications = ["notifications/subscriptions/acknowledged", "notifications/tools/list_changed"];
      assert.deepEqual(kinds(await plain), [...notifications, "complete"]);
      assert.deepEqual(kinds(await named), ["complete"]);
      assert.deepEqual(kinds(published.map(({ text }) => JSON.parse(text))), notifications);
    });

    it("answers a querier that is another client of the router", async () => {
      const config = { mode: "client", listen: undefined, connect: { endpoints: [router.endpoint] } };
      const querier = await startRouter({ config });
      assert.equal(textOf(await ask(querier, echo("far")).finally(querier.stop)), "far");
    });
  });

  describe("sessions", () => {
    const started = stopping();

    for (const engine of engines) {
      it(`comes back after a restart of the router, on ${engine}`, async () => {
        let router = await started(startRouter());
        const sim = await started(startZenohSim(router, { app: ACTUATOR, engine }));
        for (const signal of ["SIGKILL", "SIGTERM"] as const) {
          await new Promise((begun) => router.query(KEY, JSON.stringify(call("fire", { size: 5e7 })), {}, begun));
          const online = nextOnline(sim);
          await router.stop(signal);
          router = await started(startRouter({ port: router.port }));
          await online;
          await answers(router);
        }
        assert.equal(textOf(await ask(router, call("fired"))), "2");
      });
    }

    it("keeps a quiet session, leaves a dead one, and frees what it held", async () => {
      const router = await started(startRouter({ config: { transport: { link: { tx: { lease: 1000 } } } } }));
      const cable = await started(startCable(router));
      const sim = await started(startZenohSim(cable, { app: ACTUATOR }));
      await ask(router, call("fire", { ms: 1 }));
      const before = await sim.heap();
      const tokens: Sample[] = [];
      router.watchTokens("mcp/pump/alive/*", (sample) => tokens.push(sample));
      await sleep(11_000);
      assert.deepEqual([tokens.length, sim.stderr().match(/Serving/g)!.length], [1, 1]);
      const slow = JSON.stringify(withMeta(call("fire", { ms: 50_000 }), { progressToken: 1 }));
      await new Promise((begun) => router.query(KEY, slow, {}, begun));
      cable.cut();
      await sim.waitFor(/does not answer/);
      await until(() => tokens.length === 2);
      // The router still has the dead session, whose share of each query never ends.
      const reply = await new Promise<Sample>((done) => router.query(KEY, JSON.stringify(call("fired")), {}, done));
      assert.equal(textOf(JSON.parse(reply.text)), "2");
      await assertRecovered(sim, before);
    });

    it("withdraws its token when it stops", async () => {
      const router = await started(startRouter());
      await started(startZenohSim(router, { app: ACTUATOR }));
      const kinds: string[] = [];
      router.watchTokens("mcp/pump/alive/*", ({ kind }) => kinds.push(kind));
      await ask(router, call("stop"));
      await until(() => kinds.length === 2);
      assert.deepEqual(kinds, ["put", "delete"]);
    });

    it("asks for its token, and outlasts a flood in 16 KB", async () => {
      const router = await started(startRouter());
      const sim = await started(startZenohSim(router, { app: ACTUATOR, args: ["--heap", "16k", "--token", "s3cret"] }));
      assertError(await ask(router, call("fire", {})), 1401);
      const signed = (message: object) => withMeta(message, { "mcp-xs/token": "s3cret" });
      assert.equal(textOf(await ask(router, signed(call("fired")))), "0");
      const flood = () =>
        Promise.all(
          Array.from({ length: 600 }, (_, id) => {
            const kinds = [echo("x".repeat(id * 3), id), call("fire", { ms: 5 }, id), call("fire", { size: 900 }, id)];
            return ask(router, signed(kinds[id % 3])).then((reply) => assert.equal(reply.id, id));
          }),
        );
      await flood();
      const before = await sim.heap();
      await flood();
      await assertRecovered(sim, before);
    });
  });

  describe("the gateway and the commands", () => {
    for (const kind of ["v1", "v2"] as const) {
      describe(`with the ${kind} client`, () => {
        const kept: { stop(): unknown }[] = [];
        let connected: Connected;
        before(async () => {
          const router = await startRouter();
          kept.push(router, await startZenohSim(router, { app: DEVICE_APP, args: ["--name", "pump"] }));
          kept.push((connected = await connect(kind, [router.endpoint])));
        });
        after(async () => {
          for (const running of kept.reverse()) await running.stop();
        });
        passesThrough(kind, "pump", () => connected);
      });
    }

    describe("as devices come and go", () => {
      const space = scratch();
      const device = async (router: Router, name: string, ...args: string[]) =>
        space.keep(await startZenohSim(router, { engine: "node", args: ["--name", name, ...args] }));
      const labelsOf = async ({ names }: Connected) =>
        [...new Set((await names()).map((name) => name.split("_")[0]))].sort().join();

      it("follows them, also over a restart of the router", async () => {
        const router = space.keep(await startRouter());
        const [a] = await Promise.all([device(router, "a"), device(router, "b")]);
        const connected = space.keep(await connect("v1", [`zenoh://127.0.0.1:${router.port}`]));
        assert.equal(await labelsOf(connected), "a,b");
        const cut = await connected.call("a_sleep", { ms: 60_000 }, { onprogress: () => a.child.kill("SIGKILL") });
        assert.match(textIn(cut), /may or may not have run/);
        await until(async () => (await labelsOf(connected)) === "b");
        await router.stop();
        await until(async () => (await labelsOf(connected)) === "");
        await device(space.keep(await startRouter({ port: router.port })), "a");
        await until(async () => (await labelsOf(connected)) === "a,b");
        assert.equal(textIn(await connected.call("b_echo", { text: "back" })), "back");
      });

      it("calls only one of two with the same name, and passes over a dead one", async () => {
        const router = space.keep(await startRouter());
        const twin = async () => space.keep(await startZenohSim(router, { app: ACTUATOR, engine: "node" }));
        const twins = [await twin(), await twin()];
        const fire = async () =>
          (await cli(space.folder, ["call", `zenoh://127.0.0.1:${router.port}/mcp/pump`, "fire"])).stdout;
        const counts = async () => (await exchange(router, call("fired"))).map(textOf).sort();
        await eventually(async () => (await counts()).length === 2, "both");
        assert.equal(await fire(), "fired 1\n");
        assert.deepEqual(await counts(), ["0", "1"]);
        for (const { child } of twins) {
          child.kill("SIGSTOP");
          assert.match(await fire().finally(() => child.kill("SIGCONT")), /^fired/);
        }
      });

      it("calls and tests one, and names those that are there", async () => {
        const router = space.keep(await startRouter());
        await device(router, "fan", "--token", "s3cret");
        const url = `zenoh://127.0.0.1:${router.port}/mcp`;
        const run = async (...args: string[]) => (await cli(space.folder, args)).all;
        assert.equal(await run("call", `${url}/fan`, "echo", "text=hi", "--token", "s3cret"), "hi\n");
        assert.match(await run("call", `${url}/fan`, "echo", "text=hi"), /asks for a token/);
        assert.match(await run("call", `${url}/pump`, "echo"), /no device "pump".*These are: fan/);
        const { code, all } = await cli(space.folder, ["selftest", `${url}/fan`, "--token", "s3cret"]);
        assert.equal(code, 0, all);
        await router.stop();
        assert.match(await run("call", `${url}/fan`, "echo"), /cannot use the router.*ECONNREFUSED/);
      });
    });
  });
});
