// The files that `init` writes.
import { stringify } from "yaml";
import { BOARDS } from "../../boards/catalog/index";
import { FORMAT_VERSION } from "./settings";

const scalar = (text: string): string => stringify(text).trimEnd();

export function settingsText(name: string, board: string, transport: string): string {
  const mark = (wanted: string): string => (transport === wanted ? "" : "# ");
  return `version: ${FORMAT_VERSION} # of this file's format

# Clients see this name, and find the device as NAME.local.
name: ${scalar(name)}
# ${BOARDS.map((known) => known.name).join(", ")}, or a Moddable platform such as esp32/m5stack
board: ${scalar(board)}
app: app.ts

# Wi-Fi and the token are in .env.
transports:
  ${mark("http")}http:
  ${mark("http")}  port: 80
  ${mark("serial")}serial:
  ${mark("serial")}  baud: 115200

# Every limit follows from the board's heap, unless it is set here.
limits:
  # maxBodyBytes: 8192

# The manifests of the Moddable SDK's modules that the app imports.
manifests:
  # - $(MODDABLE)/modules/drivers/sensors/sht3x/manifest.json
`;
}

export function appText(name: string): string {
  return `import { defineServer, tool } from "mcp-xs";

const greet = tool({
  name: "greet",
  description: "Greet someone by name",
  inputSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
  annotations: { readOnlyHint: true },
  run: ({ name }) => \`Hello, \${name}!\`,
});

export default defineServer({ name: ${JSON.stringify(name)}, version: "1.0.0", tools: [greet] });
`;
}

/** Without the DOM's types or Node's, so that an editor offers only what a board has. */
export const TSCONFIG_TEXT = `{
  "compilerOptions": {
    "strict": true,
    "noEmit": true,
    "target": "es2022",
    "lib": ["es2022"],
    "module": "esnext",
    "moduleResolution": "bundler",
    "skipLibCheck": true,
    "types": ["mcp-xs"]
  }
}
`;
