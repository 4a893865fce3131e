// A board's resolver on the XS host.
import Timer from "timer";

declare const mcpXsHost: { names: { lookUp(host: string): string | undefined } };

export default function resolve(host: string, callback: (address: string | undefined) => void): void {
  Timer.set(() => callback(mcpXsHost.names.lookUp(host)), 0);
}
