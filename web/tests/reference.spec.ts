import { expect, type Locator, type Page } from "@playwright/test";

import { test, violations } from "./playground";

interface Parts {
  choice: (name: string) => Locator;
  search: Locator;
  hits: Locator;
  detail: Locator;
}

function parts(page: Page): Parts {
  const choice = (name: string): Locator => page.getByRole("combobox", { name, exact: true });
  return {
    choice,
    search: page.getByRole("searchbox"),
    hits: page.getByRole("navigation", { name: "Instructions" }).getByRole("link"),
    detail: page.getByTestId("detail"),
  };
}

test("a search and its filters lead to an entry, whose link opens it again", async ({ app }) => {
  const { page } = app;
  const { choice, search, hits, detail } = parts(page);
  await page.goto(`${app.url}reference.html#gfx1250`);
  await search.fill("transposes");
  await choice("Counter").selectOption("dscnt");
  await expect(hits.locator("code")).toHaveText([/^ds_load_tr16/, /^ds_load_tr4/, /^ds_load_tr6/, /^ds_load_tr8/]);
  await choice("Unit").selectOption("matrix");
  await expect(page.getByRole("status")).toHaveText("0 instructions");

  await choice("Unit").selectOption("");
  await search.fill("ds_read_b32");
  await search.press("Enter");
  await expect(page).toHaveURL(/#gfx1250\/ds_load_b32$/);
  await page.reload();
  await expect(detail).toContainText("dscnt, in order");

  await choice("Target").selectOption("gfx900");
  await expect(detail).toContainText("gfx900 has no ds_load_b32, and calls it ds_read_b32");
  await detail.getByRole("link", { name: "ds_read_b32" }).click();
  await expect(detail).toContainText("s_waitcnt lgkmcnt(0)");
  await page.goBack();
  await page.goBack();
  await expect(choice("Target")).toHaveValue("gfx1250");
});

test("a target shows its counters and caches, and what changes on another", async ({ app }) => {
  const { page } = app;
  const { choice, detail } = parts(page);
  await page.goto(`${app.url}reference.html#gfx942`);
  await expect(detail).toContainText("MI300X");
  await expect(detail.getByRole("row", { name: /^lgkmcnt 15/ })).toBeVisible();
  await expect(detail.getByRole("figure")).toContainText("buffer_wbl2");

  await choice("Compare with").selectOption("gfx1250");
  await expect(page).toHaveURL(/#gfx942\.\.gfx1250$/);
  await detail.getByText(/^Renamed/).click();
  await detail.getByText("global_store_dword → global_store_b32").getByRole("link").last().click();
  await expect(detail).toContainText("s_wait_storecnt 0x0");
});

test("a link that names nothing says so, as text", async ({ app }) => {
  await app.page.goto(`${app.url}reference.html#gfx1/s_nop`);
  await expect(app.alert).toContainText("gfx1");
  await app.page.goto(`${app.url}reference.html#gfx900/<img>`);
  await expect(parts(app.page).detail).toContainText("no processor has an instruction");
  await expect(app.page.locator("img")).toHaveCount(0);
});

test("a card decodes a raw wait and links to the reference, which was not loaded before", async ({ app }) => {
  const { page } = app;
  await app.paste('.amdgcn_target "amdgcn-amd-amdhsa--gfx900"\ns_waitcnt 0xc07f\n');
  await app.outputLine("0xc07f").waitFor();
  await app.goToLine(2);
  const card = page.getByTestId("cursor-card");
  await expect(card).toContainText("lgkmcnt(0) waits for all LDS");
  const loaded = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  expect(loaded.filter((name) => name.includes("reference"))).toEqual([]);

  const [opened] = await Promise.all([page.context().waitForEvent("page"), card.getByRole("link").click()]);
  await expect(parts(opened).detail.getByRole("heading").first()).toHaveText(/s_waitcnt.*on gfx900/);
});

test("a finding leads to its rule, and a rule's example to its finding", async ({ app }) => {
  await app.paste('.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\nv_rcp_f32 v0, v1\nv_add_f32 v2, v0, v0\n');
  const link = app.findings.getByRole("link", { name: "trans-forwarding" });
  const [page] = await Promise.all([app.page.context().waitForEvent("page"), link.click()]);
  const { search, detail } = parts(page);
  await expect(detail.getByRole("insertion")).toHaveText("+ s_nop 0");
  await expect(detail).toContainText("LLVM 24");
  expect(await violations(page)).toEqual([]);

  await search.fill("lds overwrites another wave");
  await search.press("Enter");
  await expect(page).toHaveURL(/#rules\/lds-write-after-read$/);
  await detail.getByRole("link", { name: /in the playground/ }).click();
  await expect(page.getByRole("region", { name: "Findings" }).getByRole("link")).toHaveText(["lds-write-after-read"]);
  await page.goBack();
  await page.getByRole("link", { name: "All rules" }).click();
  await expect(detail.getByRole("row", { name: /^mfma-result error/ })).toBeVisible();
});
