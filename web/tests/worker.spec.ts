import { expect, type Page } from "@playwright/test";

import { addFaults } from "./faults";
import { Playground, RACE, test } from "./playground";

async function withFaults(page: Page, url: string): Promise<Playground> {
  await addFaults(page);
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
  await expect(app.alert).toContainText(/The engine stopped: panicked at .*host\.rs/);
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
  await page.context().route(/engine-\w+\.wasm$/, (route) => route.fulfill({ body: "damaged" }), { times: 1 });
  const app = new Playground(page, site.url);
  await page.goto(site.url);
  await expect(app.alert).toContainText("The engine stopped");
  await expect(app.source).toContainText("hand_over");
  // It does not start again by itself.
  await page.waitForTimeout(1500);
  await expect(app.alert).toBeVisible();
  await app.button("Try again").click();
  await app.expectOutput("whole");
});
