import type { RunningServer } from "./serve";

/** What a handler knows of the call that it serves. */
export interface Context {
  readonly server: RunningServer;
  /** Who the credential says is asking: "owner", an agent's name, "local" on a cable, "broker" or "anonymous". */
  readonly caller: string;
  /** The MCP revision that the client speaks, such as "2026-07-28". */
  readonly protocolVersion: string;
  /** True once the client has cancelled or gone, or the time is up. Nobody will see the result. */
  readonly cancelled: boolean;

  /**
   * Whether the client declared a capability.
   *
   * @example if (context.clientDeclares("elicitation")) await elicit(context, confirm);
   */
  clientDeclares(...path: string[]): boolean;

  /**
   * Reports progress, if the client asked for it. A report that is no higher than the last is left out.
   *
   * @example context.progress(3, 10, "Zone 3");
   */
  progress(progress: number, total?: number, message?: string): void;

  /**
   * Runs a function if the call is cancelled before it ends, or at once if it has been.
   *
   * @example context.onCancel(() => pump.write(0));
   */
  onCancel(listener: () => void): void;

  /**
   * Waits. If the call is cancelled it rejects at once, so that the handler's `finally` blocks run.
   *
   * @example await context.sleep(500);
   */
  sleep(ms: number): Promise<void>;
}
