// The dealings with one authorization server: registration, the authorization code with PKCE, and refresh.
import { encode } from "../../../src/client/exchange";
import { textIn } from "../../../src/client/json";
import { encodeBase64, encodeText, randomBytes } from "../../../src/engine";
import { quote } from "../../../src/errors";
import { checkCharacters } from "../../../src/token";
import { sha256, type Credentials, type Drawer } from "./credentials";
import { BASIC, POST, type Provider, type Resource } from "./discovery";
import type { OAuthClient, OAuthOptions } from "./options";
import { failureFor, fetchJson, type Answer, type Flow } from "./requests";
import { base64Url, decodeForm, encodeForm, encodePart, scopesIn, type Form } from "./text";

const MAX_REDIRECT_CHARS = 2048;

export interface Grant {
  readonly flow: Flow;
  readonly options: OAuthOptions;
  readonly target: Resource;
  readonly provider: Provider;
  readonly drawer: Drawer;
  readonly credentials: Credentials;
}

interface Identity extends OAuthClient {
  readonly method?: string;
}

/** Who the client is to this issuer, in the order that MCP prefers. Undefined if it has yet to register. */
function identityOf({ options, target, provider, credentials }: Grant): Identity | undefined {
  const given = options.preregistered?.(target.issuer);
  if (given) return { ...given, method: provider.secretMethod };
  if (credentials.clientId) return credentials as Identity;
  const { clientMetadataUrl } = options;
  return clientMetadataUrl && provider.takesMetadataDocuments ? { clientId: clientMetadataUrl } : undefined;
}

/** Some issuers repeat the token or code that they refuse, so their words are left out if they hold one of `secrets`. */
function refusal(what: string, { status, json }: Answer, secrets: readonly (string | undefined)[] = []): Error {
  const isSafe = (text: string): boolean => !secrets.some((secret) => secret && text.includes(secret.slice(0, 12)));
  const reason = [textIn(json, "error"), textIn(json, "error_description")]
    .filter((text) => text && isSafe(text))
    .join(": ");
  return failureFor(status, `${what} was refused with status ${status}${reason && ` and ${quote(reason)}`}`);
}

async function register(grant: Grant): Promise<Identity> {
  const { flow, options, provider, credentials, target } = grant;
  if (!provider.registrationEndpoint) {
    throw new Error(`${quote(target.issuer)} lets no client register itself. Give \`preregistered\`.`);
  }
  const { redirectUri, clientName = "mcp-xs" } = options;
  const method = provider.takesPublicClients ? "none" : provider.secretMethod;
  const metadata = {
    client_name: clientName,
    redirect_uris: [redirectUri],
    application_type: redirectUri.startsWith("https:") ? "web" : "native",
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: method,
  };
  const body = encode(metadata, flow.agent.receiver.limits.pieceChars);
  const answer = await fetchJson(flow, provider.registrationEndpoint, "Content-Type: application/json\r\n", body);
  const clientId = textIn(answer.json, "client_id");
  if (answer.status >= 300 || !clientId) throw refusal("the registration", answer);
  credentials.clientId = clientId;
  credentials.clientSecret = textIn(answer.json, "client_secret");
  credentials.method = textIn(answer.json, "token_endpoint_auth_method") ?? method;
  await grant.drawer.save(credentials);
  return credentials as Identity;
}

