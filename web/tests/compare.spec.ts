import { expect, type Locator } from "@playwright/test";

import { ACQUIRE, type Playground, RACE, test, textOf, violations } from "./playground";

const WAITED = RACE.replace("  v_add", "  s_waitcnt vmcnt(0)\n  v_add");
/** With other registers and another label, and a wait that is too loose. */
const LOOSE = WAITED.replace("k:", "other:").replaceAll("v4", "v9").replace("vmcnt(0)", "vmcnt(1)");

const second = (app: Playground): Locator => app.page.getByTestId("second");
const secondText = (app: Playground): Locator => app.page.getByRole("textbox", { name: "After" });
const differences = (app: Playground): Locator => app.page.getByRole("region", { name: "Differences" }).getByRole("listitem");
const summary = (app: Playground): Locator => app.page.getByTestId("summary");
const headings = (app: Playground): Locator => app.page.locator("thead th > code");
const cell = (app: Playground, text: string): Locator => app.page.locator(".columns td", { has: app.page.locator(":scope > code", { hasText: text }) });

async function addTarget(app: Playground, name: string): Promise<void> {
  await app.page.getByLabel("Add a target").selectOption(name);
  await expect(headings(app).last()).toContainText(name);
}

async function expectSecond(app: Playground, text: string): Promise<void> {
  await expect.poll(() => textOf(second(app))).toBe(text);
}

async function diffOf(app: Playground, before: string, after: string): Promise<void> {
  await app.button("Diff").click();
  await app.paste(before);
  await app.paste(after, secondText(app));
}

test("side by side marks what matters apart from renaming, and targets and modes come and go", async ({ app }) => {
  await app.paste(ACQUIRE.replace("agent", "workgroup"));
  await app.target.selectOption("gfx90a");
  await app.button("Side by side").click();
  await expect(app.page.getByText("Pick one, and its code stands beside this.")).toBeVisible();
  await addTarget(app, "gfx1200");
  await expect(cell(app, "global_inv").getByRole("img")).toHaveText("+");
  await expect(cell(app, "global_load_b32").getByRole("img")).toHaveText("≠");
  // At a function's entry only gfx90a waits for the caller's stores.
  await expect(cell(app, "s_wait_kmcnt").getByRole("img")).toHaveText("≠");

  const column = app.page.getByRole("group", { name: "Column 2" });
  await column.locator("summary").click();
  await column.getByRole("checkbox", { name: "cumode" }).check();
  await expect(headings(app)).toHaveText(["gfx90a", "gfx1200 +cumode"]);
  await expect(cell(app, "global_inv")).toHaveCount(0);
  await app.page.keyboard.press("Escape");
  await addTarget(app, "gfx942");
  await app.button("Remove gfx1200 +cumode").click();
  await expect(headings(app)).toHaveText(["gfx90a", "gfx942"]);

  await app.page.getByLabel("Only differences").check();
  await expect(app.page.locator(".columns .source code")).toHaveText([/load atomic/]);
  await app.typeAfterLine(2, "\n  fence release");
  await expect(app.page.getByTestId("tally")).toHaveText("2 source lines differ.");
});

test("side by side gives assembly the waits of each target, and says where one lacks an instruction", async ({ app }) => {
  await app.paste(RACE.replace("  s_endpgm", "  buffer_wbl2\n  s_endpgm"));
  await app.button("Side by side").click();
  await addTarget(app, "gfx1200");
  await expect(cell(app, "s_wait_loadcnt 0x1")).toContainText("v1 is still being loaded by line 2");
  await expect(cell(app, "buffer_wbl2").last()).toContainText("gfx1200 has no buffer_wbl2");
  await expect(app.button("Port its ordering.")).toBeVisible();
  await app.paste(RACE);
  await app.button("Side by side").click();
  await app.button("To port a fence, write it as IR.").click();
  await expect(cell(app, "global_inv scope:SCOPE_DEV")).toBeVisible();
  await expect(cell(app, "s_wait_storecnt").getByRole("img")).toHaveAccessibleName("only spelled otherwise");
});

test("side by side draws a long text a page at a time, and follows the cursor", async ({ app }) => {
  await app.paste(Array.from({ length: 500 }, (_, index) => ACQUIRE.replace("@f", `@f${index}`)).join(""));
  await app.button("Side by side").click();
  await addTarget(app, "gfx1100");
  await expect(app.page.getByTestId("tally")).toHaveText("500 source lines differ.");
  expect(await app.page.locator(".columns tr").count()).toBeLessThan(320);
  await app.button("Next").click();
  await expect(app.page.getByText(/^Page 2 of \d+$/)).toBeVisible();
  await app.goToLine(1502);
  await expect(app.page.locator(".current .number").first()).toHaveText("1502");
  await expect(app.page.locator(".current")).toBeInViewport();
});

