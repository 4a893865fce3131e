export interface OAuthClient {
  readonly clientId: string;
  readonly clientSecret?: string;
}

/** Keeps texts across a reboot. They hold secrets. A key is at most 15 letters and digits, as an ESP32 wants. */
export interface CredentialStore {
  load(key: string): string | undefined | Promise<string | undefined>;
  save(key: string, text: string): unknown;
}

export interface OAuthOptions {
  /** Where the authorization server sends the browser. Nothing need listen there if the user copies the address. */
  readonly redirectUri: string;
  /**
   * Shows the user this URL, and returns the URL to which the browser was then sent, or its query. The bare code will
   * do unless the authorization server promises `iss`.
   */
  authorize(url: string): string | Promise<string>;
  /** What the consent page calls a client that registers itself. The default is "mcp-xs". */
  readonly clientName?: string;
  /** The client that was registered beforehand with this issuer, if there is one. Give a secret to its own only. */
  preregistered?(issuer: string): OAuthClient | undefined;
  /** The https URL of the app's client ID metadata document. */
  readonly clientMetadataUrl?: string;
  /** Scopes to ask for beside the server's, with spaces between. */
  readonly scope?: string;
  /** Without it, the credentials of the last two issuers are kept in memory. */
  readonly store?: CredentialStore;
}
