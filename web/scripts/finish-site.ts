// Run by Trunk after each build. It names the worker and the other pages' programs by their content, and
// writes those pages, since Trunk builds only one.

import { createHash } from "node:crypto";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { buildSync } from "esbuild";

const WEB = join(import.meta.dirname, "..");

const read = (path: string): string => readFileSync(path, "utf8");

/**
 * Trunk gives such a program's files fixed names, so a browser's cache could pair a new page with an old
 * program. Gives the new name of its script, which now starts its wasm.
 */
function version(program: string): string {
  const glue = read(`${program}.js`);
  const hash = createHash("sha256").update(glue).update(readFileSync(`${program}_bg.wasm`)).digest("hex");
  const name = `${program}-${hash.slice(0, 16)}`;
  // A rejected promise in a worker is not reported to the page, and a thrown error is.
  const start = `wasm_bindgen({ module_or_path: "${name}.wasm" }).catch(reportError);`;
  writeFileSync(`${name}.js`, `${glue}\n${start}\n`);
  rmSync(`${program}.js`);
  renameSync(`${program}_bg.wasm`, `${name}.wasm`);
  return `${name}.js`;
}

process.chdir(process.env.TRUNK_STAGING_DIR ?? "dist");
const index = read("index.html").replace('"worker.js"', `"${version("worker")}"`);
writeFileSync("index.html", index);

const stdin = { contents: 'import { restoreTheme } from "./editor/theme"; restoreTheme();', resolveDir: WEB };
const theme = buildSync({ stdin, bundle: true, minify: true, write: false }).outputFiles.map((file) => file.text);
for (const page of ["reference", "litmus"]) {
  const head = [
    /<link rel="icon"[^>]*>/.exec(index)?.[0],
    `<style>${read(join(WEB, "styles/page.css"))}${read(join(WEB, `styles/${page}.css`))}</style>`,
    `<script>${theme.join("")}</script>`,
    `<script defer src="${version(page)}"></script>`,
  ];
  writeFileSync(`${page}.html`, read(join(WEB, `${page}.html`)).replace(/<!--.*-->/, () => head.join("\n")));
}
