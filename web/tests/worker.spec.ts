// The product has no switch that breaks it, so these tests serve the real worker with a fault put in front.

import { expect, type Page } from "@playwright/test";

import { Playground, RACE, test } from "./playground";

/** A query that is not one makes the worker's Rust panic. */
const FAULTS = `addEventListener("message", (event) => {
  const text = event.data.Analyze?.change?.text ?? "";
  if (text.includes("PANIC")) Object.defineProperty(event, "data", { value: "nonsense" });
  while (text.includes("HANG"));
});`;

async function withFaults(page: Page, url: string): Promise<Playground> {
  await page.context().route(/worker-\w+\.js$/, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: FAULTS + (await response.text()) });
  });
  const app = new Playground(page, url);
  await app.visit();
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  return app;
}

async function expectRecovery(app: Playground, word: string): Promise<void> {
  await app.expectOutput("stale");
  await app.expectSource(RACE.replace("k:", `k: ; ${word}`));
  await app.goToLine(1);
  await app.page.keyboard.press("Backspace");
  await app.expectOutput("whole");
  await expect(app.alert).toHaveCount(0);
  await expect(app.outputLine("k:")).toHaveText(`k: ; ${word.slice(0, -1)}`);
  await expect(app.findings).toHaveCount(2);
}

test("a panic is shown with its message, loses no text, and the next edit recovers", async ({ page, site }) => {
  const app = await withFaults(page, site.url);
  await app.typeAfterLine(1, " ; PANIC");
  await expect(app.alert).toContainText(/The engine stopped: panicked at .*worker\.rs/);
  expect(await app.copyLink()).toContain("#v1.");
  await expectRecovery(app, "PANIC");
});

test("a hang is ended at the limit", async ({ page, site }) => {
  await page.clock.install();
  const app = await withFaults(page, site.url);
  await app.typeAfterLine(1, " ; HANG");
  await expect(page.getByText("Working")).toBeVisible();
  await page.clock.fastForward(15_000);
  await expect(app.alert).toContainText("did not answer within the limit of 15 s");
  await expectRecovery(app, "HANG");
});

test("a hang can be stopped by hand", async ({ page, site }) => {
  const app = await withFaults(page, site.url);
  await app.typeAfterLine(1, " ; HANG");
  await app.button("Stop").click();
  await expect(app.alert).toContainText("The engine stopped");
  await expectRecovery(app, "HANG");
});

test("an engine that fails to load says so, and can be tried again", async ({ page, site }) => {
  await page.context().route(/worker-\w+\.wasm$/, (route) => route.fulfill({ body: "damaged" }), { times: 1 });
  const app = new Playground(page, site.url);
  await page.goto(site.url);
  await expect(app.alert).toContainText("The engine stopped");
  await expect(app.source).toContainText("hand_over");
  await app.button("Try again").click();
  await app.expectOutput("whole");
});

test("the page asks for nothing but its own files", async ({ page, site }) => {
  const requests: string[] = [];
  page.context().on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
  const app = new Playground(page, site.url);
  await app.visit();
  await app.paste(RACE);
  await app.copyLink();
  expect(requests.length).toBeGreaterThan(3);
  expect(requests.filter((request) => !request.startsWith(`GET ${site.url}`))).toEqual([]);
});
