// Times a search in the reference in dist/: the page's CPU time from a key to the frame that shows its hits.

import { chromium } from "@playwright/test";

import { launchOptions, serve } from "./site";

const SEARCHES = ["global_load_b128", "atomically 64-bit float", "v_wmma_f32 fp8", "ds_read_b32", "transposes"];

const [site, browser] = await Promise.all([serve(), chromium.launch(launchOptions)]);
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.goto(`${site.url}reference.html#gfx1250`);
const session = await page.context().newCDPSession(page);
await session.send("Performance.enable", { timeDomain: "threadTicks" });

async function spent(): Promise<number> {
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN);
}

const times: number[] = [];
for (const words of SEARCHES) {
  await page.getByRole("searchbox").fill("");
  for (const key of words) {
    const before = await spent();
    await page.keyboard.type(key);
    times.push((await spent()) - before);
  }
}
const [median, most] = [0.5, 0.95].map((share) => times.sort((a, b) => a - b)[Math.floor(share * times.length)]?.toFixed(1));
console.log(`${times.length} keystrokes: median ${median} ms, 95th percentile ${most} ms`);
await browser.close();
site.close();
