// Releases, acquires and polling loops in pasted assembly.

import { expect } from "@playwright/test";

import { test, violations } from "./playground";

test("a missing order opens as a failing litmus test, and is named once it is fixed", async ({ app }) => {
  const { page } = app;
  await app.example("A flag that can hang");
  await expect(page.getByTestId("summary")).toContainText("2 missing orders");
  await page.getByRole("link", { name: "Show how it fails" }).first().click();
  await expect(page.locator("body")).toContainText("write-back-in-flight");
  await expect(page.locator("body")).toContainText(/allowed/i);
  await page.goBack();
  await app.button("Fix all").click();
  await expect(page.getByTestId("summary")).toContainText(/^Clean/);
  await expect(page.getByTestId("output")).toContainText("a release store at agent scope");
  await expect(page.getByTestId("output")).toContainText("a poll of a flag at agent scope");
});

test("the sequence at the cursor is ported, also through a link", async ({ app }) => {
  const { page } = app;
  const table = page.getByTestId("comparison");
  await app.example("A flag that can hang");
  await app.button("Port to another target").click();
  await expect(table).toContainText("global_wb scope:SCOPE_DEV");
  await page.getByTestId("source").getByText("buffer_inv").click();
  await expect(table).toContainText("an acquire fence at agent scope");
  await expect(table.getByRole("row", { name: /gfx1030/ }).first()).toContainText(/buffer_gl1_inv.*buffer_gl0_inv/);
  expect(await violations(page)).toEqual([]);
  await app.visit(await app.copyLink());
  await page.reload();
  await expect(table).toContainText("an acquire fence at agent scope");
  await app.paste("s_endpgm\n");
  await expect(app.button("Port to another target")).toHaveCount(0);
  await expect(table).toHaveCount(0);
});
