import { readFileSync } from "node:fs";

import { expect, type Locator } from "@playwright/test";

import { type Playground, test, violations } from "./playground";

const MODULE = `; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
define amdgpu_ps void @f(ptr addrspace(1) %p, i32 %v) {
  fence syncscope("agent") release
  %old = atomicrmw nand ptr addrspace(1) %p, i32 %v syncscope("agent") monotonic
  %new = load atomic i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4
  store i32 %new, ptr addrspace(1) %p, align 4
  ret void
}
`;

const STAGES = ["As read", "Canonical", "Expanded", "Selected", "Requests", "Final"];

async function show(app: Playground, stage: string): Promise<void> {
  await app.button("Stages").click();
  await app.button(stage).click();
  await expect(app.page.getByTestId("tally")).not.toBeEmpty();
}

function removed(app: Playground, text: string): Locator {
  return app.output.locator(".cm-line.removed", { hasText: text });
}

test("each stage marks what it changed, with the reason", async ({ app }) => {
  const tally = app.page.getByTestId("tally");
  await app.page.setViewportSize({ width: 1440, height: 1400 });
  await app.paste(MODULE);
  await show(app, "As read");
  await expect(tally).toHaveText("1 added, 1 removed");
  await expect(app.outputLine("monotonic, align 4")).toContainText("gives no alignment");
  await show(app, "Canonical");
  await expect(tally).toHaveText("No change");
  await show(app, "Expanded");
  await expect(removed(app, "atomicrmw nand")).toContainText("becomes 2 accesses");
  await expect(app.outputLine("global_atomic_cmpswap v#")).toContainText("compare-and-swap loop");
  await show(app, "Selected");
  await expect(removed(app, "fence")).toContainText("left to the memory model");
  await expect(app.output).not.toContainText("buffer_wbinvl1");
  await show(app, "Requests");
  await expect(tally).toHaveText("3 added, 1 changed");
  await expect(app.output.locator(".sign")).toHaveText(["+", "~", "+", "+"]);
  await expect(app.outputLine("request vmcnt(0) lgkmcnt(0)")).toContainText("release at agent scope");
  await show(app, "Final");
  await expect(removed(app, "copy").first()).toContainText("same register");
});

test("a stage is linked with the source, follows typing, and travels in the link", async ({ app }) => {
  await app.paste(MODULE);
  await show(app, "Requests");
  await app.outputLine("buffer_wbinvl1").getByText("buffer_wbinvl1_vol").click();
  await expect(app.source.locator(".linked")).toContainText("load atomic");
  await app.typeAfterLine(6, ", !nontemporal !{i32 1}");
  await expect(app.output.locator(".linked", { hasText: "global_store_dword" })).toContainText("glc slc");

  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.button("Requests")).toHaveAttribute("aria-pressed", "true");
  await expect(tab.output.locator(".linked", { hasText: "global_store_dword v#" })).toBeVisible();
  await tab.button("Next change").click();
  await expect(tab.source.locator(".linked")).toContainText("fence");
  await tab.button("Previous change").click();
  await expect(tab.source.locator(".linked")).toContainText("load atomic");
  await tab.example("Counting loads");
  await expect(tab.button("Requests")).toHaveCount(0);
});

test("a dropped wait is struck out with its reason, and is no instruction in a download", async ({ app }) => {
  const download = async (): Promise<string[]> => {
    const started = app.page.waitForEvent("download");
    await app.menu("Output");
    await app.button("Download").click();
    return readFileSync(await (await started).path(), "utf8").split("\n");
  };
  await app.paste(MODULE);
  const note = app.output.locator(".note.dropped");
  await expect(note).toContainText(/dropped.*vmcnt\(0\) lgkmcnt\(0\).*can be in flight/);
  await expect(note.locator("code")).toHaveCSS("text-decoration-line", "line-through");
  const plain = await download();
  expect(plain.join("\n")).not.toContain("lgkmcnt");

  await show(app, "Final");
  const struck = removed(app, "s_waitcnt vmcnt(0) lgkmcnt(0)");
  await expect(struck).toContainText("nothing can be in flight on vmcnt or lgkmcnt");
  await expect(struck.locator(".token-comment")).toHaveCSS("text-decoration-line", "line-through");
  expect((await download()).filter((line) => !line.startsWith("\t;- "))).toEqual(plain);
  await app.target.selectOption("gfx1200");
  await expect(removed(app, "s_wait_bvhcnt 0x0")).toContainText("nothing can be in flight on bvhcnt");
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe-core finds no violation in any stage, in the ${colorScheme} theme`, async ({ app }) => {
    await app.page.emulateMedia({ colorScheme });
    await app.paste(MODULE);
    await app.goToLine(5);
    for (const stage of STAGES) {
      await show(app, stage);
      expect(await violations(app.page), stage).toEqual([]);
    }
  });
}
