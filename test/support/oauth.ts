// A server that wants OAuth, and its issuer. The code that the issuer takes ends with the PKCE challenge.
import { createHash } from "node:crypto";
import { modern, sendJson, serveHttp } from "./client";

/** `world` is what a test changes. */
export async function serveOAuth(changes = {}, port = 0) {
  const world: any = { valid: "", refresh: "", metadata: {}, redirect: {}, grants: [], scope: "a&b=c", ...changes };
  const issuer = await serveHttp(({ url }, response, body) => {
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
    const good = form.code ? form.code === (world.codePrefix ?? "") + proof : form.refresh_token === world.refresh;
    if (!good || form.resource !== server.url) {
      const error_description = `Invalid: ${form.code ?? form.refresh_token}`;
      return sendJson(response, { error: "invalid_grant", error_description }, world.refusal ?? 400);
    }
    [world.valid, world.refresh] = [world.token ?? `access${count}`, `refresh${count}`];
    sendJson(response, { access_token: world.valid, refresh_token: world.refresh, token_type: "Bearer" });
  });
  const answer = modern(({ headers }, _, { params: { uri } }) => {
    return { content: [], contents: [{ uri, text: headers.authorization }], ttlMs: 60_000, cacheScope: uri };
  });
  const server = await serveHttp(
    (request, response, body) => {
      const metadata = { resource: server.url, authorization_servers: [world.issuer ?? issuer.origin] };
      if (request.method === "GET") return sendJson(response, metadata);
      if (world.never || request.headers.authorization !== `Bearer ${world.valid}`)
        return response.writeHead(401, { "www-authenticate": `Bearer scope="${world.scope}"` }).end();
      if (body.params.name !== "admin") return answer(request, response, body);
      response.writeHead(403, { "www-authenticate": 'Bearer error="insufficient_scope", scope="admin"' }).end();
    },
    undefined,
    port,
  );
  return { world, issuer, server, stop: () => Promise.all([issuer.stop(), server.stop()]) };
}
