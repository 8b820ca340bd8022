// The product has no switch that breaks it, so tests serve the real worker with a fault put in front.

import { expect, type Page } from "@playwright/test";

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

/** Keeps the next query of this kind from the worker, which to the page is then busy with it. */
export async function holdQuery(page: Page, kind: string): Promise<Record<"isHeld" | "release", () => Promise<void>>> {
  const hold = await page.evaluateHandle((held) => {
    const state: { post?: () => void } = {};
    const post = Reflect.get(Worker.prototype, "postMessage");
    Worker.prototype.postMessage = function (this: Worker, ...message: [object]): void {
      const send = (): void => {
        post.apply(this, message);
      };
      if (!state.post && Object.keys(message[0]).includes(held)) state.post = send;
      else send();
    };
    return state;
  }, kind);
  return {
    isHeld: () => expect.poll(() => hold.evaluate((state) => "post" in state)).toBe(true),
    release: () => hold.evaluate((state) => state.post?.()),
  };
}
