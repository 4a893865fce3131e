// Finds a server's authorization server (RFC 9728), and that one's endpoints (RFC 8414 and OpenID Connect).
import { textIn, textsIn, type JsonMap } from "../../../src/client/json";
import { quote } from "../../../src/errors";
import { parseUrl, pathOf, type Url } from "../http/url";
import { endpoint, failureFor, fetchJson, MAX_URL_CHARS, type Flow } from "./requests";
import { scopesIn } from "./text";

export interface Resource {
  /** What the `resource` parameter says. */
  readonly resource: string;
  readonly issuer: string;
  readonly scope: string | undefined;
}

export interface Provider {
  readonly authorizationEndpoint: string;
  readonly tokenEndpoint: string;
  readonly registrationEndpoint: string | undefined;
  /** How a client with a secret shows it, and whether one without is welcome. */
  readonly secretMethod: string | undefined;
  readonly takesPublicClients: boolean;
  readonly takesMetadataDocuments: boolean;
  readonly sendsIssuer: boolean;
  readonly hasOfflineAccess: boolean;
}

export const BASIC = "client_secret_basic";
export const POST = "client_secret_post";

/** The first of these documents that exists. */
async function firstOf(flow: Flow, what: string, addresses: string[]): Promise<JsonMap> {
  let worst = 0;
  for (const address of new Set(addresses)) {
    const { status, json } = await fetchJson(flow, address);
    if (status === 200 && json) return json;
    worst = Math.max(worst, status);
  }
  throw failureFor(worst, `there is no metadata of the ${what} at ${quote(addresses[0])}`);
}

function trimmedPath(url: Url): string {
  const path = pathOf(url);
  return path.endsWith("/") ? path.slice(0, -1) : path;
}

/** `prefers` picks among several authorization servers. */
export async function findResource(
  flow: Flow,
  stated: string | undefined,
  prefers: (issuer: string) => unknown,
): Promise<Resource> {
  const { server } = flow;
  const root = `${server.origin}/.well-known/oauth-protected-resource`;
  const json = await firstOf(flow, "protected resource", stated ? [stated] : [root + trimmedPath(server), root]);
  const resource = textIn(json, "resource") ?? "";
  const named = resource.length <= MAX_URL_CHARS ? parseUrl(resource) : undefined;
  // Or else a server could have a token made for another, and use it there.
  if (named?.origin !== server.origin || !`${trimmedPath(server)}/`.startsWith(`${trimmedPath(named)}/`)) {
    throw new Error(`the metadata is that of ${quote(resource)}, which is another resource`);
  }
  const issuers = textsIn(json, "authorization_servers") ?? [];
  const issuer = issuers.find((one) => prefers(one)) ?? issuers[0];
  if (issuer === undefined) throw new Error("the server names no authorization server");
  endpoint(issuer, server);
  return { resource, issuer, scope: scopesIn(textsIn(json, "scopes_supported")?.join(" ")).join(" ") || undefined };
}

export async function findProvider(flow: Flow, issuer: string): Promise<Provider> {
  const url = endpoint(issuer, flow.server);
  const path = trimmedPath(url);
  const json = await firstOf(flow, "authorization server", [
    `${url.origin}/.well-known/oauth-authorization-server${path}`,
    `${url.origin}/.well-known/openid-configuration${path}`,
    `${url.origin}${path}/.well-known/openid-configuration`,
  ]);
  if (textIn(json, "issuer") !== issuer) throw new Error(`the metadata of ${quote(issuer)} names another issuer`);
  if (!textsIn(json, "code_challenge_methods_supported")?.includes("S256")) {
    throw new Error(`${quote(issuer)} does not offer PKCE with S256`);
  }
  const checked = (name: string): string => {
    const address = textIn(json, name);
    if (address === undefined) throw new Error(`${quote(issuer)} has no ${name}`);
    const { origin, target } = endpoint(address, flow.server);
    return origin + target;
  };
  const methods = textsIn(json, "token_endpoint_auth_methods_supported") ?? [BASIC];
  return {
    authorizationEndpoint: checked("authorization_endpoint"),
    tokenEndpoint: checked("token_endpoint"),
    registrationEndpoint: textIn(json, "registration_endpoint") && checked("registration_endpoint"),
    secretMethod: [BASIC, POST].find((method) => methods.includes(method)),
    takesPublicClients: methods.includes("none"),
    takesMetadataDocuments: json.get("client_id_metadata_document_supported") === true,
    sendsIssuer: json.get("authorization_response_iss_parameter_supported") === true,
    hasOfflineAccess: textsIn(json, "scopes_supported")?.includes("offline_access") === true,
  };
}
