// The user moves on while the worker is busy. Its late answers must not reach another text or another view.

import { expect } from "@playwright/test";

import { holdQuery } from "./faults";
import { type Playground, RACE, test } from "./playground";

const REPAIRED = RACE.replace("  v_add_f32 v0, v1", "  s_waitcnt vmcnt(1)\n$&").replace("  v_add_f32 v0, v0", "  s_waitcnt vmcnt(0)\n$&");

async function output(app: Playground, whileAsked?: () => Promise<void>): Promise<string> {
  return (await app.download("Download", whileAsked))[1].toString();
}

/** The worker answers in order, so all that was asked before has been answered once this has. */
async function expectCard(app: Playground): Promise<void> {
  for (const [line, mnemonic] of [[6, "s_endpgm"], [2, "global_load_dword"]] as const) {
    await app.goToLine(line);
    await expect(app.page.getByRole("region", { name: "At the cursor" })).toContainText(mnemonic);
  }
}

test("a comparison that was asked for one text is not made of the next", async ({ app }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  await app.example("Porting a fence");
  await expect(app.page.getByTestId("tally")).toBeVisible();
  const busy = await holdQuery(app.page, "SideBySide");
  await app.page.getByLabel("Only differences").click();
  await busy.isHeld();
  await app.page.getByLabel("Only differences").click();
  await app.page.goBack();
  await app.expectSource(RACE);
  await busy.release();
  await expect(app.findings).toHaveCount(2);
  expect(await output(app)).toBe(REPAIRED);
});

test("Fix all that was asked for one text leaves the next alone", async ({ app }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  const busy = await holdQuery(app.page, "Inspect");
  await app.goToLine(4);
  await busy.isHeld();
  await app.button("Fix all").click();
  const other = RACE.replace("k:", "other:");
  await app.paste(other);
  await busy.release();
  await expect(app.outputLine("other:")).toBeVisible();
  await expectCard(app);
  await app.expectSource(other);
});

test("a comparison that comes after its view was left is not saved as the output", async ({ app }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  await app.button("Diff").click();
  await app.paste(REPAIRED, app.page.getByRole("textbox", { name: "After" }));
  for (const [view, query] of [["Side by side", "SideBySide"], ["Diff", "Diff"]] as const) {
    await app.button("Assembly").click();
    const busy = await holdQuery(app.page, query);
    await app.button(view).click();
    await busy.isHeld();
    await app.button("Assembly").click();
    expect(await output(app), `while ${view} is worked on`).toBe(REPAIRED);
    await busy.release();
    await expectCard(app);
    expect(await output(app), view).toBe(REPAIRED);
  }
});

test("a comparison that is saved straight after a key has that key", async ({ app }) => {
  await app.paste(RACE);
  await app.button("Side by side").click();
  await app.page.getByLabel("Add a target").selectOption("gfx90a");
  await expect(app.page.getByTestId("tally")).toBeVisible();
  await app.goToLine(3);
  const busy = await holdQuery(app.page, "Analyze");
  await app.page.keyboard.type("0");
  await busy.isHeld();
  expect(await output(app, busy.release)).toContain("offset:40");
});
