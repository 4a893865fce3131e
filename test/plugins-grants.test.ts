// Pins and HTTP requests that an app grants, with the examples that use them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { Client, eventually, NEWEST_LEGACY } from "./fixtures/features/client";
import { http } from "./fixtures/features/links";
import { type Broker, listen } from "./support/broker";
import { scratch } from "./support/cli";
import { toolErrorOf } from "./support/peer";
import { Device, hostApp, sharedDevice, sourceOf, versioned } from "./support/plugins";
import { root } from "./support/sim";
import { chunks } from "./support/wire";

const example = (name: string) => readFileSync(`${root}examples/plugins/${name}.ts`, "utf8");

describe("a granted pin", () => {
  const space = scratch();
  const app = () =>
    hostApp({
      imports: `import { tool } from "mcp-xs"; import { analogIn, digitalOut } from "mcp-xs/hardware";
        import { pin } from "mcp-xs/plugins"; import { wiring } from "../../host-sim/pins/wiring";
        const inputSchema = { type: "object", properties: { value: { type: "number" } } };`,
      options: `grants: {
        soil: { probe: pin(analogIn({ name: "soil", pin: 34, range: [100, 0] })) },
        pump: { pump: pin(digitalOut({ name: "pump", pin: 26 })),
          valve: pin(digitalOut({ name: "valve", pin: 19, maxOnMs: 100 })) },
      }`,
      more: `tools: [
        tool({ name: "level", inputSchema, run: ({ value }) => Number(wiring().open.get(value).state().level) }),
        tool({ name: "wet", inputSchema, run: ({ value }) => void wiring().apply(34, value) }),
      ]`,
    });

  it("is read by the soil example, which tells its subscribers", async () => {
    space.write("soil.ts", example("soil"));
    const link = await http({ app: app(), args: ["--plugins", space.folder] });
    await space.keep(link.sim).waitFor(/is live/);
    const client = await Client.open(link, NEWEST_LEGACY);
    space.keep({ stop: () => client.close() });
    await client.call("wet", { value: 0 });
    assert.equal(await client.text("soil_is_dry"), '{"dry":false}');
    const next = await client.watch("soil://moisture");
    await client.call("wet", { value: 1 });
    assert.deepEqual((await next()).params, { uri: "soil://moisture" });
    assert.equal(await client.text("soil_is_dry"), '{"dry":true}');
  });

  it("keeps its level through swaps, obeys maxOnMs, and is made safe when the plugin goes", async () => {
    const device = space.keep(await Device.start({ app: app() }));
    const level = (value: number) => device.text("level", { value });
    const members = `tools: [tool({ name: "write", run: ({ name, level }) => granted(name).write(level),
      inputSchema: { type: "object", properties: { name: {}, level: {} } } })]`;
    await device.install(sourceOf("pump", "1.0.0", members));
    assert.match(toolErrorOf(await device.call("write", { name: "pump", level: 7 })), /boolean/);
    assert.match(toolErrorOf(await device.call("write", { name: "probe", level: true })), /does not grant/);
    assert.match(await device.text("write", { name: "valve", level: true }), /valve is on, and will be off/);
    await eventually(async () => (await level(19)) === "0", "the valve to shut");
    assert.equal(await device.text("write", { name: "pump", level: true }), "pump is on.");
    // These never ask for the pin.
    for (const version of ["2.0.0", "3.0.0"]) await device.install(versioned("pump", version));
    await delay(100);
    assert.equal(await level(26), "1");
    await device.remove("pump");
    await eventually(async () => (await level(26)) === "0", "the pump to stop");
  });
});

