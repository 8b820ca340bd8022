// Run by Trunk, on the programs that it has built. It writes the site's pages, and one file that holds them all.
//
// Each file is named by its content, and a page's script names the wasm that it was built with. So no cache can
// pair a new page with an old program.

import { createHash } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, gzipSync } from "node:zlib";

import { buildSync, transformSync } from "esbuild";

import type { Engine } from "../editor/programs";
import type { Tables } from "../editor/tables";
import { ENCODINGS } from "./engine";
import { splitEngine } from "./split-engine";

const WEB = join(import.meta.dirname, "..");
const ONE_FILE = "wavefence.html";

interface Page {
  name: string;
  title: string;
  description: string;
  /** In web/editor. */
  script: string;
  program: string;
  /** How much of the engine it loads at once. */
  preloads: "none" | "primary" | "all";
}

const PLAYGROUND: Page = {
  name: "index",
  title: "wavefence",
  description:
    "Paste LLVM IR or AMDGPU assembly, and see the waits and cache operations that it needs, with the reason for each.",
  script: "index.ts",
  program: "app",
  preloads: "primary",
};

const PAGES: Page[] = [
  PLAYGROUND,
  {
    name: "reference",
    title: "wavefence reference",
    description: "What each AMDGPU instruction does, how it is waited for, and what it is called on each processor.",
    script: "reference.ts",
    program: "reference",
    preloads: "none",
  },
  {
    name: "litmus",
    title: "wavefence litmus tests",
    description: "Explore every execution of a litmus test on a model of an AMD GPU, and learn its memory model.",
    script: "litmus.ts",
    program: "litmus",
    preloads: "all",
  },
];

function bundle(path: string, globalName = "editor"): string {
  const entryPoints = [join(WEB, path)];
  const options = { bundle: true, minify: true, write: false, globalName, legalComments: "eof" } as const;
  return buildSync({ entryPoints, ...options }).outputFiles.map((file) => file.text).join("");
}

const wasmOf = (program: string): Buffer => readFileSync(`${program}_bg.wasm`);

/** Gives the file's name. */
function writeHashed(stem: string, extension: string, content: string | Buffer): string {
  const name = `${stem}-${createHash("sha256").update(content).digest("hex").slice(0, 16)}.${extension}`;
  writeFileSync(name, content);
  return name;
}

/** wasm-bindgen has no way to take more imports, so they are patched in. */
function glueOf(program: string): string {
  const glue = readFileSync(`${program}.js`, "utf8").replaceAll("= __wbg_get_imports()", "= { ...__wbg_get_imports(), ...moreImports }");
  return `(moreImports)=>{${transformSync(glue, { minify: true }).code};return wasm_bindgen}`;
}

function scriptOf({ program, script }: Page, address: string): string {
  return `const PAGE={address:"${address}",glue:${glueOf(program)}};\n${bundle(`editor/${script}`)}`;
}

function workerAt(constant: string, program: string, address: string, parts: Engine["parts"] = {}): string {
  const script = `const GLUE=${glueOf(program)};\n${bundle("editor/in-worker.ts", "host")}`;
  return `const ${constant}=${JSON.stringify({ script, address, parts } satisfies Engine)};\n`;
}

