import { activeAtCrash, codeFormat, PluginCode } from "mcp-xs/plugin-native";
import { encodeText } from "../../src/engine";
import { busy, describe, invalidParams, quote, RpcError } from "../../src/errors";
import type { Server, Service } from "../../src/server";
import { report } from "../report";
import { NO_SUCH_UPLOAD, OUTDATED, TAMPERED, UNTRUSTED, WRONG_FORMAT } from "./codes";
import type { Guest } from "./guest";
import { PluginHost } from "./host";
import { isOlder, MAX_HEAD_BYTES, parseManifest, type Manifest } from "./package";
import { isSignedBy } from "./signature";
import { Store, type Place, type Row } from "./store";

interface Upload {
  readonly manifest: Manifest;
  readonly place: Place;
  received: number;
}

const MAX_REASON_CHARS = 160;

export function originOf(name: string): string {
  return `flash ${name}`;
}

/** The plugins that were pushed. It checks each one's signature, keeps it in flash, and loads it at every boot. */
export class Library implements Service {
  declare readonly store: Store;
  /** By name, why a stored plugin did not load. */
  declare failures: Map<string, string> | undefined;
  declare private readonly host: PluginHost;
  declare private upload: Upload | undefined;
  /** Set while a plugin from flash loads, which no other change may cross. */
  declare private loading: boolean;

  constructor(server: Server) {
    this.host = server.service(PluginHost);
    this.store = new Store();
    this.loading = false;
  }

  /** Loads the stored plugins, except one that was active when the machine crashed. It never rejects. */
  async boot(): Promise<void> {
    this.loading = true;
    try {
      const crashed = activeAtCrash();
      for (const row of this.store.index().rows.filter(({ state }) => state === "enabled")) {
        if (row.id === crashed) this.disable(row);
        else await this.load(row).catch((thrown) => this.noteFailure(row, thrown));
      }
    } catch (thrown) {
      report(`no more plugins are loaded: ${describe(thrown)}`);
    }
    this.loading = false;
  }

  /** Checks a package's two lines, and makes room for its code. It ends any other upload. */
  begin(head: string): Manifest {
    this.requireIdle();
    const manifest = this.verify(head);
    const { name, version, codeBytes } = manifest;
    const last = this.store.index().rows.find((row) => row.name === name);
    if (last && isOlder(manifest, last)) {
      const newer = last.version === version ? "a later build of it" : `version ${last.version}`;
      throw new RpcError(OUTDATED, `it is version ${version}, and the device has had ${newer}`);
    }
    this.host.requireRoom(codeBytes, this.host.retiringBytes);
    this.upload = undefined;
    const bytes = encodeText(head);
    const place = this.store.allocate(name, bytes.byteLength, codeBytes);
    this.store.write(place, bytes, 0);
    this.upload = { manifest, place, received: 0 };
    return manifest;
  }

  /** Takes the next piece of the code, and returns how much there is. One that comes again is passed over. */
  write(codeDigest: string, offset: number, bytes: Uint8Array): number {
    const upload = this.uploadOf(codeDigest);
    const { place, received } = upload;
    if (offset + bytes.length <= received) return received;
    if (offset !== received) throw invalidParams(`the next piece is at offset ${received}`);
    if (offset + bytes.length > place.codeBytes) throw tampered("it is longer than its manifest says");
    this.store.write(place, bytes, place.headBytes + offset);
    return (upload.received += bytes.length);
  }

  nameOf(codeDigest: string): string {
    return this.uploadOf(codeDigest).manifest.name;
  }

  /** Loads and starts what was uploaded, and only then records it. */
  async commit(codeDigest: string): Promise<Guest> {
    this.requireIdle();
    const { manifest, place, received } = this.uploadOf(codeDigest);
    if (received < place.codeBytes) throw invalidParams(`only ${received} of ${place.codeBytes} bytes have come`);
    this.upload = undefined;
    const { name, version, built } = manifest;
    const row: Row = { name, version, built, state: "enabled", id: this.store.index().sequence + 1, ...place };
    this.loading = true;
    try {
      const guest = await this.load(row, () => this.store.record(row));
      this.failures?.delete(name);
      return guest;
    } finally {
      this.loading = false;
    }
  }

  remove(name: string): void {
    this.requireIdle();
    const row = this.store.index().rows.find((one) => one.name === name && one.state !== "removed");
    if (row === undefined) throw invalidParams(`no plugin ${quote(name)} is stored`);
    this.store.record({ ...row, state: "removed" });
    this.failures?.delete(name);
    this.host.remove(originOf(name));
  }

  close(): void {
    this.store.close();
  }

  private requireIdle(): void {
    if (this.loading) throw busy("a plugin is loading");
  }

  private uploadOf(codeDigest: string): Upload {
    if (this.upload?.manifest.codeDigest === codeDigest) return this.upload;
    throw new RpcError(NO_SUCH_UPLOAD, "its upload has ended, because of another or a restart. Push it again.");
  }

  /** Nothing of the manifest is read before its signature has been checked. */
  private verify(head: string): Manifest {
    const [line, signature = "", end] = head.length > MAX_HEAD_BYTES ? [""] : head.split("\n", 4);
    const isSigned = head === `${line}\n${signature}\n${end}` && end === "";
    if (!isSigned || !this.host.settings.publishers.some((key) => isSignedBy(key, line, signature)))
      throw new RpcError(UNTRUSTED, "it is not signed by a publisher that this device trusts");
    try {
      const manifest = parseManifest(line);
      if (manifest.codeFormat === codeFormat()) return manifest;
      throw new Error(
        `it is compiled as ${manifest.codeFormat}, and this firmware runs ${codeFormat()}. Push it anew.`,
      );
    } catch (thrown) {
      throw new RpcError(WRONG_FORMAT, describe(thrown));
    }
  }

  /** It is checked again each time, since flash can decay and new firmware can trust other publishers. */
  private async load(row: Row, commit?: () => void): Promise<Guest> {
    const { store } = this;
    const { name, version, built, codeBytes, codeDigest } = this.verify(store.head(row));
    const isSame = name === row.name && version === row.version && built === row.built && codeBytes === row.codeBytes;
    if (!isSame || store.readCode(row, () => {}) !== codeDigest) throw tampered("its code is not what was signed");
    const read = (): PluginCode => {
      const code = new PluginCode(codeBytes);
      store.readCode(row, (piece, offset) => code.write(piece, offset));
      return code;
    };
    return this.host.install({ origin: originOf(name), id: row.id, name, version }, codeBytes, read, commit);
  }

  private disable(row: Row): void {
    this.store.record({ ...row, state: "disabled" });
    report(`plugin ${row.name} is disabled, because it was active when the device crashed`);
  }

  private noteFailure({ name }: Row, thrown: unknown): void {
    const reason = describe(thrown).slice(0, MAX_REASON_CHARS);
    (this.failures ??= new Map()).set(name, reason);
    report(`plugin ${name} is not loaded: ${JSON.stringify(reason).slice(1, -1)}`);
  }
}

function tampered(reason: string): RpcError {
  return new RpcError(TAMPERED, reason);
}
