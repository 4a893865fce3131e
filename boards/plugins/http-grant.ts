import { decodeText, parseNames } from "../../src/engine";
import { describe, outOfRoom } from "../../src/errors";
import type { HttpGet } from "../../src/features/plugin";
import { countValues } from "../../src/json/guard";
import { VALUE_BYTES } from "../../src/limits";
import { checkOptions } from "../../src/options";
import { handled } from "../../src/request";
import { Download, parseOrigin, type Origin } from "../../transports/http/download";
import type { Grant, Grantee } from "./grants";

export interface HttpGetOptions {
  /** The one server that the plugin may ask, such as "http://api.example.com". Redirects are not followed. */
  readonly origin: string;
  /** The largest body. The default is 2,048. */
  readonly maxBytes?: number;
  /** The default is 10 seconds. */
  readonly timeoutMs?: number;
}

interface Settings {
  readonly origin: Origin;
  readonly maxBytes: number;
  readonly timeoutMs: number;
}

/** The socket, its callbacks and the response's head. */
const REQUEST_BYTES = 4096;

/**
 * Lets a plugin make GET requests to one server, one at a time.
 *
 * @example plugins({ grants: { weather: { forecast: httpGet({ origin: "http://api.example.com" }) } } })
 */
export function httpGet(options: HttpGetOptions): Grant {
  checkOptions("httpGet", options, ["maxBytes", "timeoutMs"], ["origin"]);
  const { maxBytes = 2048, timeoutMs = 10_000 } = options;
  const settings: Settings = Object.freeze({ origin: parseOrigin(options.origin), maxBytes, timeoutMs });
  return Object.freeze({ open: (grantee: Grantee) => open(grantee, settings) });
}

function open(grantee: Grantee, { origin, maxBytes, timeoutMs }: Settings): HttpGet {
  const { server } = grantee;
  const bytes = REQUEST_BYTES + maxBytes * 2;
  let download: Download | undefined;
  grantee.onStop(() => download?.fail("the plugin has stopped"));

  function get<Value>(path: string, convert: (body: ArrayBuffer, end: number) => Value): Promise<Value> {
    const answer = new Promise<Value>((resolve, reject) => {
      grantee.requireRunning();
      if (download) throw new Error("a request is under way. Make one at a time.");
      if (!server.makeRoom(bytes)) throw outOfRoom();
      const limits = { ...server.limits, maxBodyBytes: maxBytes };
      download = new Download(origin, `${path}`, limits, timeoutMs, (error, body, end) => {
        download = undefined;
        server.ownSockets!--;
        server.hold(-bytes);
        grantee.callBack(() => {
          try {
            if (error) throw error;
            resolve(convert(body, end));
          } catch (thrown) {
            // An RpcError would reach the plugin's client as a fault of that client's own request.
            reject(error ?? new Error(`The answer of ${origin.host} cannot be read: ${describe(thrown)}`));
          }
        });
      });
      server.ownSockets = (server.ownSockets ?? 0) + 1;
      server.hold(bytes);
    });
    return handled(answer);
  }

  function parse(buffer: ArrayBuffer, end: number, names: readonly string[]): unknown {
    const text = decodeText(buffer, 0, end);
    if (!server.makeRoom(end * 2 + countValues({ buffer, start: 0, end }, text, server.limits) * VALUE_BYTES))
      throw outOfRoom();
    return parseNames(text, [...names]);
  }

  return {
    text: (path) => get(path, (body, end) => decodeText(body, 0, end)),
    json: (path, names) => get(path, (body, end) => parse(body, end, names)),
  };
}
