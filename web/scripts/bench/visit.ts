// A first visit: what it has asked for when the first result is painted, and how long that takes.

import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { brotliCompressSync } from "node:zlib";

import type { Browser } from "@playwright/test";

import { ROOT } from "../site";
import { percentile, printHead, printRow } from "./figures";

const VISITS = 7;

const WATCH = `window.shown = new Promise((resolve) => requestAnimationFrame(function look() {
  if (document.querySelector(".note")) setTimeout(() => resolve(performance.now()));
  else requestAnimationFrame(look);
}))`;

export async function firstVisit(browser: Browser, url: string): Promise<void> {
  const times: number[] = [];
  const isBefore = new Map([["index.html", true]]);
  for (let visit = 0; visit < VISITS; visit++) {
    const page = await browser.newPage();
    await page.addInitScript(WATCH);
    await page.goto(url);
    const shown = await page.evaluate<number>("window.shown");
    await page.waitForTimeout(1000);
    const loads = await page.evaluate(() =>
      performance.getEntriesByType("resource").map(({ name, startTime }) => ({ name, startTime })),
    );
    for (const { name, startTime } of loads.filter((load) => load.name.startsWith(url))) {
      isBefore.set(basename(name), startTime < shown || isBefore.get(basename(name)) === true);
    }
    times.push(shown);
    await page.close();
  }
  printHead("File", "kB", "kB with Brotli", "Asked for");
  let total = 0;
  for (const [name, before] of isBefore) {
    const bytes = readFileSync(join(ROOT, "dist", name));
    const packed = brotliCompressSync(bytes).length / 1000;
    if (before) total += packed;
    printRow(name.replace(/-[\da-f]{16}/, ""), bytes.length / 1000, packed, before ? "before" : "after");
  }
  console.log(`\nThe first result takes ${total.toFixed()} kB with Brotli, and ${percentile(times, 0.5).toFixed()} ms.`);
}