/** `put` gives the address of a family's table. */
function tablesAt(put: (family: string, packed: Buffer) => string): string {
  const tables: Tables = { addresses: {}, families: {} };
  const rows = readFileSync(join(ENCODINGS, "families.rs"), "utf8").matchAll(/\("(\w+)", &(\[.*\])\)/g);
  for (const [, family = "", processors = ""] of rows) {
    tables.addresses[family] = put(family, deflateSync(readFileSync(join(ENCODINGS, `${family}.txt`)), { level: 9 }));
    for (const processor of JSON.parse(processors) as string[]) tables.families[processor] = family;
  }
  return `const TABLES=${JSON.stringify(tables)};\n`;
}

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** Nothing runs, is drawn or is fetched but what is named. */
function policy(scripts: string, styles: string[], wasm: string): string {
  return [
    "default-src 'none'",
    `script-src ${scripts} 'wasm-unsafe-eval'`,
    `style-src ${styles.map(hashOf).join(" ")}`,
    `connect-src ${wasm}`,
    "worker-src blob:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
}

function html({ title, description }: Page, parts: Record<"policy" | "head" | "advice" | "script", string>): string {
  const icon = `data:image/svg+xml,${encodeURIComponent(readFileSync(join(WEB, "styles/icon.svg"), "utf8"))}`;
  const all: Record<string, string> = { title, description, icon, ...parts };
  return readFileSync(join(WEB, "page.html"), "utf8").replace(/\{(\w+)\}/g, (_, name: string) => all[name] ?? "");
}

const styleOf = ({ name }: Page): string => bundle(`styles/${name}.css`);

function writePage(page: Page, engine: string, engineParts: Engine["parts"]): void {
  const own = writeHashed(page.program, "wasm", wasmOf(page.program));
  const constants = [
    tablesAt((family, packed) => writeHashed(`encodings-${family}`, "zlib", packed)),
    page.preloads === "none" ? "" : workerAt("ENGINE", "worker", engine, engineParts),
    page === PLAYGROUND ? workerAt("READER", "reader", writeHashed("reader", "wasm", wasmOf("reader"))) : "",
  ];
  const script = writeHashed(page.name, "js", constants.join("") + scriptOf(page, own));
  const style = styleOf(page);
  const ofEngine = { none: [], primary: [engine], all: [engine, ...Object.values(engineParts)] }[page.preloads];
  const preloads = [own, ...ofEngine].map(
    (address) => `<link rel="preload" as="fetch" crossorigin href="${address}" />`,
  );
  const parts = {
    policy: policy("'self'", [style], "'self'"),
    // The script blocks the first paint, so a dark page never starts light.
    head: [`<style>${style}</style>`, ...preloads, `<script src="${script}"></script>`].join("\n    "),
    advice: `It must be served over HTTP; ${ONE_FILE} works from a disk.`,
    script: "",
  };
  writeFileSync(`${page.name}.html`, html(page, parts));
}

function writeOneFile(): void {
  const inline = (bytes: Buffer): string => `data:;base64,${bytes.toString("base64")}`;
  const packed = (program: string): string => inline(gzipSync(wasmOf(program)));
  const workers = workerAt("ENGINE", "worker", packed("worker")) + workerAt("READER", "reader", packed("reader"));
  const starters = PAGES.map((page) => `${page.name}(){${scriptOf(page, packed(page.program))}}`);
  const script = `${tablesAt((_, table) => inline(table))}${workers}const PAGES={${starters.join()}};\n${bundle("editor/one-file.ts")}`;
  const styles = PAGES.map(styleOf);
  const parts = {
    policy: policy(hashOf(script), styles, "data:"),
    head: PAGES.map(({ name }, at) => `<style data-page="${name}" media="not all">${styles[at] ?? ""}</style>`).join("\n"),
    advice: "",
    script: `<script>${script}</script>`,
  };
  writeFileSync(ONE_FILE, html(PLAYGROUND, parts));
}

process.chdir(process.env.TRUNK_STAGING_DIR ?? "dist");
const split = await splitEngine("worker_bg.wasm", glueOf("worker"));
const engine = writeHashed("engine", "wasm", split.primary);
const engineParts = [...split.parts].map(([name, part]) => [name, writeHashed(`engine-part-${name}`, "wasm", part)] as const);
for (const page of PAGES) writePage(page, engine, Object.fromEntries(engineParts));
writeOneFile();
for (const program of ["worker", "reader", ...PAGES.map((page) => page.program)]) {
  for (const file of [`${program}.js`, `${program}_bg.wasm`]) rmSync(file);
}
