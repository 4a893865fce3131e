// `npm start -- ARGS` is `mcp-xs sim ARGS`, in the folder where it was typed.
import { setInterval } from "node:timers";
import "./bootstrap.js";

if (process.env.npm_lifecycle_event === "start") {
  // npm passes a signal to the shell that it runs us in, and that shell may die without passing it on.
  const shell = process.ppid;
  setInterval(() => process.ppid !== shell && process.kill(process.pid), 200).unref();
}

process.chdir(process.env.INIT_CWD ?? ".");
process.argv.splice(2, 0, "sim");
await import("../dist/cli.js");