test("a diff names the race, follows typing on both sides, and is walked by keyboard", async ({ app }) => {
  await app.button("Diff").click();
  await expect(summary(app)).toContainText("Paste an assembly on each side");
  await diffOf(app, WAITED, LOOSE);
  await expect(differences(app)).toHaveText([/^race.*wait changed.*v9 is still being loaded by line 3/]);
  await expect(second(app).locator(".differing")).toHaveText(/s_waitcnt vmcnt\(1\)race/);

  await app.page.keyboard.press("F8");
  await app.page.keyboard.press("End");
  for (const key of ["ArrowLeft", "Backspace", "0"]) await app.page.keyboard.press(key);
  await expect(summary(app)).toContainText("No wait, cache operation or cache bit differs");
  await app.page.keyboard.press("F6");
  await expect(app.sourceText).toBeFocused();
  await app.typeAfterLine(6, "\n  buffer_wbl2 sc1");
  await expect(differences(app)).toHaveText([/^may race.*cache operation removed/]);
  await expect(second(app).locator(".absent")).toContainText("buffer_wbl2 sc1");
  await app.button("Swap").click();
  await expect(differences(app)).toHaveText([/^stricter.*cache operation added/]);

  await app.button("Assembly").click();
  await expect(app.source.locator(".differing, .absent")).toHaveCount(0);
  await expect(app.outputLine("s_endpgm")).toBeVisible();
});

test("the assembly of IR can be made the first text of a diff", async ({ app }) => {
  await app.button("Diff").click();
  await app.button("Use this IR's assembly").click();
  await expect(app.source).toContainText("buffer_wbl2 sc1");
  await app.button("Start from the first").click();
  await expect(summary(app)).toContainText("No wait, cache operation or cache bit differs in 1 function for gfx942");
});

test("each side of a diff takes dropped and opened files, and a long one opens at its difference", async ({ app }) => {
  const padding = "  v_mov_b32 v20, 0\n".repeat(3000);
  await app.button("Diff").click();
  await app.drop({ "after.s": LOOSE.replace("\n", `\n${padding}`), "before.s": WAITED.replace("\n", `\n${padding}${padding}`) });
  await expect(differences(app)).toHaveText([/^raceline 6004 → 3004/]);
  for (const pane of [app.source, second(app)]) await expect(pane.locator(".differing")).toBeInViewport();

  await app.drop({ "x.s": RACE }, secondText(app));
  await expectSecond(app, RACE);
  const chooser = app.page.waitForEvent("filechooser");
  await app.button("Open the second text…").click();
  await (await chooser).setFiles({ name: "y.s", mimeType: "text/plain", buffer: Buffer.from(`${WAITED}  v_nonsense\n`) });
  await expect(differences(app).first()).toContainText(/^errorAfter, line 8/);
  await expect(summary(app)).toContainText("not understood");
});

test("both texts of a diff survive a reload, a link, a paste over either, and Back", async ({ app }) => {
  await diffOf(app, WAITED, LOOSE);
  await app.page.reload();
  await expectSecond(app, LOOSE);
  const tab = await app.inNewTab(await app.copyLink());
  await tab.expectSource(WAITED);
  await expect(differences(tab)).toHaveCount(1);
  await tab.page.close();

  await app.paste(RACE, secondText(app));
  await expect(differences(app)).toContainText("wait removed");
  await app.page.goBack();
  await expectSecond(app, LOOSE);
  await app.page.goForward();
  await expectSecond(app, RACE);

  // An unrelated text does not take the hidden one along into its link.
  await app.button("Assembly").click();
  await app.paste(ACQUIRE);
  await expect(app.alert).toContainText("second text of the diff stays with the last text");
  const other = await app.inNewTab(await app.copyLink());
  await other.button("Diff").click();
  await expectSecond(other, "");
  await app.page.goBack();
  await app.button("Diff").click();
  await expectSecond(app, RACE);
});