/** Asks for tokens and keeps them. Gives the error if the issuer refuses the grant or the client. */
async function redeem(grant: Grant, identity: Identity, form: Form, scope?: string): Promise<Error | undefined> {
  const { flow, provider, target, credentials } = grant;
  const { clientId, clientSecret, method = BASIC } = identity;
  let headers = "Content-Type: application/x-www-form-urlencoded\r\n";
  let own: Form = { client_id: clientId, client_secret: method === POST ? clientSecret : undefined };
  if (clientSecret && method === BASIC) {
    const pair = `${encodePart(clientId)}:${encodePart(clientSecret)}`;
    headers += `Authorization: Basic ${encodeBase64(new Uint8Array(encodeText(pair)))}\r\n`;
    own = {};
  }
  const body = encodeText(encodeForm({ ...form, ...own, resource: target.resource }));
  const answer = await fetchJson(flow, provider.tokenEndpoint, headers, body);
  const token = answer.status === 200 ? textIn(answer.json, "access_token") : undefined;
  if (!token) {
    const error = refusal("the request for a token", answer, [clientSecret, form.code, form.refresh_token]);
    if (answer.status !== 400 && answer.status !== 401) throw error;
    const unknown = textIn(answer.json, "error") === "invalid_client";
    if (unknown) credentials.clientId = credentials.clientSecret = undefined;
    // A code that was mistyped says nothing of the tokens in hand.
    if (!unknown && form.code !== undefined) return error;
    credentials.accessToken = credentials.refreshToken = undefined;
    await grant.drawer.save(credentials);
    return error;
  }
  checkCharacters(token, "the access token");
  if ((textIn(answer.json, "token_type") ?? "bearer").toLowerCase() !== "bearer") {
    throw new Error("the token is no bearer token");
  }
  credentials.accessToken = token;
  credentials.scope = scope ?? credentials.scope;
  credentials.refreshToken = textIn(answer.json, "refresh_token") ?? form.refresh_token;
  await grant.drawer.save(credentials);
}

/** False if there is no refresh token that still works. */
export async function refresh(grant: Grant): Promise<boolean> {
  const identity = identityOf(grant);
  const { refreshToken } = grant.credentials;
  if (!identity || !refreshToken) return false;
  return !(await redeem(grant, identity, { grant_type: "refresh_token", refresh_token: refreshToken }));
}

/** Has the user grant these scopes. */
export async function askUser(grant: Grant, scopes: readonly string[]): Promise<void> {
  const { flow, options, provider, target } = grant;
  const identity = identityOf(grant) ?? (await register(grant));
  const verifier = base64Url(randomBytes(32));
  const state = base64Url(randomBytes(16));
  // On its own, offline_access would take the place of the issuer's default scopes.
  const offline = scopes.length > 0 && provider.hasOfflineAccess ? "offline_access" : undefined;
  const query = encodeForm({
    response_type: "code",
    client_id: identity.clientId,
    redirect_uri: options.redirectUri,
    scope: scopesIn(scopes.join(" "), offline).join(" ") || undefined,
    state,
    code_challenge: base64Url(sha256(verifier)),
    code_challenge_method: "S256",
    resource: target.resource,
  });
  const address = provider.authorizationEndpoint;
  const url = address + (address.includes("?") ? "&" : "?") + query;
  flow.call.relax();
  const redirect = await flow.agent.receiver.waitForUser(() => options.authorize(url));
  const code = codeIn(redirect, state, grant);
  const form = { grant_type: "authorization_code", code, redirect_uri: options.redirectUri, code_verifier: verifier };
  const error = await redeem(grant, identity, form, scopes.join(" "));
  if (error) throw error;
}

/** Throws unless the redirect answers this very request, from this very issuer (RFC 9207). */
function codeIn(redirect: unknown, state: string, { provider, target }: Grant): string {
  if (typeof redirect !== "string" || redirect.length > MAX_REDIRECT_CHARS) {
    throw new Error(`\`authorize\` must return a text of at most ${MAX_REDIRECT_CHARS} characters`);
  }
  const text = redirect.trim();
  const isBare = !["?", "&", "code=", "error="].some((mark) => text.includes(mark));
  const form = isBare ? new Map([["code", text]]) : decodeForm(text.slice(text.indexOf("?") + 1).split("#", 1)[0]);
  const issuer = form.get("iss");
  if (issuer === undefined ? provider.sendsIssuer : issuer !== target.issuer) {
    throw new Error(`the redirect does not name ${quote(target.issuer)} as its issuer`);
  }
  if (!isBare && form.get("state") !== state) throw new Error("the redirect answers another request");
  if (form.has("error")) throw new Error(`the issuer answered ${quote(form.get("error")!)}`);
  const code = form.get("code");
  if (!code) throw new Error("the redirect has no code");
  return code;
}
