// OAuth on XS: what the conformance suite's scenarios leave out.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { sendJson, serveHttp, startClient, type Driver } from "./support/client";
import { stopping } from "./support/mqtt";
import { serveOAuth } from "./support/oauth";

describe("the client's OAuth", () => {
  const started = stopping();
  let client: Driver;
  before(() => (client = startClient()));
  after(() => client.stop());

  async function setUp(changes = {}) {
    const { world, issuer, server } = await started(serveOAuth({ codePrefix: "c&d", ...changes }));
    client.answer = (address) => {
      const query = new URL(address).searchParams;
      assert.deepEqual([query.get("a"), query.get("scope")!.split(" ")[0]], ["1", "a&b=c"]);
      const code = `c&d${query.get("code_challenge")}`;
      const redirect = new URLSearchParams({ code, state: query.get("state"), ...world.redirect });
      return new Promise((resolve) => setTimeout(resolve, world.userMs ?? 0, `http://localhost/done?${redirect}`));
    };
    await client.use({ url: server.url, auth: {} });
    return { world, issuer, server };
  }

  it("asks the user once, refreshes, keeps its tokens across a restart, and asks again when it must", async () => {
    const { world, issuer, server } = await setUp({ userMs: 1600 });
    // A third call may find no room, if it comes once the renewal has begun.
    await Promise.all([1, 2].map(() => client.text("any", {}, { timeoutMs: 1500 })));
    Object.assign(world, { valid: "", userMs: 0 });
    await Promise.all([1, 2].map(() => client.text("any")));
    await client.use({ url: server.url, auth: {} });
    await client.text("any");
    assert.deepEqual(world.grants.splice(0), ["authorization_code", "refresh_token"]);
    world.valid = world.refresh = "";
    await client.text("any");
    assert.deepEqual(world.grants, ["refresh_token", "authorization_code"]);
    assert.equal(issuer.requests.filter(({ path }) => path === "/register").length, 1);
    assert.ok(issuer.requests.every(({ headers }) => !headers.authorization));
  });

  it("keeps its tokens when a code for more scopes is mistyped, and puts no code or token in an error", async () => {
    const { world } = await setUp();
    await client.text("any");
    world.redirect = { code: "mistyped" };
    for (let tries = 0; tries < 2; tries++)
      await assert.rejects(client.text("admin"), { code: 1403, message: /"invalid_grant"$/ });
    world.valid = "";
    await client.text("any");
    assert.deepEqual(world.grants.slice(1), ["authorization_code", "authorization_code", "refresh_token"]);
    Object.assign(world, { valid: "", refresh: "", refusal: 500 });
    await assert.rejects(client.text("any"), { code: 1521, message: /status 500 and "invalid_grant"$/ });
  });

  it("opens credentials of format 1, and takes a later format or a damaged text for none", async () => {
    const texts = {
      '1 OWNER{"clientId":"me","accessToken":"old","refreshToken":"kept","scope":"a&b=c"}': "refresh_token",
      '2 OWNER{"clientId":"me","refreshToken":"kept"}': "authorization_code",
      '1 OWNER{"clientId":"me","refreshToken":"kept","scope":1}': "authorization_code",
      '1 OWNER{"clientId":"me","refreshToken":"kept","accessToken":"a\\r\\nX: 1"}': "authorization_code",
      '1 OWNER{"clientId":"me","refr': "authorization_code",
    };
    for (const [text, grant] of Object.entries(texts)) {
      const { world, issuer, server } = await setUp({ refresh: "kept" });
      const owner = createHash("sha256").update(`${issuer.origin} ${server.url}`).digest("hex");
      await client.send("store", owner.slice(0, 15), text.replace("OWNER", owner));
      await client.text("any");
      assert.deepEqual(world.grants, [grant], text);
    }
  });

  it("takes metadata as long and as wide as a large issuer's, and the longest tokens", async () => {
    const algorithms = Array.from({ length: 12 }, (_, at) => `ALGORITHM-${at}`);
    const metadata = Object.fromEntries(
      Array.from({ length: 26 }, (_, at) => [`signing_alg_values_supported_${at}`, algorithms]),
    );
    const { world } = await setUp({ metadata, token: "t".repeat(3000) });
    await client.text("any");
    world.valid = "";
    world.token = "u".repeat(3000);
    await client.text("any");
    assert.deepEqual(world.grants, ["authorization_code", "refresh_token"]);
  });

  it("keeps a private result from other credentials", async () => {
    const { world } = await setUp();
    const read = async (uri: string) => (await client.send("readResource", uri)).contents[0].text;
    const readAll = async () => [await read("public"), await read("private"), await read("unsaid")];
    await readAll();
    world.valid = "";
    assert.deepEqual(await readAll(), ["Bearer access1", "Bearer access1", "Bearer access1"]);
    await client.text("any");
    assert.deepEqual(await readAll(), ["Bearer access1", "Bearer access2", "Bearer access2"]);
  });

  it("gives up on what is unsafe, or never works", async () => {
    const other = await started(serveHttp((_, response) => sendJson(response, {})));
    // No request is made to it: its scheme is refused first.
    const insecure = "http://issuer.invalid";
    const cases: [object, RegExp][] = [
      [{ issuer: insecure }, /must be https/],
      [{ metadata: { token_endpoint: insecure } }, /must be https/],
      [{ metadata: { authorization_endpoint: "javascript:alert(1)" } }, /A URL must look like/],
      [{ metadata: { code_challenge_methods_supported: ["plain"] } }, /PKCE/],
      [{ metadata: { padding: "x".repeat(9000) } }, /maxBodyBytes/],
      [{ metadata: { scopes_supported: JSON.parse("[".repeat(99) + "]".repeat(99)) } }, /maxDepth/],
      [{ redirect: { state: "forged" } }, /another request/],
      [{ redirect: { error: "access_denied" } }, /access_denied/],
      [{ location: other.url }, /status 307/],
      [{ token: "a\r\nX: 1" }, /access token must/],
      [{ token: "x".repeat(7000) }, /credentials are over|maxHeldBytes/],
      [{ metadata: { token_endpoint: `https://a.invalid/${"x".repeat(600)}` } }, /over 512/],
      [{ never: true }, /refuses a token/],
    ];
    for (const [changes, message] of cases) {
      await setUp(changes);
      await assert.rejects(client.text("any"), { code: 1401, message });
    }
    assert.deepEqual(other.requests, []);
    await assert.rejects(client.use({ url: insecure, auth: {} }), /needs an https/);
  });
});
