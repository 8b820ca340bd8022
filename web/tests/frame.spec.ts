// What the three pages share, and how they behave in small windows and under the keyboard.

import { expect, type Locator, type Page } from "@playwright/test";

import { ACQUIRE, RACE, test, textOf } from "./playground";

const TARGETED = `.amdgcn_target "amdgcn-amd-amdhsa--gfx900"\n${RACE}`;

const link = (page: Page, name: string): Locator => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name });
const isCut = (part: Locator): Promise<boolean> => part.evaluate((it) => it.scrollHeight > it.clientHeight + 1 || it.scrollWidth > it.clientWidth + 1);

test("one navigation leads round the pages, and back to the place on each", async ({ app }) => {
  const { page } = app;
  await app.paste(TARGETED);
  await expect(app.findings).toHaveCount(2);
  await link(page, "Reference").click();
  await expect(link(page, "Reference")).toHaveAttribute("aria-current", "page");
  await page.getByRole("searchbox").fill("ds_read_b32");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/#gfx900\/ds_read_b32$/);
  await link(page, "Litmus tests").click();
  await page.getByRole("combobox", { name: "Lesson" }).selectOption({ index: 1 });
  await expect(app.button("It cannot")).toBeVisible();
  await app.button("Theme").click();
  await link(page, "Playground").click();
  await app.expectSource(TARGETED);
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(app.findings).toHaveCount(2);
  await link(page, "Reference").click();
  await expect(page).toHaveURL(/#gfx900\/ds_read_b32$/);
  await link(page, "Litmus tests").click();
  await expect(app.button("It cannot")).toBeVisible();
});

for (const [width, height] of [[360, 640], [740, 340], [799, 900]] as const) {
  test(`at ${width}x${height} every control is there, and each text has room`, async ({ app }) => {
    const { page } = app;
    await page.setViewportSize({ width, height });
    await app.paste(TARGETED);
    await expect(app.findings).toHaveCount(2);
    await page.evaluate(() => scrollTo(0, 0));
    for (const name of ["Open…", "Help", "Litmus tests", "Copy bug report", "Copy link"]) {
      await expect(page.getByText(name, { exact: true })).toBeInViewport({ ratio: 1 });
    }
    for (const [tab, shown] of [["Side by side", ".columns .scroller"], ["Diff", "[data-testid=second]"], ["Assembly", "[data-testid=output]"]] as const) {
      await app.button(tab).click();
      for (const part of [app.source, page.locator(shown)]) await expect.poll(async () => (await part.boundingBox())?.height).toBeGreaterThan(100);
    }
    for (const address of ["litmus.html#scopes/example", "reference.html#gfx942/s_waitcnt", ""]) {
      await page.goto(app.url + address);
      await expect(link(page, "Reference")).toBeInViewport({ ratio: 1 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }
  });
}

test("at 1280x800 the target's name and every offered target are whole", async ({ app }) => {
  await app.page.setViewportSize({ width: 1280, height: 800 });
  const processors = "600 700 803 900 908 90a 942 950 1010 1030 1100 1151 1200 1250".split(" ");
  await app.paste(processors.map((name) => `; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx${name} -amdgcn-skip-cache-invalidations < %s\n`).join("") + ACQUIRE);
  const offers = app.page.locator(".offers");
  await expect(offers.locator(".chip")).toHaveCount(14);
  expect(await isCut(offers)).toBe(false);
  const spare = await app.target.evaluate((select: HTMLSelectElement) => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    if (pen) pen.font = getComputedStyle(select).font;
    return select.clientWidth - (pen?.measureText(select.selectedOptions[0]?.text ?? "").width ?? Infinity);
  });
  expect(spare).toBeGreaterThan(20);
});

test("Enter on a tab leaves the focus there", async ({ app }) => {
  for (const name of ["Stages", "Selected", "Side by side", "All targets", "Diff", "Assembly"]) {
    const tab = name === "Selected" ? app.page.locator(".pipeline .steps button").first() : app.button(name);
    await tab.press("Enter");
    await expect(tab).toHaveAttribute("aria-pressed", "true");
    await expect(app.page.locator(".busy")).toHaveCount(0);
    await expect(tab).toBeFocused();
  }
  await app.page.goto(`${app.url}litmus.html#scopes/predict`);
  for (const name of ["Example", "Exercise", "Predict"]) {
    const tab = app.page.getByRole("link", { name, exact: true });
    await tab.press("Enter");
    await expect(tab).toHaveAttribute("aria-current", "step");
    await expect(tab).toBeFocused();
  }
});

test("every view of code has cards, for its own target, and Escape closes them", async ({ app }) => {
  const { page } = app;
  const card = page.getByRole("tooltip");
  const hover = async (code: Locator, words: string): Promise<void> => {
    await code.hover({ position: { x: 12, y: 8 } });
    await expect(card).toContainText(words);
    await page.keyboard.press("Escape");
    await expect(card).toHaveCount(0);
  };
  await app.paste(ACQUIRE);
  await app.button("Side by side").click();
  await page.getByRole("combobox", { name: "Add a target" }).selectOption("gfx1200");
  await hover(page.locator(".columns td > code", { hasText: "global_load_b32" }), "loadcnt");
  await app.button("All targets").click();
  await hover(page.locator(".step > code", { hasText: "buffer_gl0_inv" }).first(), "buffer_gl0_inv");
  await app.paste(TARGETED);
  await app.button("Diff").click();
  await app.paste(TARGETED, page.getByRole("textbox", { name: "After" }));
  await app.button("Diff").focus();
  for (const pane of [app.source, page.getByTestId("second")]) await hover(pane.getByText("global_load_dword").first(), "vmcnt");
  await app.goToLine(3);
  for (const key of ["Home", "ArrowRight", "Control+i"]) await page.keyboard.press(key);
  await expect(card).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(card).toHaveCount(0);
});

test("Go to begins each time with no search", async ({ app }) => {
  await app.paste(`${RACE}other:\n  s_endpgm\n`);
  await app.menu("Go to");
  await app.page.getByRole("searchbox").fill("oth");
  await expect(app.page.locator(".definition")).toHaveCount(1);
  await app.page.keyboard.press("Enter");
  await app.menu("Go to");
  await expect(app.page.getByRole("searchbox")).toHaveValue("");
  await expect(app.page.locator(".definition")).toHaveCount(2);
});

test("a finding that the page selects has its queues with no click", async ({ app }) => {
  const racing = app.page.locator("[data-testid=queues] .racing");
  await app.drop({ "far.s": TARGETED.replace("k:\n", `k:\n${"  s_nop 0\n".repeat(300)}`) });
  await expect(racing).toContainText("v1");
  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.page.locator("[data-testid=queues] .racing")).toContainText("v1");
});

test("the reference keeps its search, its open sections and its scrolling for Back", async ({ app }) => {
  const { page } = app;
  const [detail, search] = [page.getByTestId("detail"), page.getByRole("searchbox")];
  await page.goto(`${app.url}reference.html#gfx90a:xnack+`);
  await expect(app.target).toHaveValue("gfx90a");
  await expect(app.alert).toHaveCount(0);
  await page.getByRole("combobox", { name: "Compare with" }).selectOption("gfx1250");
  await search.fill("load");
  await detail.getByText(/^Renamed/).click();
  const renamed = detail.getByText("global_store_dword → global_store_b32").getByRole("link").last();
  await renamed.scrollIntoViewIfNeeded();
  const top = await detail.evaluate((it) => it.scrollTop);
  expect(top).toBeGreaterThan(0);
  await renamed.click();
  await expect(detail).toContainText("s_wait_storecnt");
  await search.fill("store");
  await page.goBack();
  await expect(renamed).toBeInViewport();
  await expect(search).toHaveValue("load");
  await page.reload();
  await expect(renamed).toBeInViewport();
  expect(await detail.evaluate((it) => it.scrollTop)).toBe(top);
});

test("every link of the teacher's guide and of the model leads somewhere", async ({ app }) => {
  const { page } = app;
  for (const name of ["guide", "model"]) {
    await page.goto(`${app.url}litmus.html#${name}`);
    await expect(page.locator(".document")).toBeVisible();
    const addresses = await page.locator("a").evaluateAll((links: HTMLAnchorElement[]) => links.map((it) => it.href));
    const own = addresses.filter((address) => address.startsWith(new URL(app.url).origin));
    expect(own.length).toBeGreaterThan(3);
    for (const address of own) expect((await page.request.head(address)).status(), address).toBe(200);
  }
});

test("the litmus page's editor undoes a switch, and never leads back to another test", async ({ app }) => {
  const { page } = app;
  const [machine, text] = [page.getByTestId("machine"), page.getByRole("textbox", { name: "Test" })];
  await page.goto(`${app.url}litmus.html`);
  await page.getByRole("switch", { name: "buffer_inv sc1" }).click();
  await expect(machine).toHaveText("machine: allowed");
  await text.press("ControlOrMeta+z");
  await expect(machine).toHaveText("machine: forbidden");
  await page.getByRole("combobox", { name: "Lesson" }).selectOption({ index: 1 });
  await expect(app.button("It cannot")).toBeVisible();
  const lessons = await textOf(app.source);
  await text.press("ControlOrMeta+z");
  await app.expectSource(lessons);
});
