// A bug report, as its reader uses it.

import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";

import { ROOT } from "../scripts/site";
import { Playground, RACE, test } from "./playground";

const TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx900"\n';

/** Saves a report's files in an empty folder, and runs its command there. */
function reproduce(report: string): { status: number | null; printed: string } {
  const cwd = test.info().outputPath();
  for (const [, name = "", , text = ""] of report.matchAll(/<summary>(.*)<\/summary>\n\n(`{3,})\w+\n([^]*?\n)\2\n/g)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const PATH = `${resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug")}:${process.env.PATH ?? ""}`;
  const { status, stdout, stderr } = spawnSync("sh", ["-c", /```sh\n([^]*?)```/.exec(report)?.[1] ?? ""], { cwd, env: { PATH }, encoding: "utf8" });
  return { status, printed: stdout + stderr };
}

test("a report's command gives its finding, with included files and long symbols", async ({ app }) => {
  const symbols = ["A", "B", "C"].map((letter) => letter.repeat(150));
  const guarded = symbols.reduce((text, name) => `.if ${name}\n${text}.endif\n`, "fetch\nv_mov_b32 v0, v1\n");
  await app.drop({
    "k.s": `${TARGET}.include "lib/fetch.inc"\n${guarded}`,
    "fetch.inc": '.include "regs.inc"\n.macro fetch\nds_read_b32 v[DATA], v2\n.endm\n',
    "regs.inc": ".set DATA, 1\n",
  });
  for (const name of [...symbols].reverse()) {
    await app.page.getByRole("textbox", { name: new RegExp(name) }).fill("1");
    await app.page.keyboard.press("Enter");
  }
  await expect(app.findings).toHaveText([/missing wait/]);
  const { status, printed } = reproduce(await app.copyBugReport());
  expect(printed).toContain("missing-wait");
  expect(printed).toContain("v_mov_b32 v0, v1");
  expect(status).toBe(1);
});

test("a report is about the selected finding, also past those that are listed", async ({ app }) => {
  await app.paste(TARGET + "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n".repeat(130));
  await expect(app.findings.last()).toContainText("30 more");
  await app.goToLine(241);
  await expect(app.page.locator(".problems [aria-current]")).toContainText("line 241");
  expect(await app.copyBugReport()).toContain("line 241: missing wait");
});

test("a report from the one file has no path, and still opens", async ({ page, site }) => {
  const app = new Playground(page, pathToFileURL(join(ROOT, "dist/wavefence.html")).href);
  await app.visit();
  await app.paste(TARGET + RACE);
  await expect(app.findings).toHaveCount(2);
  const report = await app.copyBugReport();
  expect(report).not.toContain("file:");
  await app.visit(site.url + (/^#.*/m.exec(report)?.[0] ?? ""));
  await app.expectSource(TARGET + RACE);
});
