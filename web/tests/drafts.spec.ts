import { randomBytes } from "node:crypto";

import { expect } from "@playwright/test";

import { ACQUIRE, RACE, test } from "./playground";

test("a draft survives a reload straight after a keystroke, with its target", async ({ app }) => {
  await app.paste(RACE);
  await app.target.selectOption("gfx908");
  await app.typeAfterLine(1, " ; mine");
  await app.page.reload();
  await app.expectSource(RACE.replace("k:", "k: ; mine"));
  await expect(app.target).toHaveValue("gfx908");
});

test("opening a link, editing it, an example and a paste all leave a draft alone", async ({ app }) => {
  const link = await app.copyLink();
  await app.paste(RACE);
  await app.typeAfterLine(1, " ; mine");
  await app.page.goto(link);
  await expect(app.source).toContainText("hand_over");
  await app.typeAfterLine(1, " theirs");
  await app.example("Counting loads");
  await app.paste(ACQUIRE);

  await app.menu("Drafts");
  await expect(app.page.locator(".draft code")).toHaveText(["@f", "@hand_over", "k"]);
  await app.button(/^k /).click();
  await app.expectSource(RACE.replace("k:", "k: ; mine"));
});

test("a key typed on a busy page does not undo the opening of a link", async ({ app }) => {
  const link = await app.copyLink();
  await app.paste(RACE);
  await app.goToLine(1);
  // Yew takes itself to be over its time, and its next turn comes late.
  await app.page.evaluate(() => {
    const timer = setTimeout;
    let time = Date.now();
    Date.now = () => (time += 20);
    Object.assign(window, { setTimeout: (work: () => void, delay: number) => timer(work, delay || 1500) });
  });
  await app.page.keyboard.type(" ; mine", { delay: 20 });
  await app.page.goto(link);
  await expect(app.source).toContainText("hand_over");
  await app.page.goBack();
  await app.expectSource(RACE.replace("k:", "k: ; mine"));
});

test("two tabs that edit one draft each keep their own text", async ({ app }) => {
  await app.paste(RACE);
  await app.menu("Drafts");
  const tab = await app.inNewTab();
  await tab.expectSource(RACE);
  await tab.typeAfterLine(1, " ; second");
  await app.typeAfterLine(1, " ; first");
  await tab.page.reload();
  await app.page.reload();
  await tab.expectSource(RACE.replace("k:", "k: ; second"));
  await app.expectSource(RACE.replace("k:", "k: ; first"));
});

test("a text that finds the storage full is told of, outlives a reload, and gets the room of a deleted draft", async ({ app }) => {
  const link = await app.copyLink();
  await app.paste(`old:\n; ${randomBytes(1000).toString("hex")}\n`);
  await app.menu("Drafts");
  await app.page.evaluate(() => {
    for (let size = 1 << 23; size > 0; size >>= 1) {
      try {
        localStorage.setItem(`filler ${size}`, "x".repeat(size));
      } catch {
        // A smaller piece may still fit.
      }
    }
  });
  await app.paste(RACE);
  await expect(app.alert).toContainText("This text is not being kept as a draft");
  await expect(app.findings).toHaveCount(2);
  await app.page.goto(link);
  await expect(app.alert).toContainText("An earlier text");
  await app.page.goBack();
  await app.expectSource(RACE);
  const prompts: string[] = [];
  app.page.on("dialog", (dialog) => void (prompts.push(dialog.type()), dialog.accept()));
  await app.page.reload();
  expect(prompts).toEqual(["beforeunload"]);
  await app.expectSource(RACE);
  await app.menu("Drafts");
  await app.button("Delete old").click();
  await expect(app.alert).toHaveCount(0);
  await (await app.inNewTab()).expectSource(RACE);
});

test("a double click deletes one draft, and that can be undone", async ({ app }) => {
  const titles = app.page.locator(".draft code");
  for (const name of ["a", "b", "c"]) await app.paste(RACE.replace("k", name));
  await app.menu("Drafts");
  await app.button("Delete b").dblclick();
  await expect(titles).toHaveText(["c", "a"]);
  await app.button("Undo deleting b").click();
  await expect(titles).toHaveText(["c", "b", "a"]);
});

