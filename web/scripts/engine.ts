// Runs the worker's wasm in Node.js, with a stand-in for web/editor/in-worker.ts.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import { deflateSync } from "node:zlib";

import type { Glue } from "../editor/programs";

export const ENCODINGS = join(import.meta.dirname, "../../crates/isa/src/generated/encodings");

type Answer = (query: unknown) => unknown;

export interface Request {
  source: string | Uint8Array;
  options: unknown;
  assumed?: unknown;
}

export interface Running {
  exports: WebAssembly.Exports;
  answer: Answer;
}

/** `glue` is the text of a function that gives wasm-bindgen's. */
export async function runEngine(module: WebAssembly.Module, glue: string): Promise<Running> {
  let answer: Answer = () => undefined;
  const table = (family: string): Buffer => deflateSync(readFileSync(join(ENCODINGS, `${family}.txt`)));
  const host = { serve: (_: unknown, answerer: Answer) => (answer = answerer), post: console.error, table };
  const bindings = (runInThisContext(`(host) => ${glue}`) as (_: typeof host) => Glue)(host);
  const exports = await bindings()({ module_or_path: module });
  return { exports, answer };
}

/** The query that the page sends for a new text. */
export function analysisOf({ source, options, assumed }: Request): unknown {
  return { Analyze: { change: { first: 0, end: 2 ** 32 - 1, text: source }, options, assumed, stage: undefined, is_new: true } };
}
