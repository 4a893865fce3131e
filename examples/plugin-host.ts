// An app with no tools of its own. It grants the plugins in plugins/ what each needs.
import { defineServer } from "mcp-xs";
import { analogIn } from "mcp-xs/hardware";
import { deviceLog, httpGet, pin, plugins, timers } from "mcp-xs/plugins";

export default defineServer({
  name: "plugin-host",
  version: "1.0.0",
  extensions: [
    plugins({
      heapBytes: 32 * 1024,
      grants: {
        "*": { log: deviceLog },
        soil: { timers, probe: pin(analogIn({ name: "soil", pin: 34, range: [100, 0], unit: "% moisture" })) },
        weather: { forecast: httpGet({ origin: "http://api.open-meteo.com" }) },
      },
    }),
  ],
});
