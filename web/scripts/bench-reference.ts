// Times a search in the reference in dist/: from the input event until its hits are laid out.

import { chromium } from "@playwright/test";

import { launchOptions, serve } from "./site";

const SEARCHES = ["global_load_b128", "atomically 64-bit float", "v_wmma_f32 fp8", "ds_read_b32", "transposes"];

const [site, browser] = await Promise.all([serve(), chromium.launch(launchOptions)]);
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.goto(`${site.url}reference.html#gfx1250`);
await page.getByRole("searchbox").waitFor();
const times: number[] = [];
for (const typed of SEARCHES.flatMap((words) => Array.from(words, (_, last) => words.slice(0, last + 1)))) {
  await page.waitForTimeout(60);
  const time = await page.evaluate<number>(`(async () => {
    const box = document.querySelector("input[type=search]");
    const start = performance.now();
    box.value = ${JSON.stringify(typed)};
    box.dispatchEvent(new InputEvent("input", { bubbles: true }));
    // The page draws in a microtask, and reading a size lays it out.
    for (let turn = 0; turn < 10; turn++) await null;
    document.querySelector("nav ul").scrollHeight;
    return performance.now() - start;
  })()`);
  times.push(time);
}
const [median, most] = [0.5, 0.95].map((share) => times.sort((a, b) => a - b)[Math.floor(share * times.length)]?.toFixed(1));
console.log(`${times.length} keystrokes: median ${median} ms, 95th percentile ${most} ms`);
console.log(`The last shows: ${await page.getByRole("status").innerText()}`);
await browser.close();
site.close();
