// A button that switches the lamp of another board. Start examples/lamp.ts, and then:
// mcp-xs sim examples/button.ts --panel --panel-port 8082
import Digital from "embedded:io/digital";
import Timer from "timer";
import { defineServer } from "mcp-xs";
import { createClient } from "mcp-xs/client";
import { http } from "mcp-xs/client-http";

const DEBOUNCE_MS = 30;

export const button = Object.freeze({
  // For real boards: "http://lamp.local/mcp", and the lamp's token.
  url: "http://127.0.0.1:8090/mcp",
  token: undefined,
  pin: 4,

  start(): void {
    const transport = http({ url: this.url, token: this.token });
    const lamp = createClient({ name: "button", version: "1.0.0", transport });
    let on = false;

    async function toggle(): Promise<void> {
      try {
        const { content, isError } = await lamp.callTool("set_lamp", { on: !on }, { timeoutMs: 3000 });
        if (!isError) on = !on;
        console.log(content[0]?.text);
      } catch (error) {
        console.log((error as Error).message);
      }
    }

    let pressed = false;
    let settling: Timer | undefined;
    function settle(): void {
      const was = pressed;
      settling = undefined;
      pressed = input.read() === 0;
      if (pressed && !was) toggle();
    }
    const input = new Digital({
      pin: this.pin,
      mode: Digital.InputPullUp,
      edge: Digital.Rising + Digital.Falling,
      onReadable: () => void (settling ??= Timer.set(settle, DEBOUNCE_MS)),
    });
  },
});

export default defineServer({ name: "button", version: "1.0.0", extensions: [button] });
