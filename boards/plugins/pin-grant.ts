import type { Entry } from "../../src/catalog";
import type { InputPin, OutputPin } from "../../src/features/plugin";
import { deepFreeze } from "../../src/freeze";
import { readValue } from "../../src/schema/index";
import type { Tool } from "../../src/tool";
import { secure, type Output } from "../hardware/output";
import { isPart, warnOfPins } from "../hardware/part";
import { copyOf } from "../hardware/sensor";
import type { Input } from "../hardware/watcher";
import type { Grant, Grantee } from "./grants";

/**
 * Lets a plugin use a part from "mcp-xs/hardware", in place of serving it as a tool. The app keeps the pin, so it holds
 * its level across a swap, and an output's safe state and `maxOnMs` bind the plugin too.
 *
 * @example plugins({ grants: { garden: { soil: pin(analogIn({ name: "soil", pin: 34 })) } } })
 */
export function pin(part: Entry): Grant {
  const entry = part as Tool;
  if (!isPart(entry?.extension)) throw new Error('pin() takes a part from "mcp-xs/hardware", such as analogIn({ … })');
  if ("drive" in entry.extension)
    return deepFreeze({ entry, extension: entry.extension, open: (grantee) => openOutput(grantee, entry) });
  // No client subscribes to it, so nothing has to watch it.
  const input: Input = { ...(entry.extension as Input), start: startInput };
  return deepFreeze({ entry, extension: input, open: (grantee) => openInput(grantee, input) });
}

function startInput(this: Input): void {
  warnOfPins(this);
  this.prepare?.();
}

function openInput(grantee: Grantee, input: Input): InputPin<object> {
  return {
    read() {
      grantee.requireRunning();
      // A sensor keeps its last reading.
      return copyOf(input.sample()) as object;
    },
  };
}

function securing(output: Output): () => void {
  return () => secure(output);
}

function openOutput(grantee: Grantee, { input, run, extension }: Tool): OutputPin {
  grantee.onRemoved(extension!, securing(extension as Output));
  return {
    write(level) {
      grantee.requireRunning();
      return run(readValue(input, { [input.names[0]]: level }) as never, undefined!) as string;
    },
  };
}
