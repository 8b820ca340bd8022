// A first visit, and a visit by someone's link: what each asks for before its first result, and when that is painted.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { brotliCompressSync } from "node:zlib";

import type { Browser } from "@playwright/test";

import { ROOT } from "../site";
import { percentile, printHead, printRow } from "./figures";

const VISITS = 7;

/** In the project's folder. `cargo xtask bench` writes these, and the build's training has not seen them. */
const LINKED = {
  "A link to the module": "target/bench/module.ll",
  "A link to the small kernel": "target/bench/kernel-30.ll",
  "A link to the small listing": "target/bench/listing-2000.s",
};

/** The workgroup analysis starts as the first result arrives, so what is asked for from then on is not for that result. */
const WATCH = `window.Worker = class extends Worker {
  constructor(address) {
    super(address);
    this.addEventListener("message", ({ data }) => data.Analyzed && (window.answered ??= Date.now()));
  }
};
window.shown = new Promise((resolve) => requestAnimationFrame(function look() {
  if (document.querySelector('[data-testid="output"][data-state="whole"]')) setTimeout(() => resolve([performance.now(), window.answered]));
  else requestAnimationFrame(look);
}))`;

const sizes = new Map<string, number>();

function withBrotli(file: string): number {
  const size = sizes.get(file) ?? brotliCompressSync(readFileSync(join(ROOT, "dist", file))).length / 1000;
  sizes.set(file, size);
  return size;
}

async function visit(browser: Browser, name: string, url: string): Promise<void> {
  const [times, before] = [new Array<number>(), new Set(["index.html"])];
  for (let count = 0; count < VISITS; count++) {
    const page = await browser.newPage();
    const asked: [file: string, time: number][] = [];
    // The workers' requests count too.
    page.context().on("request", (request) => {
      if (request.url().startsWith("http") && !request.isNavigationRequest()) asked.push([basename(request.url()), Date.now()]);
    });
    await page.addInitScript(WATCH);
    await page.goto(url);
    const [elapsed, answered] = await page.evaluate<[number, number]>("window.shown");
    for (const [file, time] of asked) if (time <= answered) before.add(file);
    times.push(elapsed);
    await page.close();
  }
  printRow(name, before.size, [...before].reduce((sum, file) => sum + withBrotli(file), 0), percentile(times, 0.5));
}

export async function firstVisit(browser: Browser, url: string): Promise<void> {
  printHead("Visit", "Files", "kB with Brotli", "Time (ms)");
  await visit(browser, "The first example", url);
  for (const [name, file] of Object.entries(LINKED)) {
    const words = ["link", "--mcpu=gfx942", `--base=${url}`, file];
    await visit(browser, name, execFileSync("target/release/wavefence", words, { cwd: ROOT, encoding: "utf8" }).trim());
  }
}
