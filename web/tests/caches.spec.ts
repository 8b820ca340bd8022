import { expect } from "@playwright/test";

import { type Playground, test, violations } from "./playground";

const MODULE = `; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030
define void @f(ptr addrspace(1) %p) {
  %v = atomicrmw xchg ptr addrspace(1) %p, i32 1 syncscope("agent") acq_rel
  fence syncscope("workgroup") acquire
  ret void
}
`;

/** Each mark, after the name of its column. */
function marks(app: Playground): Promise<string[]> {
  return app.page.locator(".diagram td.level:not(:empty)").evaluateAll((cells: HTMLTableCellElement[]) =>
    cells.map((cell) => {
      const name = cell.closest("table")?.rows[0]?.cells[cell.cellIndex]?.firstChild?.firstChild?.textContent;
      return `${name ?? ""}: ${cell.textContent.slice(2)}`;
    }),
  );
}

test("the cache diagram of an atomic follows the cursor, the target and its mode", async ({ app }) => {
  const diagram = app.page.getByTestId("caches");
  await app.paste(MODULE);
  await app.goToLine(3);
  const access = ["Vector L0: bypassed", "L1: bypassed", "L2: done here"];
  await expect.poll(() => marks(app)).toEqual([...access, "L1: invalidated", "Vector L0: invalidated", "L2: agent meets"]);
  await app.outputLine("buffer_gl1_inv").getByText("buffer_gl1_inv").click();
  await expect(diagram.locator("[aria-current]")).toContainText("buffer_gl1_inv");
  await app.button("Stages").click();
  await expect(diagram.locator("[aria-current]")).toHaveCount(0);
  await expect(diagram).toContainText("buffer_gl1_inv");

  await app.goToLine(4);
  await expect.poll(() => marks(app)).toEqual(["Vector L0: invalidated", "L1: workgroup meets"]);
  await app.menu("Options");
  await app.page.getByRole("checkbox", { name: /cumode/ }).check();
  await expect(diagram).toContainText("gfx1030 in CU mode");
  await expect.poll(() => marks(app)).toEqual(["Vector L0: workgroup meets"]);

  await app.target.selectOption("gfx942");
  await app.goToLine(3);
  await expect.poll(() => marks(app)).toContain("L2: written back");
  const strip = app.page.getByRole("region", { name: "At the cursor" });
  const before = await strip.boundingBox();
  await app.goToLine(5);
  await expect(diagram).toHaveCount(0);
  expect(await strip.boundingBox()).toEqual(before);
});

test("pasted assembly has a diagram for its cache instructions and bits, also from a link on a phone", async ({ app }) => {
  await app.paste(`.amdgcn_target "amdgcn-amd-amdhsa--gfx1200"
k:
  global_load_b32 v1, v[2:3], off scope:SCOPE_DEV
  global_wb scope:SCOPE_SYS
  s_endpgm
`);
  await app.goToLine(3);
  await expect.poll(() => marks(app)).toEqual(["Vector L0: bypassed", "L2: read here", "L2: agent meets"]);
  await app.page.keyboard.press("ArrowDown");
  await expect.poll(() => marks(app)).toEqual(["L2: written back", "Memory: system meets"]);

  const tab = await app.inNewTab(await app.copyLink());
  await tab.page.setViewportSize({ width: 375, height: 740 });
  for (const mark of [".touch", ".meeting .meets"]) await expect(tab.page.locator(mark)).toBeInViewport({ ratio: 1 });
  expect(await tab.page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe-core finds no violation in the cache diagram, in the ${colorScheme} theme`, async ({ app }) => {
    await app.page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await app.paste(MODULE.replace("gfx1030", "gfx942"));
    await app.goToLine(3);
    await expect(app.page.getByText("written back", { exact: false }).last()).toBeVisible();
    expect(await violations(app.page)).toEqual([]);
    await app.outputLine("global_atomic_swap").getByText("global_atomic_swap").click();
    await expect(app.page.locator(".diagram [aria-current]")).toBeVisible();
    await app.menu("View");
    expect(await violations(app.page)).toEqual([]);
  });
}
