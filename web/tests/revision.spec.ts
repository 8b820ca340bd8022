// A key in one kernel of a long module replaces only that kernel's lines, reasons and folds.

import { expect } from "@playwright/test";

import { type Playground, test } from "./playground";

const kernel = (number: number): string => `define amdgpu_kernel void @k${number}(ptr addrspace(1) %p) {
  %old = atomicrmw fadd ptr addrspace(1) %p, float 1.0 acq_rel
  store float %old, ptr addrspace(1) %p
  ret void ; größer 🌊 ${"-".repeat(20_000)}
}
`;
const MODULE = [0, 1, 2, 3].map(kernel).join("");

/** With its line numbers, folds, reasons and the lines that the source's cursor marks. */
async function drawn(app: Playground, line: number): Promise<unknown> {
  await app.goToLine(line);
  await expect(app.output.locator(".linked").first()).toBeVisible();
  const marked = await app.output.locator(".linked").allTextContents();
  return [await app.output.locator(".cm-scroller").textContent(), marked];
}

for (const edited of [0, 1, 3]) {
  test(`keys in kernel ${edited} of a long module show what its whole text does`, async ({ app }) => {
    const [typed, line] = [" fence seq_cst store volatile i8 7, ptr addrspace(1) %p", 5 * edited + 3];
    const text = MODULE.split("\n").map((old, index) => (index === line - 1 ? old + typed : old)).join("\n");
    const fresh = await app.inNewTab();
    for (const [tab, source] of [[fresh, text], [app, MODULE]] as const) {
      await tab.page.setViewportSize({ width: 1440, height: 9000 });
      await tab.page.bringToFront();
      await tab.paste(source);
      await tab.target.selectOption("gfx90a");
      await expect(tab.page.getByTestId("summary")).toContainText("4 functions for gfx90a");
    }
    await app.typeAfterLine(line, typed);
    await expect(app.page.getByTestId("summary")).toHaveText((await fresh.page.getByTestId("summary").textContent()) ?? "");
    await expect(app.outputLine("global_store_byte")).toBeVisible();
    for (const cursor of [2, line, 17]) {
      await expect(async () => expect(await drawn(app, cursor)).toEqual(await drawn(fresh, cursor))).toPass();
    }

    await app.output.getByRole("button", { name: /^Add / }).last().click();
    await expect(app.source.locator(".cm-line", { hasText: "!amdgpu" })).toHaveText(/^ {2}%old = atomicrmw fadd .* acq_rel, !amdgpu.*!\{\}$/);
  });
}

test("the directives of a module with thousands of kernels are folded wherever the view goes", async ({ app }) => {
  const short = (number: number): string => `define amdgpu_kernel void @k${number}() {\n  ret void\n}\n`;
  await app.paste(Array.from({ length: 3000 }, (_, number) => short(number)).join(""));
  await expect(app.page.getByTestId("summary")).toContainText("3000 functions");
  for (const number of [2000, 2999, 700, 0]) {
    await app.goToLine(3 * number + 2);
    await expect(app.outputLine(new RegExp(`^k${number}:`))).toBeInViewport();
    await expect(app.output.locator(".linked").first()).toBeInViewport();
    await expect(app.outputLine(".amdhsa_")).toHaveCount(0);
  }
});
