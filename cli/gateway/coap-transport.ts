// The transport to a CoAP device.
import { type JSONRPCMessage, type MessageExtraInfo, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { CoapClientTransport } from "../client/coap-transport";
import type { DeviceTransport } from "./link";

export class CoapTransport extends CoapClientTransport implements DeviceTransport {
  /** It reports a lost exchange as an internal error. What a device really sent always comes with `extra`. */
  lossIn(message: JSONRPCMessage, extra: MessageExtraInfo | undefined): string | undefined {
    const isOwn = extra === undefined && "error" in message && message.error.code === ProtocolErrorCode.InternalError;
    return isOwn ? message.error.message : undefined;
  }
}
