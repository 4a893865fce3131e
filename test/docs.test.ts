// The samples in the docs are code that users copy.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { limitsFor } from "../src/limits";
import { root } from "./support/sim";

const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: readFileSync(join(root, page), "utf8") }));

describe("the docs", () => {
  it("have samples that type-check", () => {
    const folder = join(root, ".cache", "samples");
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    // A sample without imports is a fragment.
    const samples = pages.flatMap(({ page, text }) =>
      [...text.matchAll(/^```ts\n((?:\/\/.*\n)?import [^]*?)^```/gm)].map(([, code], at) => {
        const file = join(folder, `${page.replace("/", "-")}-${at}.ts`);
        writeFileSync(file, code);
        return file;
      }),
    );
    assert.ok(samples.length >= 10);
    const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
    const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, root);
    const declarations = fileNames.filter((file) => file.endsWith(".d.ts"));
    const program = ts.createProgram([...samples, ...declarations], { ...options, noUnusedLocals: false });
    const errors = samples.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
    assert.deepEqual(
      errors.map(({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`),
      [],
    );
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
