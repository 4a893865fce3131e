// `npm run sdk:test`. Its arguments go to mocha.
import { spawnSync } from "node:child_process";
import { packagePath } from "../../cli/package";
import { buildProgram } from "./program";
import { runScript } from "./run-script";

await runScript(async () => {
  const files = ["test/sdk/*.sdk.ts", "test/{e2e,client}-*.test.ts", "test/interop/zenoh*.test.ts"];
  // A test's time includes building its app.
  const args = ["--timeout", "300000", ...files, ...process.argv.slice(2)];
  const env = {
    ...process.env,
    MCP_XS_PRELOADED: "32",
    MCP_XS_DEMO: await buildProgram(undefined, 32),
    MCP_XS_CLIENT: await buildProgram(undefined, 32, { main: packagePath("test", "sdk", "client-main.ts") }),
  };
  const mocha = packagePath("node_modules", ".bin", "mocha");
  process.exitCode = spawnSync(mocha, args, { cwd: packagePath(), env, stdio: "inherit" }).status ?? 1;
});
