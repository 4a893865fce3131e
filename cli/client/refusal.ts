import { type JSONRPCErrorResponse, ProtocolError, SdkHttpError } from "@modelcontextprotocol/client";

/** A device explains a refusal over HTTP, such as "busy", in a JSON-RPC error. */
export function refusalIn(error: unknown): JSONRPCErrorResponse | undefined {
  try {
    const message = error instanceof SdkHttpError ? JSON.parse(error.data.text as string) : undefined;
    return typeof message?.error?.code === "number" ? message : undefined;
  } catch {
    return undefined;
  }
}

/** The error that a device answered with, whatever HTTP status it came under. */
export function deviceErrorIn(error: unknown): ProtocolError | undefined {
  if (error instanceof ProtocolError) return error;
  const refusal = refusalIn(error)?.error;
  return refusal && new ProtocolError(refusal.code, String(refusal.message), refusal.data);
}
