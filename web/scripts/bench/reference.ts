// Times a search in the reference in dist/: the page's CPU time from a key to the frame that shows its hits.

import type { Browser } from "@playwright/test";

import { percentile } from "./figures";

const SEARCHES = ["global_load_b128", "atomically 64-bit float", "v_wmma_f32 fp8", "ds_read_b32", "transposes"];

export async function search(browser: Browser, url: string): Promise<void> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(`${url}reference.html#gfx1250`);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const spent = async (): Promise<number> => {
    await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN);
  };
  const times: number[] = [];
  for (const words of SEARCHES) {
    await page.getByRole("searchbox").fill("");
    for (const key of words) {
      const before = await spent();
      await page.keyboard.type(key);
      times.push((await spent()) - before);
    }
  }
  const [median, most] = [0.5, 0.95].map((share) => percentile(times, share).toFixed(1));
  console.log(`\nA key in the reference's search: median ${median} ms, 95th percentile ${most} ms, of ${times.length}.`);
  await page.close();
}
