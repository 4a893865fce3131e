// What is kept for one issuer and one resource. Nothing in it is ever looked up under another's name.
import { Digest } from "crypt";
import { bytesOf } from "../../../src/client/json";
import { encodeText, parseNames } from "../../../src/engine";
import { checkCharacters } from "../../../src/token";
import type { CredentialStore } from "./options";

export interface Credentials {
  /** Set if the client registered itself. */
  clientId?: string;
  clientSecret?: string;
  method?: string;
  accessToken?: string;
  refreshToken?: string;
  /** What has been asked for so far. */
  scope?: string;
}

const NAMES = Object.freeze(["clientId", "clientSecret", "method", "accessToken", "refreshToken", "scope"]);
/** A text is this, the owner's 64 digits, and JSON. A release that changes it has to go on reading this one. */
const FORMAT = "1 ";
const KEY_CHARS = 15;
const KEPT_ISSUERS = 2;

export function sha256(text: string): ArrayBuffer {
  const digest = new Digest("SHA256");
  digest.write(encodeText(text));
  return digest.close();
}

/** One text in a store. The key is short, so the text names its owner in full. */
export class Drawer {
  declare private readonly store: CredentialStore;
  declare private readonly owner: string;
  declare private readonly maxBytes: number;

  constructor(store: CredentialStore, issuer: string, resource: string, maxBytes: number) {
    const digest = new Uint8Array(sha256(`${issuer} ${resource}`));
    this.store = store;
    this.owner = digest.reduce((hex, byte) => hex + (0x100 + byte).toString(16).slice(1), "");
    this.maxBytes = maxBytes;
  }

  /** What is damaged, or in a later release's format, counts as missing. */
  async load(): Promise<Credentials> {
    const text = await this.store.load(this.owner.slice(0, KEY_CHARS));
    const head = FORMAT + this.owner;
    try {
      const credentials = (
        text?.startsWith(`${head}{`) ? parseNames(text.slice(head.length), NAMES) : {}
      ) as Credentials;
      // It goes into a header.
      if (credentials.accessToken) checkCharacters(credentials.accessToken, "the access token");
      return Object.values(credentials).every((value) => typeof value === "string") ? credentials : {};
    } catch {
      return {};
    }
  }

  async save(credentials: Credentials): Promise<void> {
    const text = JSON.stringify(credentials);
    if (bytesOf(text) > this.maxBytes)
      throw new Error(`the credentials are over ${this.maxBytes} bytes (maxHeaderBytes)`);
    await this.store.save(this.owner.slice(0, KEY_CHARS), FORMAT + this.owner + text);
  }
}

export class MemoryStore implements CredentialStore {
  declare private kept: (readonly [key: string, text: string])[] | undefined;

  load(key: string): string | undefined {
    return this.kept?.find(([own]) => own === key)?.[1];
  }

  save(key: string, text: string): void {
    const others = this.kept?.filter(([own]) => own !== key) ?? [];
    this.kept = [...others, [key, text] as const].slice(-KEPT_ISSUERS);
  }
}
