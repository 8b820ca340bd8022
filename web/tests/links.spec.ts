import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { ROOT, serve } from "../scripts/site";
import { ACQUIRE, RACE, test } from "./playground";

test("a link restores the text, the target, its modes and the selected lines", async ({ app }) => {
  await app.paste(ACQUIRE);
  await app.target.selectOption("gfx1100");
  await app.menu("Options");
  await app.page.getByRole("checkbox", { name: "cumode" }).check();
  await app.goToLine(2);
  await app.page.keyboard.press("Shift+ArrowDown");
  const link = await app.copyLink();
  expect(link.startsWith(`${app.url}#v1.`)).toBe(true);
  await expect(app.page).toHaveURL(link);

  await app.page.evaluate(() => localStorage.clear());
  const tab = await app.inNewTab(link);
  await tab.expectSource(ACQUIRE);
  await expect(tab.target).toHaveValue("gfx1100");
  await expect(tab.page.locator("summary", { hasText: "Options" })).toContainText("+cumode");
  await expect(tab.source.locator(".linked")).toHaveText([/load atomic/, /ret i32/]);
  await expect(tab.outputLine("buffer_gl1_inv")).toHaveClass(/linked/);
});

test("the address never names a text that has changed, and Back returns to the link", async ({ app }) => {
  await app.paste(RACE);
  await app.copyLink();
  await app.typeAfterLine(1, " ; more");
  await expect(app.page).toHaveURL(app.url);
  await app.page.goBack();
  await app.expectSource(RACE);
  await app.page.goForward();
  await app.expectSource(RACE.replace("k:", "k: ; more"));
});

test("the command line's link opens on a site at the root of its host", async ({ app }) => {
  const site = await serve("/");
  try {
    const program = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "debug/wavefence");
    const flags = ["link", "-", "--mcpu=gfx90a", "--lines=4", "--base", site.url];
    await app.visit(execFileSync(program, flags, { input: RACE, encoding: "utf8" }).trim());
    await app.expectSource(RACE);
    await expect(app.target).toHaveValue("gfx90a");
    await expect(app.source.locator(".linked")).toHaveText("v_add_f32 v0, v1, v1");
    await expect(app.findings).toHaveCount(2);
  } finally {
    site.close();
  }
});

test("a damaged link says so, and leaves a working page", async ({ app }) => {
  const tab = await app.inNewTab((await app.copyLink()).slice(0, -20));
  await expect(tab.alert).toContainText("the link is damaged");
  await tab.paste(RACE);
  await expect(tab.findings).toHaveCount(2);

  await tab.page.goto(`${app.url}#v9.abcd`);
  await expect(tab.alert).toContainText("needs a newer wavefence");
  await tab.expectSource(RACE);
});

test("a link that a browser could not load is refused", async ({ app }) => {
  await app.drop({ "noise.s": randomBytes(1_800_000).toString("base64").replace(/.{1,76}/g, "; $&\n") });
  await expect(app.source).not.toContainText("hand_over");
  await app.button("Copy link").click();
  await expect(app.alert).toContainText("over a browser's limit");
  await expect(app.page).toHaveURL(app.url);
  await expect(app.button("Reduce the text")).toHaveCount(0);
  const download = app.page.waitForEvent("download");
  await app.alert.getByRole("button", { name: "Save as a file" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toMatch(/^v1\./);
});

test("a bug report has the finding, its lines, the command and a link that opens", async ({ app }) => {
  const text = RACE.replace("v1, v1", "v1, v1 ; ``` @everyone");
  await app.paste(text);
  await expect(app.findings).toHaveCount(2);
  const report = await app.copyBugReport();
  expect(report).toContain("line 4: missing wait: needs vmcnt(1)");
  expect(report).toMatch(/\n````asm\n[^]* {4}4 {3}v_add_f32 v0, v1, v1 ; ``` @everyone\n[^]*\n````\n/);
  expect(report).toContain("wavefence check --mtriple=amdgcn-amd-amdhsa --mcpu=gfx942 input.s");
  const tab = await app.inNewTab(/\(<(.*)>\)/.exec(report)?.[1]);
  await tab.expectSource(text);
});

test("a bug report on IR has the code of the selected line, and llc's command", async ({ app }) => {
  await app.paste(ACQUIRE);
  await expect(app.outputLine("s_setpc_b64")).toBeVisible();
  await app.goToLine(2);
  const report = await app.copyBugReport();
  expect(report).toMatch(/```asm\n[^`]*buffer_inv sc1\n\t {2}; acquire at agent scope: drop stale[^`]*```/);
  expect(report).toContain("llc --mtriple=amdgcn-amd-amdhsa --mcpu=gfx942 -o - input.ll");
});

test("a bug report on an erratum names it, and its command shows the fault in llc", async ({ app }) => {
  await app.paste(`define amdgpu_kernel void @raise(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %v = load volatile i32, ptr addrspace(1) %p
  store atomic i32 %v, ptr addrspace(1) %q release, align 4
  ret void
}
`);
  await expect(app.page.getByTestId("summary")).toContainText("Line 3 meets an erratum of LLVM 22");
  const report = await app.copyBugReport();
  expect(report).toContain("line 3: erratum: llc 22 does not count buffer_wbl2");
  expect(report).toMatch(/buffer_wbl2 sc0 sc1\n.*\n\ts_waitcnt vmcnt\(0\)/);
  const input = /<summary>input\.ll<\/summary>\n\n```llvm\n([^]*?)```/.exec(report)?.[1];
  const flags = /^llc (.*) input\.ll$/m.exec(report)?.[1]?.split(" ") ?? [];
  const fromLlc = execFileSync("llc-22", flags, { input, encoding: "utf8" });
  expect(fromLlc.slice(fromLlc.indexOf("buffer_wbl2"), fromLlc.indexOf("global_store"))).toMatch(/^buffer_wbl2(?![^]*vmcnt)/);
});

test("a link that GitHub would not take is left out of a report, and the page says so", async ({ app }) => {
  await app.paste(RACE + randomBytes(40_000).toString("base64").replace(/.{1,76}/g, "; $&\n"));
  await expect(app.findings).toHaveCount(2);
  expect(await app.copyBugReport()).not.toContain("#v1.");
  await expect(app.alert).toContainText("too long for GitHub");
  await app.copyLink();
  await expect(app.alert).toContainText(/The link has \d+ characters/);
  await app.button("Reduce the text").click();
  await expect(app.alert).toContainText("Reduced from");
  expect(await app.copyBugReport()).toContain("#v1.");
});

test("a saved file reopens the text with its target and its selected line", async ({ app }) => {
  await app.paste(RACE);
  await app.target.selectOption("gfx908");
  await app.goToLine(4);
  const download = app.page.waitForEvent("download");
  await app.menu("Drafts");
  await app.button(/^Save as a file/).click();
  const [name, text] = [(await download).suggestedFilename(), readFileSync(await (await download).path(), "utf8")];
  // GitHub attaches no file of a kind that it does not know.
  expect(name).toMatch(/\.txt$/);
  await app.example("Acquire and release");
  await app.drop({ [name]: text });
  await app.expectSource(RACE);
  await expect(app.target).toHaveValue("gfx908");
  await expect(app.source.locator(".linked")).toHaveText("v_add_f32 v0, v1, v1");
});
