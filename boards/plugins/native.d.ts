/** What the SDK does not show to JavaScript, and only plugins need. */
declare module "mcp-xs/plugin-native" {
  /** A plugin's code, which lies outside the XS heap until it runs. */
  export class PluginCode {
    constructor(byteLength: number);
    write(bytes: ArrayBuffer, offset: number): void;
    /** The memory that its new names would take for good. Throws if it is no code for this engine. */
    newNameBytes(): number;
    /** Runs it, once, in a compartment of its own, whose global object `prepare` gets first. */
    run(prepare: (global: object) => void): void;
    close(): void;
  }
  /** The kind of code that this engine runs: "script", or the version of a Moddable mod, such as "xsa-17.7". */
  export function codeFormat(): string;
  /** Collects garbage, and gives the bytes that are live in the XS heap. */
  export function liveBytes(): number;
  /**
   * Notes which plugin is active, or with 0 that none is. The note outlasts a crash, and not a loss of power. A
   * rejection that nobody has handled aborts the machine first, under the note before. Unless `watchdogMs` is 0, the
   * machine crashes if that long passes without another note.
   */
  export function noteActive(id: number, watchdogMs: number): void;
  /** What was noted when the machine crashed, or 0 if that is not why it started. */
  export function activeAtCrash(): number;
}