test("another tab's deleting and editing take nothing from this one", async ({ app }) => {
  await app.paste(RACE);
  await app.menu("Drafts");
  const tab = await app.inNewTab();
  await tab.menu("Drafts");
  await tab.button("Delete k").click();
  await expect(app.alert).toContainText("deleted in another tab");
  await app.example("Counting loads");
  await tab.page.reload();
  await tab.typeAfterLine(1, " ; theirs");
  await tab.menu("Drafts");
  await app.page.reload();
  await app.page.goBack();
  await app.expectSource(RACE);
});

// Never change these. They were made with Python's json, zlib and base64, from the documented format.
const STORED_TEXT = "kept:\n  ds_load_b32 v0, v1\n  v_mov_b32 v2, v0\n";
const STORED_LINK = "v1.eJwly0sKgCAUAMCrPN7ahZ-dV8mQSovIH5kSRHdPaTswD-ZYzsWiBDxsuqQKACZrFyejZ8GhUgKVda3ax_obb0ZVQALol1R63tabMUo7uT3Y3GwQBMT4fgaKHU0";
const STORED_DRAFT = `{"saved":1798761600000,"title":"kept","link":"${STORED_LINK}"}`;

test("a stored link of format 1 opens", async ({ app }) => {
  await app.page.goto(`${app.url}#${STORED_LINK}`);
  await app.expectSource(STORED_TEXT);
  await expect(app.source.locator(".linked")).toHaveText("v_mov_b32 v2, v0");
  await expect(app.outputLine("s_waitcnt lgkmcnt(0)")).toBeVisible();
});

test("a stored draft of format 1 opens, and a broken one is passed over", async ({ app }) => {
  await app.page.evaluate((draft) => {
    localStorage.setItem("wavefence.draft.1f", draft);
    localStorage.setItem("wavefence.draft.2f", draft.slice(0, -9));
  }, STORED_DRAFT);
  const tab = await app.inNewTab();
  await tab.expectSource(STORED_TEXT);
  await expect(tab.target).toHaveValue("gfx1100");
});

// Never change these either. They have the keys that the first lack.
const STORED_COMPARISON = "v1.eJxtj9FOwzAMRX8l6hMTRUrXvcCvtFMUEreLSByUuGWA-HfiFKQK9hDZOr72vflsclySgeZJNCPZrBJoq577o1hlK9ZuxJGyetOODJLw80so9U4emK8qxHXTHotWjti0ognmdeFr83R9lJqJdwi5oKFvRX8uIJOeq6N108QKPRGkGxFOvxH-WJ02K9JpBqqnB_brOinruWBngw-l8LvkmuLeLCFaKO2kfYaSY9gy8gou3hdN6SgtcOaQEf274oCQAE39AM_KBCNHzBF3zMQQAGlHrEtgyK37zYuzoP5LK76lNxojOqO9-4Af-vUNq2WMOA";
const STORED_COMPARISON_DRAFT = `{"saved":1798761600000,"title":"two (diff)","link":"${STORED_COMPARISON}"}`;

for (const kind of ["link", "draft"]) {
  test(`a stored ${kind} of format 1 opens with its second text, its targets and its toggles`, async ({ app }) => {
    if (kind === "draft") await app.page.evaluate((draft) => localStorage.setItem("wavefence.draft.3f", draft), STORED_COMPARISON_DRAFT);
    const tab = await app.inNewTab(kind === "link" ? `${app.url}#${STORED_COMPARISON}` : app.url);
    await expect(tab.page.getByTestId("second")).toContainText("ds_read_b32 v4, v1");
    await expect(tab.source.locator(".linked")).toHaveText("v_mov_b32 v2, v0");
    await expect(tab.page.getByTestId("summary")).toContainText("for gfx90a: 1 race");
    await tab.button("Side by side").click();
    await expect(tab.page.locator("thead th > code")).toHaveText(["gfx90a", "gfx1100 +cumode", "gfx900 no invalidations"]);
    await expect(tab.page.getByLabel("Only differences")).toBeChecked();
    await expect(tab.page.getByRole("checkbox", { name: "Reasons" })).not.toBeChecked();
  });
}
