// `npm start -- ARGS` is `mcp-xs sim ARGS`, in the folder where it was typed.
import "./bootstrap.js";

process.chdir(process.env.INIT_CWD ?? ".");
process.argv.splice(2, 0, "sim");
await import("../dist/cli.js");
