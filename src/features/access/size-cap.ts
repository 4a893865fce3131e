import { encodeText } from "../../engine";
import { RpcError } from "../../errors";
import type { Fields } from "../../message";
import type { Request } from "../../request";
import type { Redactor } from "./redactor";
import { discard, mapStreams, measure, mostKeptBytes, OpenStream, readAhead } from "./results";
import { RESULT_TOO_LARGE } from "./wire";

export function tooLarge(most: number): RpcError {
  return new RpcError(RESULT_TOO_LARGE, `The call ran, but its result is over ${most} bytes (maxResultBytes)`);
}

/** Throws if the result is known to be too large. A long stream is counted as it goes out. */
export function capped(request: Request, given: Fields, most: number): Fields {
  const { server } = request;
  const ahead = Math.min(most, mostKeptBytes(server));
  const result = readAhead(server, given, ahead);
  const { bytes, hasStreams } = measure(server, result, most);
  if (bytes <= most && !hasStreams) return result;
  const budget = new Budget(most, most - bytes);
  const redactor = server.guard as Redactor | undefined;
  // Redacting comes first, since a cut could leave a part of a secret.
  const count = (stream: OpenStream): Counted => new Counted(redactor?.streamOf(stream) ?? stream, budget);
  const counted = bytes > most || ahead === most ? result : mapStreams(result, (stream) => count(stream as OpenStream));
  if (counted === result) {
    discard(result);
    throw tooLarge(most);
  }
  if (request.method !== "tools/call" || !Array.isArray(counted.content)) return counted;
  const { isError, ...rest } = counted;
  // `isError` is written after the content, when it is known whether that was cut.
  return { ...rest, content: (budget.content = [...counted.content]), isError: isError || budget };
}

class Budget {
  declare readonly most: number;
  declare room: number;
  /** A tool's content, which can end with the reason. Any other result can only be broken off. */
  declare content: unknown[] | undefined;

  constructor(most: number, room: number) {
    this.most = most;
    this.room = room;
  }

  /** Whether it was exceeded. */
  toJSON(): boolean {
    return this.room < 0;
  }
}

class Counted extends OpenStream {
  declare private readonly budget: Budget;

  constructor(stream: OpenStream, budget: Budget) {
    super("", stream);
    this.budget = budget;
    this.redacted = true;
  }

  override next(): IteratorResult<string> {
    const { budget } = this;
    const wasCut = budget.room < 0;
    if (!wasCut) {
      const step = this.rest.next();
      if (step.done || (budget.room -= encodeText(JSON.stringify(step.value)).byteLength - 2) >= 0) return step;
    }
    const end = this.return();
    if (budget.content === undefined || this.apart) throw tooLarge(budget.most);
    if (!wasCut) budget.content.push({ type: "text", text: `${tooLarge(budget.most).message}, and was cut off.` });
    return end;
  }
}
