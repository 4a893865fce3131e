// An app with no tools of its own. It grants the plugins in plugins/ what each needs.
import { defineServer } from "mcp-xs";
import board from "mcp-xs/board";
import { analogIn } from "mcp-xs/hardware";
import { deviceLog, httpGet, pin, plugins, timers } from "mcp-xs/plugins";

// An app for one board writes the number in place. This one builds for four.
const soil = analogIn({ name: "soil", pin: board.name === "esp32" ? 34 : 1, range: [100, 0], unit: "% moisture" });

export default defineServer({
  name: "plugin-host",
  version: "1.0.0",
  extensions: [
    plugins({
      heapBytes: 32 * 1024,
      grants: {
        "*": { log: deviceLog },
        soil: { timers, probe: pin(soil) },
        weather: { forecast: httpGet({ origin: "http://api.open-meteo.com" }) },
      },
    }),
  ],
});
