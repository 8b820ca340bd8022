// The analysis of a whole text, in the site's own worker and in a native build of the same code.

import { execFileSync } from "node:child_process";

import type { Browser } from "@playwright/test";

import { analysisOf } from "../engine";
import { ROOT } from "../site";
import { percentile, printHead, printRow } from "./figures";
import { KINDS } from "./texts";

const [LINES, RUNS] = [10_000, 300];
/** A browser runs wasm unoptimized at first, so both the first runs and the last are given. */
const RUNS_COUNTED = 30;

/** In the page. A run is timed from the query to its answer, so the messages count against wasm. */
async function inWorker(queries: unknown[]): Promise<number[]> {
  let answered: (value?: unknown) => void;
  const answer = (): Promise<unknown> => new Promise((resolve) => (answered = resolve));
  const { editor } = window as unknown as { editor: { startWorker: (listener: () => void) => Worker } };
  const worker = editor.startWorker(() => answered());
  await answer();
  const times: number[] = [];
  for (const query of queries) {
    const start = performance.now();
    worker.postMessage(query);
    await answer();
    times.push(performance.now() - start);
  }
  worker.terminate();
  return times;
}

export async function wasmBesideNative(browser: Browser, url: string): Promise<void> {
  const page = await browser.newPage();
  // The TypeScript runner wraps named functions in this.
  await page.addInitScript("window.__name = (named) => named");
  await page.goto(url);
  await page.getByTestId("summary").waitFor();
  const command = "run --quiet --locked --release -p wavefence-web --example time-native".split(" ");
  printHead("Text", "Lines", "Native (ms)", "wasm (ms)", "Ratio", "wasm in its first runs (ms)");
  for (const [name, make] of KINDS) {
    // With other options each time, no function is kept from the last run.
    const options = (run: number): unknown => ({ target: { mcpu: "gfx942" }, symbols: [{ name: "run", value: `${run}` }] });
    const again = Array.from({ length: RUNS }, (_, run) => ({ Analyze: { options: options(run + 1), is_new: false } }));
    const queries = [analysisOf({ source: make(LINES), options: options(0) }), ...again];
    const printed = execFileSync("cargo", command, { cwd: ROOT, input: JSON.stringify(queries), encoding: "utf8" });
    const inWasm = await page.evaluate(inWorker, queries);
    const late = (times: number[]): number => percentile(times.slice(-RUNS_COUNTED), 0.5);
    const [native, wasm, early] = [late(JSON.parse(printed) as number[]), late(inWasm), late(inWasm.slice(0, RUNS_COUNTED))];
    printRow(name, LINES, native.toFixed(1), wasm.toFixed(1), `${(wasm / native).toFixed(2)}x`, early.toFixed(1));
  }
  await page.close();
}
