import { expect } from "@playwright/test";

import { ACQUIRE, test } from "./playground";

test("the private element size sets the width of scratch accesses, and travels in the link", async ({ app }) => {
  await app.example("Scratch in pieces");
  await expect(app.outputLine(/buffer_load_dword v/)).toHaveCount(4);
  await app.menu("Options");
  await app.page.getByRole("combobox", { name: "Private element size" }).selectOption("16");
  await expect(app.outputLine("buffer_load_dwordx4")).toHaveCount(1);
  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.outputLine("buffer_load_dwordx4")).toHaveCount(1);
});

test("Canonicalize shows the IR after with its rule, and compiles that", async ({ app }) => {
  await app.paste(ACQUIRE.replace(/load atomic i32, (.*%p)/, "atomicrmw umin $1, i32 0"));
  await expect(app.outputLine("global_atomic_umin")).toBeVisible();
  await app.page.getByRole("checkbox", { name: "Canonicalize" }).check();
  await expect(app.outputLine("atomicrmw xchg").locator(".note")).toContainText(/saturating.*umin/);
  await expect(app.output.locator(".cm-line.removed")).toContainText("atomicrmw umin");
  await expect(app.source).toContainText("atomicrmw umin");

  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.outputLine("atomicrmw xchg")).toBeVisible();
  await tab.button("Assembly").click();
  await expect(tab.outputLine("global_atomic_swap")).toBeVisible();
});

test("one click applies what an atomic's reason suggests, and Undo takes it back", async ({ app }) => {
  await app.example("Why is my atomic a loop");
  await expect(app.outputLine("global_atomic_cmpswap")).toBeVisible();
  await app.typeAfterLine(1, " 🌊");
  await app.output.locator(".actions button").first().click();
  await expect(app.outputLine("global_atomic_add_f32")).toBeVisible();
  await expect(app.source).toContainText("monotonic, !amdgpu.");
  await app.page.keyboard.press("ControlOrMeta+z");
  await expect(app.outputLine("global_atomic_cmpswap")).toBeVisible();
});

test("All targets groups equal sequences, follows the cursor, and travels in the link", async ({ app }) => {
  await app.example("One fence, every GPU");
  const table = app.page.getByTestId("comparison");
  const rowOf = (name: string): ReturnType<typeof table.locator> =>
    table.getByRole("row").filter({ has: app.button(name) });
  await expect(rowOf("gfx700")).toContainText(/gfx803.*buffer_wbinvl1_vol/);
  await expect(rowOf("gfx1200")).toContainText("global_inv scope:SCOPE_DEV");
  await app.button("gfx1200").click();
  await expect(app.target).toHaveValue("gfx1200");
  await app.goToLine(8);
  await expect(table.locator("caption")).toContainText("store i32 2");
  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.page.getByTestId("comparison").locator("caption")).toContainText("store i32 2");
});
