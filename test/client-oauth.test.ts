// OAuth on XS: what the conformance suite's scenarios leave out.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { modern, sendJson, serveHttp, startClient, type Driver } from "./support/client";
import { stopping } from "./support/mqtt";

describe("the client's OAuth", () => {
  const started = stopping();
  let client: Driver;
  before(() => (client = startClient()));
  after(() => client.stop());

  /** A server and its issuer. `world` is what a test changes. */
  async function setUp(changes = {}) {
    const world: any = { valid: "", refresh: "", metadata: {}, redirect: {}, grants: [], ...changes };
    let challenge: string | null;
    const issuer = await started(
      serveHttp(({ url }, response, body) => {
        const { origin } = issuer;
        if (url === "/register") return sendJson(response, { client_id: "me" }, 201);
        if (url !== "/token") {
          const endpoints = { authorization_endpoint: `${origin}/ask?a=1`, token_endpoint: `${origin}/token` };
          const rest = { registration_endpoint: `${origin}/register`, code_challenge_methods_supported: ["S256"] };
          return sendJson(response, { issuer: origin, ...endpoints, ...rest, ...world.metadata });
        }
        if (world.location) return response.writeHead(307, { location: world.location }).end();
        const form = Object.fromEntries(new URLSearchParams(body));
        const proof = createHash("sha256")
          .update(form.code_verifier ?? "")
          .digest("base64url");
        const count = world.grants.push(form.grant_type);
        const good = form.code ? proof === challenge && form.code === "c&d" : form.refresh_token === world.refresh;
        if (!good || form.resource !== server.url) return sendJson(response, { error: "invalid_grant" }, 400);
        [world.valid, world.refresh] = [world.token ?? `access${count}`, `refresh${count}`];
        sendJson(response, { access_token: world.valid, refresh_token: world.refresh, token_type: "Bearer" });
      }),
    );
    const answer = modern(({ headers }, _, { params: { uri } }) => {
      return { content: [], contents: [{ uri, text: headers.authorization }], ttlMs: 60_000, cacheScope: uri };
    });
    const server = await started(
      serveHttp((request, response, body) => {
        const metadata = { resource: server.url, authorization_servers: [world.issuer ?? issuer.origin] };
        if (request.method === "GET") return sendJson(response, metadata);
        if (!world.never && request.headers.authorization === `Bearer ${world.valid}`)
          return answer(request, response, body);
        response.writeHead(401, { "www-authenticate": 'Bearer scope="a&b=c"' }).end();
      }),
    );
    client.answer = (address) => {
      const query = new URL(address).searchParams;
      challenge = query.get("code_challenge");
      assert.deepEqual([query.get("a"), query.get("scope")], ["1", "a&b=c"]);
      const redirect = new URLSearchParams({ code: "c&d", state: query.get("state"), ...world.redirect });
      return new Promise((resolve) => setTimeout(resolve, world.userMs ?? 0, `http://localhost/done?${redirect}`));
    };
    await client.use({ url: server.url, auth: {} });
    return { world, issuer, server };
  }

  it("asks the user once, refreshes, keeps its tokens across a restart, and asks again when it must", async () => {
    const { world, issuer, server } = await setUp({ userMs: 500 });
    await Promise.all([1, 2, 3].map(() => client.text("any", {}, { timeoutMs: 400 })));
    Object.assign(world, { valid: "", userMs: 0 });
    await Promise.all([1, 2, 3].map(() => client.text("any")));
    await client.use({ url: server.url, auth: {} });
    await client.text("any");
    assert.deepEqual(world.grants.splice(0), ["authorization_code", "refresh_token"]);
    world.valid = world.refresh = "";
    await client.text("any");
    assert.deepEqual(world.grants, ["refresh_token", "authorization_code"]);
    assert.equal(issuer.requests.filter(({ path }) => path === "/register").length, 1);
    assert.ok(issuer.requests.every(({ headers }) => !headers.authorization));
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
