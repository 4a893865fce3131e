import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { root } from "./sim";

export const pages = ["README.md", "CHANGELOG.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: readFileSync(join(root, page), "utf8") }));

export function samplesIn(language: string): { name: string; code: string }[] {
  return pages.flatMap(({ page, text }) =>
    [...text.matchAll(RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(([, code], at) => ({
      name: `${basename(page, ".md")}-${language}-${at + 1}`,
      code,
    })),
  );
}
