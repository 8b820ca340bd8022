// Splits the engine, so that a first result needs only the code that its kind of text runs: see "How the page is built"
// in docs/development.md. web/editor/engine-parts.ts joins the parts.

import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { Reply } from "../editor/protocol";
import { analysisOf, runEngine } from "./engine";

const WASM_PAGE = 1 << 16;
/** A profile has a hash of eight bytes, then four bytes for each function, which are 0 where it never ran. */
const PROFILE_PAGES = 8;
const PROFILE_HEAD = 8;

const ROOT = join(import.meta.dirname, "../..");
const FOLDERS = ["web/scripts/training", "web/examples", "web/litmus", "web/tests/triton", "crates/ir/tests/main/modules"];
const TRAINING = FOLDERS.flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(ROOT, folder, name)));
const FIRST_EXAMPLE = join(ROOT, "web/examples/hand-over.ll");
const [OCCASIONAL, IR, ASSEMBLY] = [/occasional[^/]*$/, /\.(?:ll|llir)$/, /\.(?:s|amdgcn)$/];
/** With none, the text names it, or the engine finds those that fit. */
const PROCESSORS = [undefined, "gfx90a", "gfx942", "gfx1100", "gfx1250"];

/** A function of fewer expressions is often a helper of both languages, though the training saw it in only one. */
const SMALL = 130;

/** Of the functions that no training text runs, most texts need a few small helpers, from all over. They share a part. */
const HELPER = 200;

/** The others go into this many parts of one size. Each costs a round trip. */
const RARE_PARTS = 30;

/** What runs each function. One that both languages run stays in the primary module. */
type Use = "ir" | "assembly" | "workgroup" | "first visit" | "occasional-ir" | "occasional-assembly";

async function usesOfFunctions(instrumented: WebAssembly.Module, glue: string): Promise<Set<Use>[]> {
  const uses: Set<Use>[] = [];
  const train = async (language: Use, source: string, mcpu?: string): Promise<string> => {
    // The allocator's paths depend on what ran before, so this starts afresh, as a worker does.
    const { exports, answer } = await runEngine(instrumented, glue);
    const note = (use: Use): void => {
      const memory = exports.memory as WebAssembly.Memory;
      const start = memory.grow(PROFILE_PAGES) * WASM_PAGE;
      const length = (exports.__write_profile as (start: number, room: number) => number)(start, PROFILE_PAGES * WASM_PAGE);
      new Uint32Array(memory.buffer.slice(start + PROFILE_HEAD, start + length)).forEach((ran, index) => {
        uses[index] ??= new Set();
        if (ran) uses[index].add(use);
      });
    };
    // Every field that the page sends, as each type has code of its own to read it.
    const target = { mcpu, mattr: "", skip_cache_invalidations: false };
    const options = { target, canonicalize: false, hints: false, includes: [], symbols: [] };
    const { Analyzed } = answer(analysisOf({ source, options })) as Extract<Reply, { Analyzed: unknown }>;
    // A long text comes as bytes, and a pasted one with a target to assume.
    answer(analysisOf({ source: new TextEncoder().encode(source), options, assumed: { ...target, mcpu: "gfx942" } }));
    note(language);
    if (language.startsWith("occasional")) return "";
    answer("Follow");
    note("workgroup");
    return Analyzed.view.output?.changes.map(({ text }) => Buffer.from(text as Uint8Array).toString()).join("") ?? "";
  };
  for (const path of TRAINING.filter((name) => IR.test(name) || ASSEMBLY.test(name))) {
    const text = readFileSync(path, "utf8");
    for (const mcpu of PROCESSORS) {
      if (OCCASIONAL.test(path)) await train(IR.test(path) ? "occasional-ir" : "occasional-assembly", text, mcpu);
      // Compiled code names its own target.
      else if (IR.test(path)) await train("assembly", await train("ir", text, mcpu));
      else await train("assembly", text, mcpu);
    }
  }
  await train("first visit", readFileSync(FIRST_EXAMPLE, "utf8"), "gfx942");
  return uses;
}

