// Compiles a plugin's script into a Moddable mod, with the two tools that mcrun uses.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runTool } from "../firmware/sdk";

/** Where an archive has its major and minor version. */
const VERSION_AT = 16;

export async function compileMod(script: string): Promise<{ code: Buffer; codeFormat: string }> {
  const cwd = await mkdtemp(join(tmpdir(), "mcp-xs-"));
  try {
    await writeFile(join(cwd, "plugin.js"), script);
    await runTool(["xsc", "-e", "plugin.js", "-o", "."], { cwd });
    await runTool(["xsl", "-a", "-b", ".", "-n", "plugin", "-o", ".", "-r", "plugin", "plugin.xsb"], { cwd });
    const code = await readFile(join(cwd, "plugin.xsa"));
    return { code, codeFormat: `xsa-${code[VERSION_AT]}.${code[VERSION_AT + 1]}` };
  } finally {
    await rm(cwd, { recursive: true });
  }
}
