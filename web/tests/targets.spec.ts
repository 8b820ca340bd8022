// Whose target a text is judged for, and what stands in while it has a typo.

import { expect, type Locator } from "@playwright/test";

import { ACQUIRE, type Playground, RACE, test, violations } from "./playground";

/** gfx942 needs a wait state here, and gfx90a does not. */
const LISTING = `0000000000001600 <k>:
	v_exp_f32_e32 v1, v0 // 000000001600: 7E024100
	v_add_f32_e32 v2, v1, v1 // 000000001604: 02040301
	s_endpgm // 000000001608: BF810000
`;

const assumed = (app: Playground): Locator => app.page.getByRole("group", { name: "Assumed target" });
const summary = (app: Playground): Locator => app.page.getByTestId("summary");

test("an assumed target is said to be so, with the verdict on each that fits, until one is picked", async ({ app }) => {
  await expect(assumed(app)).toHaveCount(0);
  await app.paste(LISTING);
  await expect(assumed(app)).toContainText("gfx942 is assumed. The verdict differs");
  await expect(summary(app)).toContainText("The target is assumed");
  expect(await violations(app.page)).toEqual([]);
  await app.visit(await app.copyLink());
  await app.page.reload();
  await assumed(app).locator("dt:text-is('No finding') + dd").getByRole("button", { name: "gfx90a" }).click();
  await expect(summary(app)).toContainText(/^Clean.*for gfx90a/);
  await expect(assumed(app)).toHaveCount(0);

  await app.paste(RACE);
  await expect(assumed(app)).toContainText(/gfx90a is assumed.*Same verdict on all \d+ that fit/);
});

test("a choice stays with the text that it was made for, also through undo and redo", async ({ app }) => {
  await app.paste(RACE);
  await app.target.selectOption("gfx906");
  await app.paste('.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"\n' + RACE);
  await expect(summary(app)).toContainText("for gfx1030");
  await app.example("Counting loads");
  await expect(app.target).toHaveValue("gfx942");
  await app.page.keyboard.press("ControlOrMeta+z");
  await expect(summary(app)).toContainText("for gfx1030");
  await app.page.keyboard.press("ControlOrMeta+z");
  await app.expectSource(RACE);
  await expect(app.target).toHaveValue("gfx906");
  await app.page.keyboard.press("ControlOrMeta+Shift+Z");
  await expect(summary(app)).toContainText("for gfx1030");

  const runs = ["-mcpu=gfx900", "-mcpu=gfx700 -amdgcn-skip-cache-invalidations"];
  await app.paste(runs.map((flags) => `; RUN: llc -mtriple=amdgcn-amd-amdpal ${flags} < %s\n`).join("") + ACQUIRE);
  await app.button("gfx700 PAL no invalidations").click();
  await app.paste(ACQUIRE);
  await expect(app.outputLine("buffer_wbinvl1_vol")).toBeVisible();
});

test("a typo leaves the last result in every view, marked as stale", async ({ app }) => {
  const stale = app.page.getByText("Stale", { exact: true });
  await app.paste(`${ACQUIRE}define void @other() {\n  fence release\n  ret void\n}\n`);
  await app.button("All targets").click();
  await app.typeAfterLine(2, " x");
  await expect(stale).toBeVisible();
  await expect(app.page.locator("caption code")).toContainText("load atomic");
  await app.button("Side by side").click();
  await expect(app.page.locator(".columns")).toContainText("buffer_inv sc1");
  await expect(stale).toBeVisible();
  await app.button("Assembly").click();
  await app.target.selectOption("gfx1200");
  await expect(app.outputLine("global_inv")).toBeVisible();
  await app.expectOutput("stale");
  await app.menu("Output");
  await expect(app.button("Download")).toBeDisabled();
  await app.goToLine(2);
  await app.page.keyboard.press("Backspace");
  await expect(stale).toHaveCount(0);
});
