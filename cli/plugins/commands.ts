// `mcp-xs plugin`.
import { readFile, writeFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { type ClientOptions, print } from "../client/commands";
import { withClient } from "../client/connect";
import { chooseTarget } from "../client/target";
import { UserError } from "../errors";
import { findProject } from "../project/project";
import { escaped } from "../shell";
import { compilePlugin } from "./compile";
import { compileMod } from "./mod";
import { PluginClient, type PluginReport } from "./push";
import { KEY_FILE, type Package, packageBytes, parsePackage, readKey, signPackage, writeNewKey } from "./signing";

interface KeyOptions {
  key?: string;
}

const SCRIPT = "script";

async function homeFolder(): Promise<string> {
  return (await findProject())?.folder ?? process.cwd();
}

/** Puts the file's name before what is wrong with it. */
async function about<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    const isFileError = (error as NodeJS.ErrnoException).syscall !== undefined;
    throw error instanceof UserError || isFileError ? new UserError(`${file}: ${(error as Error).message}`) : error;
  }
}

/** Compiles a plugin, and returns what signs it for the simulator or for a board. */
async function prepare(file: string, options: KeyOptions): Promise<(forBoard: boolean) => Promise<Package>> {
  const key = readKey(resolve(options.key ?? join(await homeFolder(), KEY_FILE)));
  const { name, version, script } = await about(file, () => compilePlugin(resolve(file)));
  return async (forBoard) => {
    const { code, codeFormat } = forBoard
      ? await compileMod(script)
      : { code: Buffer.from(script), codeFormat: SCRIPT };
    return signPackage({ name, version, built: Date.now(), codeFormat }, code, key);
  };
}

async function withDevice<Value>(
  word: string | undefined,
  options: ClientOptions,
  use: (device: PluginClient) => Promise<Value>,
): Promise<Value> {
  return withClient(await chooseTarget(word, options), (client) =>
    use(new PluginClient(client, options.timeout * 1000)),
  );
}

function describe({ name, version, state, reason, heapBytes, serves = [] }: PluginReport): string {
  const detail = reason ?? `${serves.join(", ") || "nothing"}${heapBytes ? `, in ${heapBytes} bytes of heap` : ""}`;
  return escaped(`${name} ${version} is ${state === "failed" ? "not loaded" : state}: ${detail}`);
}

export async function keygen(): Promise<void> {
  const { privateFile, publicFile } = writeNewKey(await homeFolder());
  console.log(`${relative(".", privateFile)} signs your plugins. Keep it secret, and keep a copy.
${relative(".", publicFile)} has its public key. Trust it in your app, and flash that once:

  import { plugins } from "mcp-xs/plugins";
  import publisher from "./publisher";

  extensions: [plugins({ publishers: [publisher] })]`);
}

export async function build(
  file: string,
  options: KeyOptions & { output?: string; simulator?: boolean },
): Promise<void> {
  const signed = await (await prepare(file, options))(!options.simulator);
  const { name, version, codeFormat, codeBytes } = signed.manifest;
  const output = options.output ?? `${name}-${version}.plugin`;
  await about(output, () => writeFile(output, packageBytes(signed)));
  console.log(`${output}: ${name} ${version}, ${codeBytes} bytes of ${codeFormat}`);
}

export async function push(word: string | undefined, file: string, options: ClientOptions & KeyOptions): Promise<void> {
  const ready = /\.m?[jt]s$/.test(file) ? undefined : await about(file, async () => parsePackage(await readFile(file)));
  const signFor = ready ? async () => ready : await prepare(file, options);
  const report = await withDevice(word, options, async (device) => {
    const { codeFormat } = await device.list();
    const signed = await signFor(codeFormat !== SCRIPT);
    if (signed.manifest.codeFormat === codeFormat) return device.push(signed);
    const remedy = ready ? "Push its source instead." : "Set MODDABLE to the SDK that built the firmware.";
    throw new UserError(
      `it is compiled as ${signed.manifest.codeFormat}, and the device runs ${escaped(codeFormat)}. ${remedy}`,
    );
  });
  print(options, report, [describe(report)]);
}

export async function list(word: string | undefined, options: ClientOptions): Promise<void> {
  const listed = await withDevice(word, options, (device) => device.list());
  print(options, listed, listed.plugins.map(describe));
  if (listed.plugins.length === 0) console.error("The device has no plugins.");
}

export async function remove(word: string | undefined, name: string, options: ClientOptions): Promise<void> {
  await withDevice(word, options, (device) => device.remove(name));
  print(options, { name }, [`${name} is removed`]);
}
