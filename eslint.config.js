import { builtinModules } from "node:module";
import js from "@eslint/js";
import ts from "typescript-eslint";

// Top to bottom. A layer imports only from itself and the layers after it.
const layers = ["cli", "examples", "boards", "host-sim", "transports", "src"];
const runsOnDevice = ["examples", "boards", "transports", "src"];

function importRule(layer) {
  const above = ["test", "scripts", ...layers.slice(0, layers.indexOf(layer))];
  const patterns = [{ regex: `^(\\.\\./)+(${above.join("|")})/`, message: "Imports point down the layers only." }];
  if (runsOnDevice.includes(layer)) {
    patterns.push({ regex: `^(node:|(${builtinModules.join("|")})$)`, message: "Device code has nothing of Node." });
  }
  if (layer === "src") {
    patterns.push({ regex: "^(embedded:|mcp-xs/(?!native$))", message: "The core has no sockets and no transports." });
  }
  return { files: [`${layer}/**/*.ts`], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

export default ts.config(
  { ignores: ["dist", ".cache"] },
  js.configs.recommended,
  ts.configs.recommended,
  layers.map(importRule),
  {
    files: runsOnDevice.map((layer) => `${layer}/**/*.ts`),
    rules: { "no-restricted-globals": ["error", "process", "Buffer", "setTimeout", "setInterval", "setImmediate"] },
  },
  {
    files: ["**/*.ts"],
    ignores: ["test/**"],
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  { files: ["**/*.d.ts"], rules: { "@typescript-eslint/triple-slash-reference": "off" } },
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  { files: ["**/*.js"], languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly" } } },
);
