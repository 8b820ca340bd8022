// The product has no switch that breaks it, so tests serve the real worker with a fault put in front.

import type { Page } from "@playwright/test";

/** A query that is not one makes the worker's Rust panic. */
const FAULTS = `addEventListener("message", (event) => {
  const text = event.data.Analyze?.change?.text ?? event.data.Explore ?? "";
  if (text.includes("PANIC")) Object.defineProperty(event, "data", { value: "nonsense" });
  while (text.includes("HANG"));
});`;

/** A page's script holds its worker's, as a JSON string. */
export async function addFaults(page: Page, faults = FAULTS): Promise<void> {
  await page.context().route(/(?:index|litmus)-\w+\.js$/, async (route) => {
    const response = await route.fetch();
    const body = (await response.text()).replace('{"script":"', (start) => start + JSON.stringify(faults).slice(1, -1));
    await route.fulfill({ response, body });
  });
}
