// The worker's answer to a keystroke, in the site's own worker and in a native build of the same code.

import { execFileSync } from "node:child_process";

import type { Browser } from "@playwright/test";

import { analysisOf } from "../engine";
import { ROOT } from "../site";
import { percentile, printHead, printRow } from "./figures";
import { KINDS } from "./texts";

const [LINES, RUNS] = [10_000, 41];

/** In the page. A run is timed from the query to its answer, so the messages count against wasm. */
async function inWorker([first, runs]: [unknown, number]): Promise<number[]> {
  let answered: (value?: unknown) => void;
  const answer = (): Promise<unknown> => new Promise((resolve) => (answered = resolve));
  const { editor } = window as unknown as { editor: { startWorker: (listener: () => void) => Worker } };
  const worker = editor.startWorker(() => answered());
  await answer();
  const times: number[] = [];
  for (let run = 0; run <= runs; run++) {
    const start = performance.now();
    worker.postMessage(run === 0 ? first : { Analyze: { is_new: false } });
    await answer();
    times.push(performance.now() - start);
  }
  worker.terminate();
  return times.slice(1);
}

export async function wasmBesideNative(browser: Browser, url: string): Promise<void> {
  const page = await browser.newPage();
  // The TypeScript runner wraps named functions in this.
  await page.addInitScript("window.__name = (named) => named");
  await page.goto(url);
  await page.getByTestId("summary").waitFor();
  const command = `run --quiet --locked --release -p wavefence-web --example time-native -- ${RUNS}`.split(" ");
  printHead("Text", "Lines", "Native (ms)", "wasm (ms)", "Ratio");
  for (const [name, make] of KINDS) {
    const query = analysisOf({ source: make(LINES), options: { target: { mcpu: "gfx942" } } });
    const printed = execFileSync("cargo", command, { cwd: ROOT, input: JSON.stringify(query), encoding: "utf8" });
    const native = percentile(JSON.parse(printed) as number[], 0.5);
    const wasm = percentile(await page.evaluate(inWorker, [query, RUNS] satisfies [unknown, number]), 0.5);
    printRow(name, LINES, native.toFixed(1), wasm.toFixed(1), `${(wasm / native).toFixed(2)}x`);
  }
  await page.close();
}
