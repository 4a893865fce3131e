import { TOKEN_KEY } from "../../transports/meta-token";

type Fields = Record<string, unknown>;

export function withToken(message: Fields | Fields[], token: string): unknown {
  if (Array.isArray(message)) return message.map((member) => withToken(member, token));
  const name = "result" in message ? "result" : "params";
  const fields = message[name] as Fields | undefined;
  return { ...message, [name]: { ...fields, _meta: { ...(fields?._meta as Fields), [TOKEN_KEY]: token } } };
}