describe("a granted HTTP request", () => {
  let server: Broker;
  let respond: (socket: Socket) => unknown;
  let asked = "";
  before(
    async () =>
      (server = await listen((socket) => socket.once("data", (bytes) => ((asked = `${bytes}`), respond(socket))))),
  );
  after(() => server.stop());
  const app = (timeoutMs: number) =>
    hostApp({
      imports: 'import { httpGet } from "mcp-xs/plugins";',
      options: `grants: { weather: { forecast: httpGet({ origin: "http://127.0.0.1:${server.port}",
        timeoutMs: ${timeoutMs} }) } }`,
    });
  const on = sharedDevice(() => ({ app: app(500) }));
  const space = scratch();

  const BODY = '{"latitude":1,"current":{"time":"é","temperature_2m":-3.5}}';
  const OK = "HTTP/1.1 200 OK\r\n";
  const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;
  const whole = (body: string) => `${OK}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
  const sends =
    (...parts: (string | Buffer)[]) =>
    (socket: Socket) =>
      socket.end(Buffer.concat(parts.map((part) => Buffer.from(part))));
  const endless = (first: string, again: string) => async (socket: Socket) => {
    socket.write(first);
    for (let count = 0; count < 2000 && !socket.destroyed; count++) await delay(1, socket.write(again));
  };
  const weather = (how: typeof respond) => (
    (respond = how),
    on.device.call("weather", { latitude: 52.5, longitude: -13 })
  );

  it("gives the weather example its answer, however that is framed", async () => {
    await on.device.install(example("weather"));
    const ways = [
      sends(whole(BODY)),
      sends(CHUNKED, chunks(Buffer.from(BODY), 7)),
      sends("HTTP/1.0 200 OK\r\n\r\n", BODY),
      sends("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n", whole(BODY)),
      sends(whole(BODY.padEnd(2047))),
      sends(`${OK}\r\n`, BODY.padEnd(2047)),
      async (socket: Socket) => {
        for (const byte of Buffer.from(whole(BODY))) await delay(0, socket.write(Uint8Array.of(byte)));
      },
    ];
    for (const way of ways)
      assert.equal((await weather(way)).result?.content[0].text, '{"celsius":-3.5}', `${ways.indexOf(way)}`);
    assert.ok(asked.startsWith("GET /v1/forecast?latitude=52.5&longitude=-13&current=temperature_2m HTTP/1.1\r\n"));
  });

  it("turns every bad answer into a tool error, and keeps nothing of it", async () => {
    await on.device.install(example("weather"));
    let round = 0;
    const answers: [typeof respond, RegExp][] = [
      [sends(whole("x".repeat(100_000))), /over 2048 bytes/],
      [endless(`${OK}\r\n`, "x".repeat(500)), /over 2048 bytes/],
      [endless(CHUNKED, `100\r\n${"x".repeat(256)}\r\n`), /2048 bytes/],
      [endless(OK, `A: ${"b".repeat(200)}\r\n`), /failed/],
      [endless("", "HTTP/1.1 100 Continue\r\n\r\n"), /no answer within 500 ms/],
      [(socket) => socket.write(whole(BODY).slice(0, -5)), /no answer within 500 ms/],
      [sends(whole("[".repeat(1000) + "]".repeat(1000))), /nested/],
      [sends(whole(`[${"{},".repeat(680)}{}]`)), /cannot be read/],
      [(socket) => socket.end(whole(`{${Array.from({ length: 99 }, () => `"k${round++}":1`)}}`)), /no temperature/],
      [sends(whole("{no json")), /cannot be read/],
      [sends(whole("")), /cannot be read/],
      [sends("HTTP/1.1 204 No Content\r\n\r\n"), /cannot be read/],
      [sends(`${OK}\r\n`, Buffer.of(0x22, 0xff, 0x22)), /cannot be read/],
      [sends(whole(BODY).slice(0, -5)), /ended too soon/],
      [sends(CHUNKED, "zz\r\n"), /failed/],
      [sends(`${OK}Content-Length: -1\r\n\r\n`), /failed/],
      [sends("SSH-2.0-OpenSSH\r\n\r\n"), /failed/],
      [sends("HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n"), /status is 302/],
      [(socket) => socket.resetAndDestroy(), /ended too soon/],
    ];
    const heaps = [];
    for (const some of [answers, answers.filter(([, reason]) => !/500 ms/.test(reason.source))]) {
      for (const [way, reason] of some) assert.match(toolErrorOf(await weather(way)), reason);
      const { used, keys } = await on.device.sim.heap();
      heaps.push({ used, keys });
    }
    assert.ok(heaps[1].used <= heaps[0].used + 200 && heaps[1].keys === heaps[0].keys, JSON.stringify(heaps));
  });

  it("takes only a path, and one request at a time", async () => {
    const members = `tools: [tool({ name: "get", inputSchema: { type: "object", properties: { paths: {} } },
      run: async ({ paths }) => (await Promise.all(paths.map((path) => granted("forecast").text(path)))).join() })]`;
    await on.device.install(sourceOf("weather", "2.0.0", members));
    respond = sends(whole("fine"));
    const get = (...paths: string[]) => on.device.call("get", { paths });
    for (const path of ["", "a", "/a b", "/\r\nHost: a", "/é", "/\0", `/${"a".repeat(1024)}`])
      assert.match(toolErrorOf(await get(path)), /a path is/);
    assert.equal(await on.device.text("get", { paths: ["/a?b=c"] }), "fine");
    assert.match(toolErrorOf(await get("/a", "/b")), /one at a time/);
  });

  it("has its plugin blamed for a crash on its answer, though another has run since", async () => {
    const boot = async () => space.keep(await Device.start({ app: app(500), args: ["--flash", space.path("flash")] }));
    const device = await boot();
    respond = () => {};
    await device.install(versioned("busy", "1.0.0", 'start() { granted("timers").repeat(() => {}, 10); }'));
    await device.install(versioned("weather", "1.0.0", 'start() { granted("forecast").text("/").then(() => {}); }'));
    assert.equal(await device.sim.exited, 70);
    assert.deepEqual(await (await boot()).states(), ["busy 1.0.0 running", "weather 1.0.0 disabled"]);
  });
});
