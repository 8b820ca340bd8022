// Splits the engine into the functions that a first visit runs, and the rest. web/editor/in-worker.ts joins them.
//
// With Brotli the first result then needs 926 kB in place of about 1.79 MB, and the goal is 1 MB: see "A first visit" in
// docs/performance.md.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { analysisOf, runEngine } from "./engine";

const WASM_PAGE = 1 << 16;
/** A profile has four bytes for each function. */
const PROFILE_PAGES = 8;

async function profile(instrumented: Buffer, glue: string): Promise<Uint8Array> {
  const query = analysisOf((await runEngine(instrumented, glue)).firstRequest());
  // The allocator's paths depend on what ran before, so this starts afresh, as a worker does.
  const { exports, answer } = await runEngine(instrumented, glue);
  answer(query);
  answer(query);
  const memory = exports.memory as WebAssembly.Memory;
  const start = memory.grow(PROFILE_PAGES) * WASM_PAGE;
  const length = (exports.__write_profile as (start: number, room: number) => number)(start, PROFILE_PAGES * WASM_PAGE);
  return new Uint8Array(memory.buffer, start, length);
}

/** Gives the two parts, or the whole engine in a debug build and where Binaryen's `wasm-split` is missing. */
export async function splitEngine(path: string, glue: string): Promise<Buffer[]> {
  if (process.env.TRUNK_PROFILE !== "release") return [readFileSync(path)];
  if (spawnSync("wasm-split", ["--version"]).error) {
    console.warn("wasm-split (of Binaryen) is not on PATH, so a first visit will load the whole engine.");
    return [readFileSync(path)];
  }
  const folder = mkdtempSync(join(tmpdir(), "wavefence-"));
  const scratch = (name: string): string => join(folder, name);
  const split = (...options: string[]): unknown => execFileSync("wasm-split", [path, ...options]);
  split("--instrument", "-o", scratch("instrumented"));
  writeFileSync(scratch("profile"), await profile(readFileSync(scratch("instrumented")), glue));
  const outputs = ["-o1", scratch("first"), "-o2", scratch("rest")];
  split(`--profile=${scratch("profile")}`, "--no-placeholders", "--export-prefix=%", ...outputs);
  const parts = ["first", "rest"].map((name) => readFileSync(scratch(name)));
  rmSync(folder, { recursive: true });
  return parts;
}
