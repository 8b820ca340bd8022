import { expect } from "@playwright/test";

import { RACE, test } from "./playground";

const FIRST_FIXED = RACE.replace("  v_add_f32 v0, v1", "  s_waitcnt vmcnt(1)\n$&");
const ALL_FIXED = FIRST_FIXED.replace("  v_add_f32 v0, v0", "  s_waitcnt vmcnt(0)\n$&");

test("each finding has a button that fixes it alone, and Undo takes that back", async ({ app }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveText([/missing wait.*line 4/, /missing wait.*line 5/]);
  await app.findings.first().getByRole("button", { name: "Fix" }).click();
  await app.expectSource(FIRST_FIXED);
  await expect(app.findings).toHaveText([/missing wait.*line 6/]);
  await app.page.keyboard.press("ControlOrMeta+z");
  await app.expectSource(RACE);
});

test("Fix all leaves nothing to find", async ({ app }) => {
  await app.paste(RACE);
  await app.button("Fix all").click();
  await app.expectSource(ALL_FIXED);
  await expect(app.findings).toHaveCount(0);
  await expect(app.button("Fix all")).toHaveCount(0);
});

test("hints are shown on request", async ({ app }) => {
  await app.paste(ALL_FIXED.replace("vmcnt(1)", "vmcnt(0)"));
  await app.page.getByRole("checkbox", { name: "Hints" }).check();
  await expect(app.findings.first()).toContainText(/too strict|redundant/);
  await app.page.getByRole("checkbox", { name: "Hints" }).uncheck();
  await expect(app.findings).toHaveCount(0);
});

test("marks and fixes land in the right place after emoji", async ({ app }) => {
  const decorate = (text: string): string => `; 🌊🌊 größe\n${text.replace("off\n", "off ; 👩‍🔬\n")}`;
  await app.paste(decorate(RACE));
  await app.findings.first().getByRole("button", { name: "Fix" }).click();
  await app.expectSource(decorate(FIRST_FIXED));
  await app.button("Fix all").click();
  await app.expectSource(decorate(ALL_FIXED));

  await app.typeAfterLine(2, "\n/* 🌊🌊 */ v_bogus v0");
  await expect(app.source.locator(".marked.tone-error")).toHaveText("v_bogus");
});

test("markup in the user's text stays text", async ({ app }) => {
  const markup = "<img src=x onerror=document.title=1>";
  await app.paste(`${RACE}; ${markup}\n.error "${markup}"\n.include "${markup}"\n`);
  await expect(app.findings.first()).toContainText(markup);
  await expect(app.source.locator(".note").first()).toContainText(markup);
  await app.paste(markup);
  await app.menu("Drafts");
  await expect(app.page.locator(".draft").first()).toContainText(markup);
  await expect(app.page.locator("img[src]")).toHaveCount(0);
  await expect(app.page).toHaveTitle("wavefence");
});

const NEEDY = '.include "lib/load.inc"\nk:\n  fetch\n  v_add_f32 v0, v[DATA], v0\n  s_endpgm\n';
const LIBRARY = ".macro fetch\n  global_load_dword v7, v[2:3], off\n.endm\n";

test("an include and a symbol are asked for by name, and travel in the link", async ({ app }) => {
  await app.paste(NEEDY);
  await expect(app.button("Choose lib/load.inc…")).toBeVisible();
  await app.drop({ "load.inc": LIBRARY });
  await app.page.getByLabel("Value of DATA").fill("7");
  await app.page.keyboard.press("Enter");
  await expect(app.findings).toHaveText([/missing wait.*line 4/]);

  const tab = await app.inNewTab(await app.copyLink());
  await tab.expectSource(NEEDY);
  await expect(tab.findings).toHaveText([/missing wait.*line 4/]);
  await expect(tab.page.getByLabel("Value of DATA")).toHaveValue("7");
  await tab.button("Remove lib/load.inc").click();
  await expect(tab.button("Choose lib/load.inc…")).toBeVisible();
});

test("a kernel and its include can be dropped together", async ({ app }) => {
  await app.drop({ "load.inc": LIBRARY, "kernel.s": NEEDY });
  await app.expectSource(NEEDY);
  await app.languageMenu();
  await app.page.getByLabel("Define a symbol").fill("DATA=7");
  await app.page.keyboard.press("Enter");
  await expect(app.findings).toHaveText([/missing wait/]);
});

test("a file in UTF-16 with CRLF is read, and a binary is refused by name", async ({ app }) => {
  await app.drop({ "k.s": [...Buffer.from(`\ufeff${RACE.replaceAll("\n", "\r\n")}`, "utf16le")] });
  await expect(app.findings).toHaveCount(2);
  await app.drop({ "k.hsaco": [0x7f, 0x45, 0x4c, 0x46, 2, 1, 1, 0, 0] });
  await expect(app.alert).toContainText("k.hsaco was not opened: the code object's ELF header: it is cut short");
  await app.expectSource(RACE);
});

const FILLER = "  v_add_u32 v9, 1, v9\n".repeat(400);
const LONG_RACE = `k:\n${FILLER}${RACE.replace("k:\n", "").replace("  v_add_f32 v0, v0", `${FILLER}$&`)}`;

test("a long kernel opens at its first race, F8 goes to the next, and the output keeps beside it", async ({ app }) => {
  await app.paste(LONG_RACE);
  await expect(app.source.locator(".linked")).toHaveText("v_add_f32 v0, v1, v1");
  await expect(app.outputLine("s_waitcnt vmcnt(1)")).toBeInViewport();
  await app.page.keyboard.press("F8");
  await expect(app.source.locator(".linked")).toHaveText("v_add_f32 v0, v0, v4");
  await expect(app.outputLine("s_waitcnt vmcnt(0)")).toBeInViewport();
});

test("Reduce leaves the lines of one finding, and Back returns to the whole text", async ({ app }) => {
  await app.paste(LONG_RACE);
  await app.findings.first().getByRole("button", { name: "Reduce" }).click();
  await app.expectSource(`${RACE.split("\n").slice(1, 4).join("\n")}\n`);
  await expect(app.alert).toContainText("Reduced from 806 lines to 3");
  await expect(app.findings).toHaveText([/needs vmcnt\(1\)/]);
  await app.page.goBack();
  await expect(app.findings).toHaveCount(2);
});

test("the queues follow the cursor, and arrows lead from a load to its wait and its use", async ({ app }) => {
  const operations = app.page.getByTestId("queues").getByRole("group", { name: "vmcnt" }).getByRole("button");
  const titles = (): Promise<unknown> => operations.evaluateAll((all) => all.map((it) => it.getAttribute("title")));
  await app.paste(FIRST_FIXED);
  await app.goToLine(2);
  await expect.poll(titles).toEqual(["Line 2: issued here"]);
  await expect(app.source.locator(".arrow.covers")).toHaveCount(1);
  await expect(app.source.locator(".arrow.uses")).toHaveCount(1);
  await app.goToLine(4);
  await expect.poll(titles).toEqual(["Line 2: finishes here", "Line 3: may be in flight"]);
  await app.goToLine(6);
  await expect.poll(titles).toEqual(["Line 3: needed here, and may be in flight"]);
  await expect(app.source.locator(".arrow.tone-missing")).toHaveCount(1);
  await operations.click();
  await expect(app.source.locator(".linked")).toContainText("global_load_dword v4");
});