test("a link and Back keep the selection in the second text, and the page of a table", async ({ app }) => {
  await diffOf(app, WAITED, LOOSE);
  await app.page.keyboard.press("ControlOrMeta+Home");
  await app.page.keyboard.press("ArrowDown");
  const tab = await app.inNewTab(await app.copyLink());
  await expect(second(tab).locator(".linked")).toContainText("global_load_dword v1");
  await tab.example("Counting loads");
  await tab.page.goBack();
  await expect(second(tab).locator(".linked")).toContainText("global_load_dword v1");

  await tab.button("Side by side").click();
  await tab.paste(`k:\n${"  v_mov_b32 v0, v1\n".repeat(400)}`);
  await tab.goToLine(3);
  await expect(tab.page.locator(".current")).toBeVisible();
  await tab.button("Next").click();
  await expect(tab.page.getByText("Page 2 of 3")).toBeVisible();
  await app.page.goto(await tab.copyLink());
  await expect(app.page.getByText("Page 2 of 3")).toBeVisible();
  await app.button("Assembly").click();
  await app.typeAfterLine(9, " ; more");
  for (let step = 0; step < 2; step++) await app.page.goBack();
  await expect(app.page.getByText("Page 2 of 3")).toBeVisible();
  await expect(app.page.locator(".cm-line.linked").first()).toBeVisible();
});

for (const origin of ["an example", "a draft"]) {
  test(`Back and Forward walk the stages of ${origin}, and a link restores the view`, async ({ app }) => {
    if (origin === "a draft") await app.paste(ACQUIRE);
    await app.button("Side by side").click();
    await addTarget(app, "gfx1100");
    await app.page.getByLabel("Only differences").check();
    await app.button("All targets").click();
    await expect(app.page.getByTestId("comparison")).toBeVisible();
    await app.page.goBack();
    await expect(headings(app)).toHaveText(["gfx942", "gfx1100"]);
    await app.page.goBack();
    await expect(app.button("Assembly")).toHaveAttribute("aria-pressed", "true");
    await app.page.goForward();
    await expect(headings(app)).toHaveText(["gfx942", "gfx1100"]);
    const tab = await app.inNewTab(await app.copyLink());
    await expect(headings(tab)).toHaveText(["gfx942", "gfx1100"]);
    await expect(tab.page.getByLabel("Only differences")).toBeChecked();
  });
}

test("a bug report and Copy give the comparison that is shown", async ({ app }) => {
  await diffOf(app, WAITED, `${LOOSE}; \`\`\`\n`);
  await expect(differences(app)).toHaveCount(1);
  const report = await app.copyBugReport();
  expect(report).toContain("race: wait changed");
  expect(report).toContain("wavefence diff --mtriple=amdgcn-amd-amdhsa --mcpu=gfx942 before.s after.s");
  expect(report).toContain(`<summary>after.s</summary>\n\n\`\`\`\`asm\n${LOOSE}; \`\`\`\n\`\`\`\`\n`);

  await app.example("Porting a fence");
  await expect(headings(app)).toHaveCount(2);
  await app.menu("Output");
  await app.button("Copy").click();
  await expect(app.page.getByText("Output copied")).toBeVisible();
  expect(await app.page.evaluate(() => navigator.clipboard.readText())).toMatch(/; gfx1200[^]*≠ global_inv scope:SCOPE_DEV/);
  expect(await app.copyBugReport()).toMatch(/^llc .*--mcpu=gfx90a [^]*^llc .*--mcpu=gfx1200 /m);
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe-core finds no violation in the comparisons, in the ${colorScheme} theme`, async ({ app }) => {
    await app.page.emulateMedia({ colorScheme });
    await app.example("Porting a fence");
    await addTarget(app, "gfx942");
    await app.goToLine(9);
    await expect(app.page.locator(".current")).toBeVisible();
    expect(await violations(app.page)).toEqual([]);
    await app.example("A regression");
    await expect(differences(app)).toHaveCount(3);
    expect(await violations(app.page)).toEqual([]);
    await app.button("Side by side").click();
    await addTarget(app, "gfx1200");
    expect(await violations(app.page)).toEqual([]);
  });
}

test("a link to a comparison is readable on a phone", async ({ app }) => {
  await app.page.setViewportSize({ width: 375, height: 720 });
  const fits = (): Promise<boolean> => app.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
  await app.example("Porting a fence");
  await app.page.reload();
  await expect(headings(app).last()).toBeInViewport({ ratio: 1 });
  expect(await fits()).toBe(true);
  await app.example("A regression");
  await app.page.reload();
  for (const part of [differences(app), app.source.locator(".differing"), second(app).locator(".differing")]) {
    await expect(part.first()).toBeInViewport();
  }
  expect(await fits()).toBe(true);
});