/** In expressions, by index. */
function sizesOfFunctions(path: string): number[] {
  const listing = execFileSync("wasm-opt", [path, "--nm", "--quiet"], { encoding: "utf8" });
  return [...listing.matchAll(/^ +\d+ : (\d+)$/gm)].map(([, size]) => Number(size));
}

/** The indices of each part's functions. The busiest come last, as calls from a later part are the more direct. */
function partition(uses: Set<Use>[], sizes: number[]): Map<string, number[]> {
  const where = (test: (use: Set<Use>) => boolean): number[] => uses.flatMap((use, index) => (test(use) ? [index] : []));
  const isHelper = (index: number): boolean => (sizes[index] ?? 0) < HELPER;
  const unused = where((use) => use.size === 0);
  const rare = unused.filter((index) => !isHelper(index));
  const total = rare.reduce((sum, index) => sum + (sizes[index] ?? 0), 0);
  const parts = new Map<string, number[]>();
  let before = 0;
  for (const index of rare) {
    const name = `rare${Math.floor((before / total) * RARE_PARTS)}`;
    parts.set(name, [...(parts.get(name) ?? []), index]);
    before += sizes[index] ?? 0;
  }
  const onlyIn = (own: Use, other: Use): number[] =>
    where((use) => use.has(own) && !use.has(other)).filter((index) => (sizes[index] ?? 0) >= SMALL);
  const uncommon = (own: Use, ...others: Use[]): number[] =>
    where((use) => use.has(own) && !use.has("ir") && !use.has("assembly") && !others.some((other) => use.has(other)));
  return new Map([
    ...parts,
    ["helpers", unused.filter(isHelper)],
    ["occasional-assembly", uncommon("occasional-assembly", "occasional-ir")],
    ["occasional-ir", uncommon("occasional-ir")],
    ["workgroup", uncommon("workgroup", "occasional-ir", "occasional-assembly")],
    ["assembly", onlyIn("assembly", "ir")],
    ["ir", onlyIn("ir", "assembly").filter((index) => !uses[index]?.has("first visit"))],
    ["first", onlyIn("ir", "assembly").filter((index) => uses[index]?.has("first visit"))],
  ]);
}

export interface Split {
  primary: Buffer;
  /** By the namespace from which the primary module imports their placeholders. */
  parts: Map<string, Buffer>;
}

/** There are no parts in a debug build, and where Binaryen's `wasm-split` is missing. */
export async function splitEngine(path: string, glue: string): Promise<Split> {
  const parts = new Map<string, Buffer>();
  if (process.env.TRUNK_PROFILE !== "release") return { primary: readFileSync(path), parts };
  if (spawnSync("wasm-split", ["--version"]).error) {
    console.warn("wasm-split (of Binaryen) is not on PATH, so a first visit will load the whole engine.");
    return { primary: readFileSync(path), parts };
  }
  const folder = mkdtempSync(join(tmpdir(), "wavefence-"));
  const [primary, part, list] = [join(folder, "primary"), join(folder, "part"), join(folder, "list")];
  execFileSync("wasm-split", [path, "--instrument", "-o", part]);
  const uses = await usesOfFunctions(await WebAssembly.compile(readFileSync(part)), glue);
  copyFileSync(path, primary);
  // Binaryen names a function by its index among those that are left.
  let left = [...uses.keys()];
  for (const [name, functions] of partition(uses, sizesOfFunctions(path))) {
    writeFileSync(list, functions.map((index) => left.indexOf(index)).join("\n"));
    left = left.filter((index) => !functions.includes(index));
    const options = [`--split-funcs=@${list}`, `--placeholder-namespace=${name}`, "--export-prefix=%", "--no-validation"];
    execFileSync("wasm-split", [primary, ...options, "-o1", primary, "-o2", part]);
    parts.set(name, readFileSync(part));
  }
  const split = { primary: readFileSync(primary), parts };
  rmSync(folder, { recursive: true });
  return split;
}
