// From a key going down to the end of the frame that shows its effect in the output; and the page's longest task.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import type { Browser, Page } from "@playwright/test";

import { ROOT } from "../site";
import { percentile, printHead, printRow } from "./figures";
import { KINDS } from "./texts";

const SIZES: [lines: number, keystrokes: number][] = [[300, 40], [10_000, 40], [200_000, 10]];
/** A draft is written within this time of the last key. */
const DRAFT_MS = (chars: number): number => 1500 + chars / 1000;

/** It asks for a frame only once the output has changed. Looking in every frame would cause frames, and delay that one. */
const WATCH_KEY = `void (window.answered = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
  const output = document.querySelector('[data-testid="output"] .cm-content');
  const before = output.textContent;
  new MutationObserver((_, observer) => {
    if (output.textContent === before) return;
    observer.disconnect();
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(performance.now() - timeStamp);
    requestAnimationFrame(() => port2.postMessage(0));
  }).observe(output, { subtree: true, childList: true, characterData: true });
}, { once: true, capture: true })))`;

/** The browser reports only tasks of 50 ms or more. */
const WATCH_TASKS = `window.longest = 0; new PerformanceObserver((list) => {
  for (const { duration } of list.getEntries()) window.longest = Math.max(window.longest, duration);
}).observe({ type: "longtask" })`;

async function takeLongestTask(page: Page): Promise<string | number> {
  return (await page.evaluate<number>("[window.longest, (window.longest = 0)][0]")) || "under 50";
}

async function visit(browser: Browser, url: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, permissions: ["clipboard-write"] });
  await page.goto(url);
  await page.getByTestId("output").locator(".note").first().waitFor();
  return page;
}

async function paste(page: Page, text: string): Promise<void> {
  await page.evaluate((copied) => navigator.clipboard.writeText(copied), text);
  await page.getByTestId("source").locator(".cm-content").focus();
  await page.evaluate(WATCH_TASKS);
  for (const key of ["ControlOrMeta+a", "ControlOrMeta+v"]) await page.keyboard.press(key);
  await arrive(page);
}

async function open(page: Page, text: string): Promise<void> {
  const path = join(ROOT, "target", "keystroke-input");
  writeFileSync(path, text);
  await page.evaluate(WATCH_TASKS);
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Open…" }).click();
  await (await chooser).setFiles(path);
  await arrive(page);
}

/** Waits for the new text's output, and puts the cursor after the constant. */
async function arrive(page: Page): Promise<void> {
  await page.getByTestId("source").getByText("hand_over").waitFor({ state: "detached" });
  await page.getByTestId("output").getByText("hand_over").first().waitFor({ state: "detached" });
  await page.getByTestId("output").and(page.locator('[data-state="whole"]')).waitFor();
  // The last text's output may be all that has gone, so far.
  await page.getByTestId("output").getByText(/\b(?:1000|0x3e8)\b/).first().waitFor();
  await page.getByTestId("source").locator(".cm-content").focus();
  for (const key of ["ControlOrMeta+Home", "End", "End"]) await page.keyboard.press(key);
}

async function type(page: Page, keystrokes: number): Promise<number[]> {
  const samples: number[] = [];
  for (let key = 1; key <= keystrokes; key++) {
    await page.keyboard.press("Shift+ArrowLeft");
    await page.evaluate(WATCH_KEY);
    // An uneven pause, so that keys fall at every point of a frame.
    await page.waitForTimeout(120 + (key % 17));
    await page.keyboard.press(String(key % 10));
    samples.push(await page.evaluate("window.answered"));
  }
  return samples;
}

export async function keystrokes(browser: Browser, url: string): Promise<void> {
  const tasks = ["pasting", "opening", "typing"].map((when) => `Longest task in ${when} (ms)`);
  printHead("Text", "Lines", "Median (ms)", "95th percentile (ms)", ...tasks);
  for (const [name, make] of KINDS) {
    for (const [lines, count] of SIZES) {
      const [text, pasted] = [make(lines), await visit(browser, url)];
      await paste(pasted, text);
      const pasting = await takeLongestTask(pasted);
      await pasted.close();
      const page = await visit(browser, url);
      await open(page, text);
      const opening = await takeLongestTask(page);
      const samples = await type(page, count);
      await page.waitForTimeout(DRAFT_MS(text.length));
      const figures = [percentile(samples, 0.5), percentile(samples, 0.95)];
      printRow(name, lines, ...figures, pasting, opening, await takeLongestTask(page));
      await page.close();
    }
  }
}
