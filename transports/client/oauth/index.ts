// mcp-xs/client-oauth: OAuth 2.1 for the HTTP transport.
import { Share } from "../../../src/client/budget";
import { BAD_REPLY, ClientError } from "../../../src/client/errors";
import { bytesOf } from "../../../src/client/json";
import { describe, OWN_CODES } from "../../../src/errors";
import { handled } from "../../../src/request";
import { isLoopback } from "../../loopback";
import type { Agent } from "../http/agent";
import type { Attempts, Auth, Authorizer } from "../http/index";
import { parseUrl, pathOf, type Url } from "../http/url";
import { Drawer, MemoryStore } from "./credentials";
import { findProvider, findResource } from "./discovery";
import { askUser, refresh } from "./grant";
import type { CredentialStore, OAuthOptions } from "./options";
import type { Flow } from "./requests";
import { parseChallenge, scopesIn } from "./text";

export type { CredentialStore, OAuthClient, OAuthOptions } from "./options";

/** For one request: a kept token, a refreshed one, a new one, and one with more scopes. */
const MAX_ATTEMPTS = 4;
/** What a renewal takes beyond its documents: suspended functions, promises and a connection. */
const RENEWAL_BYTES = 12_288;

class OAuth implements Authorizer {
  declare token: string | undefined;
  declare changes: number;
  declare private readonly options: OAuthOptions;
  declare private readonly agent: Agent;
  declare private readonly server: Url;
  declare private readonly store: CredentialStore;
  declare private readonly share: Share;
  declare private renewing: Promise<void> | undefined;

  constructor(options: OAuthOptions, agent: Agent, server: Url) {
    if (!server.secure && !isLoopback(server.host))
      throw new Error("OAuth needs an https:// server, or one on loopback.");
    this.options = options;
    this.agent = agent;
    this.server = server;
    this.store = options.store ?? new MemoryStore();
    this.share = new Share(agent.receiver);
    this.changes = 0;
  }

  async renew(status: number, challenge: string, refused: string | undefined, attempts: Attempts): Promise<void> {
    attempts.count = (attempts.count ?? 0) + 1;
    if (attempts.count > MAX_ATTEMPTS) throw failure(status, "the server refuses every token");
    // Requests that are refused together share one renewal, so the user is asked once.
    if (refused === this.token) this.renewing ??= handled(this.run(status, challenge, attempts));
    await this.renewing;
  }

  private async run(status: number, challenge: string, attempts: Attempts): Promise<void> {
    const { agent, server } = this;
    const call = agent.receiver.begin(agent.receiver.limits.callMs);
    call.count((call.keptBytes = RENEWAL_BYTES));
    try {
      this.token = await this.obtain({ agent, call, server }, status, challenge, attempts);
      this.changes++;
      // It is in the store too.
      this.share.count(this.token.length * 2);
    } catch (thrown) {
      // A failure on the way says nothing of the credentials, so it keeps its own code.
      throw thrown instanceof ClientError && thrown.code !== BAD_REPLY ? thrown : failure(status, describe(thrown));
    } finally {
      call.end();
      this.renewing = undefined;
    }
  }

  /** It begins with discovery each time, since the server may have moved to another issuer. */
  private async obtain(flow: Flow, status: number, header: string, attempts: Attempts): Promise<string> {
    const { options } = this;
    // Leaves the callers' frames behind, for the stack's sake.
    await undefined;
    const challenge = parseChallenge(header);
    const target = await findResource(flow, challenge.get("resource_metadata"), (one) => options.preregistered?.(one));
    const drawer = new Drawer(this.store, target.issuer, target.resource, flow.agent.receiver.limits.maxHeaderBytes);
    const credentials = await flow.call.until(() => drawer.load());
    const { accessToken } = credentials;
    for (const text of Object.values(credentials)) flow.call.keptBytes += bytesOf(`${text}`);
    // After a reboot, or after a return to this issuer.
    if (accessToken && accessToken !== this.token && attempts.count === 1) return accessToken;

    const had = scopesIn(credentials.scope);
    const scopes = scopesIn(credentials.scope, challenge.get("scope") || target.scope, options.scope);
    if (status === 401 ? attempts.asked : accessToken && scopes.length === had.length) {
      throw new Error("the server refuses a token that has all the scopes it asks for");
    }
    const grant = { flow, options, target, drawer, credentials, provider: await findProvider(flow, target.issuer) };
    const mayRefresh = status === 401 && !attempts.refreshed;
    attempts.refreshed = true;
    if (!mayRefresh || !(await refresh(grant))) {
      attempts.asked = true;
      await askUser(grant, scopes);
    }
    return credentials.accessToken!;
  }
}

function failure(status: number, reason: string): ClientError {
  return new ClientError(OWN_CODES + status, `Authorization failed: ${reason}`, status);
}

/**
 * Gets and renews the tokens for a server that asks for OAuth. Nothing happens until the server refuses a request.
 *
 * @example http({ url, tls: tls(), auth: oauth({ redirectUri: "http://localhost/done", authorize: showAndWait }) });
 */
export function oauth(options: OAuthOptions): Auth {
  const document = options.clientMetadataUrl === undefined ? undefined : parseUrl(options.clientMetadataUrl);
  if (document && (!document.secure || pathOf(document) === "/")) {
    throw new Error("clientMetadataUrl must be an https:// URL with a path.");
  }
  return (agent, server) => new OAuth(options, agent, server);
}
