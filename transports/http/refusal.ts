import { invalidRequest, OWN_CODES, RpcError } from "../../src/errors";

export function badRequest(reason: string): RpcError {
  return invalidRequest(reason, 400);
}

/** A refusal for which JSON-RPC has no code of its own. */
export function refusal(status: number, message: string): RpcError {
  return new RpcError(OWN_CODES + status, message, undefined, status);
}
