import { readFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { ACQUIRE, RACE, test, textOf } from "./playground";

test("a first visit shows added lines with their reasons", async ({ app }) => {
  await app.expectOutput("whole");
  for (const added of ["buffer_inv sc1", "buffer_wbl2 sc1"]) {
    await expect(app.outputLine(added)).toHaveClass(/tinted/);
    await expect(app.outputLine(added).getByRole("button")).toContainText("agent");
    await expect(app.outputLine(added)).toBeInViewport();
  }
  await expect(app.findings).toHaveCount(0);
});

test("pasted IR is compiled for each target that is picked", async ({ app }) => {
  await app.paste(ACQUIRE);
  await expect(app.page.getByTestId("language")).toHaveText("LLVM IR");
  await app.target.selectOption("gfx700");
  await expect(app.outputLine("buffer_wbinvl1_vol")).toBeVisible();
  await app.target.selectOption("gfx1250");
  await expect(app.outputLine("global_inv scope:SCOPE_DEV")).toBeVisible();
  await expect(app.output).not.toContainText("buffer_wbinvl1_vol");
});

test("the output follows typing", async ({ app }) => {
  await app.paste(ACQUIRE);
  await expect(app.outputLine("buffer_inv sc1")).toBeVisible();
  await app.typeAfterLine(2, "\nfence release");
  await expect(app.outputLine("buffer_wbl2 sc0 sc1")).toBeVisible();
});

test("a mode changes the code, and shows beside the target", async ({ app }) => {
  await app.target.selectOption("gfx1030");
  await app.paste(ACQUIRE.replace("agent", "workgroup"));
  await expect(app.outputLine("buffer_gl0_inv")).toBeVisible();
  await app.menu("Options");
  await app.page.getByRole("checkbox", { name: "cumode" }).check();
  await expect(app.outputLine("buffer_gl0_inv")).toHaveCount(0);
  await expect(app.page.locator("summary", { hasText: "Options" })).toContainText("+cumode");
});

test("a test's RUN lines offer their targets", async ({ app }) => {
  const run = (mcpu: string): string => `; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=${mcpu} < %s | FileCheck %s\n`;
  await app.paste(run("gfx700") + run("gfx1200") + ACQUIRE);
  await expect(app.outputLine("buffer_wbinvl1_vol")).toBeVisible();
  await app.page.getByRole("group", { name: "Targets that the text offers" }).getByText("gfx1200").click();
  await expect(app.outputLine("global_inv scope:SCOPE_DEV")).toBeVisible();
  await expect(app.target).toHaveValue("gfx1200");
});

test("a reason leads to its line, by mouse and by keyboard", async ({ app }) => {
  await app.paste(RACE);
  await app.outputLine("s_waitcnt vmcnt(1)").getByText("line 2").click();
  await expect(app.source.locator(".linked")).toHaveText("global_load_dword v1, v[2:3], off");
  await expect(app.source.getByRole("textbox")).toBeFocused();

  for (const key of ["F6", "ControlOrMeta+End", "ArrowUp", "ArrowUp", "ArrowUp", "Enter"]) {
    await app.page.keyboard.press(key);
  }
  await expect(app.source.locator(".linked")).toContainText("global_load_dword v4");
});

test("source and output lines highlight each other", async ({ app }) => {
  await app.paste(ACQUIRE);
  await app.outputLine("s_setpc_b64").click({ position: { x: 8, y: 8 } });
  await expect(app.source.locator(".linked")).toHaveText("ret i32 %v");
  await app.goToLine(2);
  await expect(app.outputLine("global_load_dword")).toHaveClass(/linked/);
  await expect(app.outputLine("s_setpc_b64")).not.toHaveClass(/linked/);
});

test("an error stands beside its line, and the last good output stays as stale", async ({ app }) => {
  await app.paste(ACQUIRE);
  await expect(app.outputLine("s_setpc_b64")).toBeVisible();
  const good = await textOf(app.output);
  await app.typeAfterLine(3, "x");
  await app.expectOutput("stale");
  await expect(app.page.getByText("Stale", { exact: true })).toBeVisible();
  await expect(app.source.locator(".cm-line", { hasText: "ret i32" }).locator(".note")).toContainText("%vx");
  expect(await textOf(app.output)).toBe(good);

  await app.page.keyboard.press("Backspace");
  await app.expectOutput("whole");
  await expect(app.source.locator(".note")).toHaveCount(0);
});

test("an edit far down a long text leaves the output where it was", async ({ app }) => {
  await app.paste(Array.from({ length: 300 }, (_, n) => ACQUIRE.replace("@f", `@f${n}`)).join(""));
  await expect(app.outputLine("f0:")).toBeVisible();
  await app.page.keyboard.press("ControlOrMeta+End");
  for (const key of ["ArrowUp", "ArrowUp", "Home"]) await app.page.keyboard.press(key);
  await expect(app.outputLine("f299:")).toBeInViewport();
  await app.page.keyboard.type("fence release\n");
  await expect(app.outputLine("buffer_wbl2")).toBeInViewport();
});

test("directives are folded on the page, and are all in the download", async ({ app }) => {
  await expect(app.output).not.toContainText(".amdhsa_kernel");
  const download = app.page.waitForEvent("download");
  await app.menu("Output");
  await app.button("Download").click();
  expect(readFileSync(await (await download).path(), "utf8")).toContain(".amdhsa_kernel hand_over");
  await app.menu("View");
  await app.page.getByRole("checkbox", { name: "Show directives" }).check();
  await expect(app.output).toContainText(".amdhsa_kernel hand_over");
});

test("a phone's window holds both panes, the reasons and the menus", async ({ app }) => {
  await app.page.setViewportSize({ width: 375, height: 740 });
  await expect(app.output.locator(".note").first()).toBeInViewport({ ratio: 1 });
  await app.example("Counting loads");
  await expect(app.findings.first()).toBeInViewport();
  await expect(app.button("Copy link")).toBeInViewport({ ratio: 1 });
  expect(await app.page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
});

test("the theme is remembered", async ({ app }) => {
  await expect(app.source).toHaveCSS("background-color", "rgb(255, 255, 255)");
  await app.button("Theme").click();
  await app.page.reload();
  await expect(app.source).toHaveCSS("background-color", "rgb(21, 24, 30)");
});

test("a new text that names no target asks for one, and shows nothing of the last text", async ({ app }) => {
  await app.paste("k:\n  global_load_b32 v1, v[2:3], off\n  s_wait_loadcnt 0\n  v_mov_b32 v0, v1\n");
  await app.expectOutput("absent");
  await expect(app.page.getByText("Which GPU is this for?")).toBeVisible();
  await expect(app.output).not.toContainText("hand_over");
  await app.button("gfx1200").click();
  await expect(app.page.getByTestId("summary")).toContainText("Clean");
});

test("a test's CHECK lines are folded, and stay in the text", async ({ app }) => {
  const text = ACQUIRE.replace("{\n", `{\n${"; CHECK: s_nop 0\n".repeat(12)}`);
  await app.paste(text);
  await expect(app.button("⋯ 12 lines of comments")).toBeVisible();
  await expect(app.source.getByText("CHECK")).toHaveCount(0);
  await app.menu("View");
  await app.page.getByRole("checkbox", { name: "Show long comments" }).check();
  await app.expectSource(text);
});

test("Go to finds a function, in both panes", async ({ app }) => {
  await app.paste(Array.from({ length: 100 }, (_, n) => ACQUIRE.replace("@f", `@f${n}`)).join(""));
  await expect(app.outputLine("f0:")).toBeVisible();
  await app.menu("Go to");
  await app.page.getByLabel("Find a function or label").fill("f77");
  await expect(app.page.locator(".definition")).toHaveCount(1);
  await app.page.keyboard.press("Enter");
  await expect(app.source.locator(".linked")).toContainText("@f77(");
  await expect(app.outputLine("f77:")).toBeInViewport();
});

test("pointing at an instruction shows its counters and its targets", async ({ app }) => {
  // The editor forgets a pointer over a line that it then draws again, as it may just after loading.
  await expect(async () => {
    await app.source.hover();
    await app.outputLine("buffer_wbl2").getByText("buffer_wbl2").hover();
    await expect(app.page.getByRole("tooltip")).toContainText(/Counters.*vmcnt.*Targets.*gfx90a/s, { timeout: 3000 });
  }).toPass();
});
