// What device code may import from its platform: a board's SDK or one of the desktop hosts.
/// <reference path="./native.d.ts" />
/// <reference path="./tls.d.ts" />
/// <reference path="../node_modules/@moddable/typings/Resource.d.ts" />
/// <reference path="../node_modules/@moddable/typings/xs.d.ts" />
/// <reference path="../node_modules/@moddable/typings/timer.d.ts" />
/// <reference path="../node_modules/@moddable/typings/time.d.ts" />
/// <reference path="../node_modules/@moddable/typings/text/decoder.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/_common.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/socket/tcp.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/socket/listener.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/socket/udp.d.ts" />

/** The part of ECMA-419's Wi-Fi interface that is used. */
declare module "embedded:network/interface/wifi" {
  export default class WiFi {
    constructor(options: { onChanged(property: string): void });
    readonly connection: number;
    readonly address: string | undefined;
    readonly MAC: string | undefined;
    readonly RSSI: number | undefined;
    configure(options: { hostname: string }): void;
    connect(options: { SSID: string; password?: string }): void;
    disconnect(): void;
  }
}

/** The process's standard input and output, shaped like an ECMA-419 serial port. */
declare module "mcp-xs/standard-io" {
  export default class StandardIO {
    constructor(options: {
      /** `bytes` is all that can be read now. Called when more has arrived. */
      onReadable(bytes: number): void;
      /** `bytes` is all that can be written now. Called once after opening, then when room has come free. */
      onWritable(bytes: number): void;
      /** Input has ended and all of it has been read. Writing still works. */
      onEnd(): void;
    });
    read(count: number): ArrayBuffer;
    write(bytes: ArrayBuffer | Uint8Array): void;
    /** What was written still goes out. */
    close(): void;
  }
}

/** The SDK's native digests. The desktop hosts have only SHA-256. */
declare module "crypt" {
  export class Digest {
    constructor(type: "SHA256" | "SHA384" | "SHA512");
    write(bytes: ArrayBuffer | Uint8Array): void;
    close(): ArrayBuffer;
  }
}
