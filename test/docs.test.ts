// The samples in the docs are code that users copy. test/interop/docs.test.ts runs the TypeScript.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { program } from "../cli/program";
import { parseSettings } from "../cli/project/settings";
import { limitsFor } from "../src/limits";
import { pages, samplesIn } from "./support/docs";
import { root } from "./support/sim";

describe("the docs", () => {
  it("have samples that type-check", () => {
    const folder = join(root, ".cache", "samples");
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const samples = samplesIn("ts").map(({ name, code }) => {
      writeFileSync(join(folder, `${name}.ts`), code);
      return join(folder, `${name}.ts`);
    });
    assert.ok(samples.length >= 10);
    const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
    const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, root);
    const declarations = fileNames.filter((file) => file.endsWith(".d.ts"));
    const checked = ts.createProgram([...samples, ...declarations], { ...options, noUnusedLocals: false });
    const errors = samples.flatMap((file) => ts.getPreEmitDiagnostics(checked, checked.getSourceFile(file)));
    assert.deepEqual(
      errors.map(({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`),
      [],
    );
  });

  it("have settings and JSON that can be read", () => {
    const [settings, json] = [samplesIn("yaml"), samplesIn("json")];
    assert.ok(settings.length > 0 && json.length > 0);
    for (const { name, code } of settings) {
      parseSettings(code.startsWith("version:") ? code : `version: 1\nname: a\nboard: esp32\n${code}`, name);
    }
    for (const { code } of json) JSON.parse(code);
  });

  it("use only commands, options and scripts that exist", () => {
    const { scripts } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const lines = samplesIn("sh").flatMap(({ code }) => code.replaceAll("\\\n", "").split("\n"));
    const commands = lines.flatMap((line) => /^(?:npx )?mcp-xs ([^#]*)/.exec(line)?.[1] ?? []);
    assert.ok(commands.length > 30);
    for (const line of commands) {
      const words = line.match(/'[^']*'|\S+/g)!;
      let command = program;
      while (command.commands.length > 0) {
        const word = words.shift();
        command = command.commands.find((one) => one.name() === word) ?? assert.fail(line);
      }
      assert.deepEqual(command.exitOverride().parseOptions(words).unknown, [], line);
    }
    for (const { page, text } of pages) {
      for (const [, script] of text.matchAll(/npm run ([\w:-]+)/g)) assert.ok(scripts[script], `${page}: ${script}`);
    }
  });

  it("link only to files and headings that exist", () => {
    const anchorsOf = (text: string) =>
      [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    for (const { page, text } of pages) {
      for (const [link, path, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
        const target = join(root, path ? join(dirname(page), path) : page);
        assert.ok(existsSync(target), `${page}: ${link}`);
        if (anchor) assert.ok(anchorsOf(readFileSync(target, "utf8")).includes(anchor), `${page}: ${link}`);
      }
    }
  });

  it("give the limits that the code has", () => {
    const { text } = pages.find(({ page }) => page === "docs/limits.md")!;
    const limits = [64, 32, 16].map((kb) => limitsFor(kb * 1024) as any);
    for (const name of Object.keys(limits[0]).filter((key) => Number.isFinite(limits[0][key]))) {
      const values = name.endsWith("Ms") ? `${limits[0][name] / 1000} s` : limits.map((one) => one[name]).join(" | ");
      assert.ok(text.includes(`| \`${name}\` | ${values} |`), `${name} is ${values}`);
    }
  });
});
