import { expect } from "@playwright/test";

import { ACQUIRE, test, textOf } from "./playground";

const TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx900"';

/** The load is waited for on both ways from a branch, and one of them is a back edge. */
const LOOP = `${TARGET}
k:
.Ltop:
  s_waitcnt vmcnt(0)
  v_add_f32 v0, v0, v1
  global_load_dword v1, v[2:3], off
  s_cbranch_scc1 .Ltop
  s_waitcnt vmcnt(0)
  v_mul_f32 v0, v0, v1
  s_endpgm
`;

const LOADS = `${TARGET}
k:
  global_load_dword v1, v[2:3], off
  global_load_dword v4, v[2:3], off offset:4
  s_waitcnt vmcnt(1)
  s_nop 0
  s_endpgm
`;

test("arrows cross branches and back edges, and the strip leads to their ends", async ({ app }) => {
  await app.paste(LOOP);
  await app.goToLine(6);
  await expect(app.source.locator(".arrow.covers.up")).toHaveCount(1);
  await expect(app.source.locator(".arrow.covers.down")).toHaveCount(1);
  await expect(app.source.locator(".arrow.uses")).toHaveCount(2);
  await expect(app.button("waited for at line 4")).toBeVisible();
  await app.button("first used at line 9").click();
  await expect(app.source.locator(".linked")).toContainText("v_mul_f32");
});

test("a long listing has only the arrows of the selection", async ({ app }) => {
  const plain = ACQUIRE.replace(/atomic | syncscope.*acquire/g, "");
  const text = (count: number): string => Array.from({ length: count }, (_, n) => plain.replace("@f", `@f${n}`)).join("");
  await app.paste(text(3));
  await expect(app.output.locator(".arrow")).toHaveCount(3);
  await app.paste(text(300));
  await expect(app.page.getByTestId("summary")).toContainText("300 functions");
  await expect(app.output.locator(".arrow")).toHaveCount(0);
  await app.goToLine(6);
  await expect(app.output.locator(".arrow")).toHaveCount(1);
});

test("a race across thousands of lines is found, followed and fixed", async ({ app }) => {
  const filler = "  v_mov_b32 v9, v9\n".repeat(1500);
  await app.paste(`${TARGET}\nk:\n${filler}  global_load_dword v1, v[2:3], off\n${filler}.LBB0_7:\n  v_mov_b32 v0, v1\n${filler}  s_endpgm\n`);
  await expect(app.source.locator(".linked")).toContainText("v_mov_b32 v0, v1");
  await expect(app.findings).toHaveAttribute("aria-current", "true");
  await app.page.locator(".operation.racing").click();
  await expect(app.source.locator(".linked")).toContainText("global_load_dword");
  await expect(app.source.locator(".arrow.tone-missing")).toBeInViewport();
  await expect(app.findings).not.toHaveAttribute("aria-current");

  await app.button("Theme").click();
  await app.page.keyboard.press("F8");
  await expect(app.source.locator(".linked")).toContainText("v_mov_b32 v0, v1");
  for (const [typed, line] of [["2", "k:"], ["bb0_7", ".LBB0_7:"], ["1503", "global_load_dword"]] as const) {
    await app.menu("Go to");
    await app.page.getByLabel("Find a function or label").fill(typed);
    await expect(app.page.locator(".definition")).toHaveCount(1);
    await app.page.keyboard.press("Enter");
    await expect(app.source.locator(".linked")).toContainText(line);
  }
  await app.button("Fix").click();
  await expect(app.page.getByTestId("summary")).toContainText("Clean");
  await expect(app.source.locator(".cm-line", { hasText: "s_waitcnt vmcnt(0)" })).toBeInViewport();
});

test("a wait that may be missing is shown at once, however far down", async ({ app }) => {
  const filler = "  v_mov_b32 v9, v9\n".repeat(300);
  await app.paste(`${TARGET}\nk:\n${filler}  ds_write_b32 v0, v1\n  s_barrier\n  ds_read_b32 v2, v3\n  s_endpgm\n`);
  await expect(app.findings).toContainText("possibly missing");
  await expect(app.source.locator(".linked")).toContainText("s_barrier");
});

for (const [reducedMotion, expected] of [
  ["no-preference", ["operation issued v4", "ghost v1", "operation stays v4"]],
  ["reduce", []],
] as const) {
  test(`stepping moves the operations in a queue, with ${reducedMotion} as the wish on motion`, async ({ app }) => {
    await app.page.emulateMedia({ reducedMotion });
    await app.paste(LOADS);
    await app.goToLine(3);
    const operations = app.page.locator(".operation");
    await expect(operations).toHaveText([/\+v1/]);
    const moved = await app.page.evaluateHandle(() => {
      const names: string[] = [];
      const { animate } = Element.prototype as { animate: (this: Element, ...rest: unknown[]) => Animation };
      Element.prototype.animate = function (...rest) {
        names.push(`${this.className} ${/v\d/.exec(this.textContent)?.[0] ?? ""}`);
        return animate.apply(this, rest);
      };
      return names;
    });
    for (const texts of [[/^v1/, /\+v4/], [/✓v1/, /^v4/], [/^v4/]]) {
      await app.page.keyboard.press("ArrowDown");
      await expect(operations).toHaveText(texts);
    }
    const names = await moved.jsonValue();
    expect(names).toEqual(expected.length > 0 ? expect.arrayContaining([...expected]) : []);
  });
}

test("comments and directives can be hidden in both panes, and stay in the text and the link", async ({ app }) => {
  const text = `k:
${TARGET}
  ; a comment
  /* one of
     two lines */
.rept 2
  .p2align 2
  s_nop 0 // stays
.endr
.Ltmp0:
  s_endpgm
.amdgpu_metadata
amdhsa.version: [1, 2]
.end_amdgpu_metadata
end:`;
  const shown = "k:\n.rept 2\n  s_nop 0 // stays\n.endr\n  s_endpgm\nend:";
  await app.paste(text);
  await app.menu("View");
  await app.page.getByRole("checkbox", { name: "Hide comments" }).check();
  await expect(app.source).not.toContainText("two lines");
  await expect(app.source).toContainText(".p2align");
  await app.page.getByRole("checkbox", { name: "Hide directives" }).check();
  await app.expectSource(shown);
  await expect.poll(() => textOf(app.output)).toBe(shown);

  const tab = await app.inNewTab(await app.copyLink());
  await tab.expectSource(shown);
  // A jump opens the run that it lands in, and a comment that is being typed stays.
  await tab.goToLine(7);
  await expect(tab.source).toContainText(".p2align");
  await tab.page.keyboard.type("\n; new");
  await expect(tab.source).toContainText("; new");
  await tab.menu("View");
  for (const name of ["Hide comments", "Hide directives"]) await tab.page.getByRole("checkbox", { name }).uncheck();
  await expect.poll(async () => (await textOf(tab.source)).replace(/\n *; new/, "")).toBe(text);
});
