// Files on their way in, and their bytes on the way out.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { expect } from "@playwright/test";

import { RACE, test } from "./playground";

const FIRST_FIXED = RACE.replace("  v_add_f32 v0, v1", "  s_waitcnt vmcnt(1)\n$&");
const ALL_FIXED = FIRST_FIXED.replace("  v_add_f32 v0, v0", "  s_waitcnt vmcnt(0)\n$&");

const crlf = (text: string): string => `; größe\n${text}`.replaceAll("\n", "\r\n");
const FORMS: Record<string, (text: string) => Buffer> = {
  "a byte order mark": (text) => Buffer.from(`\ufeff${crlf(text)}`),
  "Windows-1252": (text) => Buffer.from(crlf(text), "latin1"),
  "UTF-16": (text) => Buffer.from(`\ufeff${crlf(text)}`, "utf16le").swap16(),
  "mixed line ends": (text) => Buffer.from(crlf(text).replace("off\r\n", "off\n")),
};

test("the source and its repair are saved byte for byte, also after Back and a reload", async ({ app }) => {
  for (const [form, bytesOf] of Object.entries(FORMS)) {
    await app.drop({ "gemm.wavefence.s": [...bytesOf(RACE)] });
    await expect(app.findings).toHaveCount(2);
    await app.button("Fix").first().click();
    await expect(app.findings).toHaveCount(1);
    await app.example("Porting a fence");
    await app.page.goBack();
    if (form === "Windows-1252") await app.page.reload();
    await expect(app.findings).toHaveCount(1);
    expect(await app.download("Download the source"), form).toEqual(["gemm.wavefence.s", bytesOf(FIRST_FIXED)]);
    expect(await app.download("Download"), form).toEqual(["gemm.wavefence.fixed.s", bytesOf(ALL_FIXED)]);
  }
  await app.paste(crlf(RACE));
  expect((await app.download("Download the source"))[1].toString()).toBe(crlf(RACE));
});

test("two programs open as a diff, and an unused include is not opened", async ({ app }) => {
  await app.drop({ "after.s": RACE, "before.s": ALL_FIXED });
  await app.expectSource(ALL_FIXED);
  await expect(app.page.getByTestId("summary")).toContainText("race");
  await app.button("Assembly").click();
  await app.drop({ "a.inc": ".set A, 1\n", "k.s": RACE });
  await app.expectSource(RACE);
  await expect(app.alert).toContainText("a.inc was not opened");
  await app.paste(ALL_FIXED);
  await expect(app.alert).toHaveCount(0);
});

const PROJECT = {
  "k.s": 'k:\n.include "a/m.inc"\n.include "b/m.inc"\n  s_endpgm\n',
  "a/m.inc": "  global_load_dword v1, v[2:3], off\n",
  "b/m.inc": "  s_nop 0\n  v_mov_b32 v0, v1\n",
};

test("includes of one name are asked for, and a finding in one is shown in its text", async ({ app }) => {
  await app.drop({ "k.s": PROJECT["k.s"], "m.inc": PROJECT["a/m.inc"] });
  await expect(app.alert).toContainText("does not tell which is a/m.inc and which is b/m.inc");
  for (const path of ["a/m.inc", "b/m.inc"] as const) {
    const [chooser] = await Promise.all([app.page.waitForEvent("filechooser"), app.button(`Choose ${path}…`).click()]);
    await chooser.setFiles({ name: "m.inc", mimeType: "text/plain", buffer: Buffer.from(PROJECT[path]) });
  }
  await app.button("b/m.inc:2").first().click();
  await expect(app.page.getByTestId("included").locator(".linked")).toHaveText("v_mov_b32 v0, v1");
  await app.button("a/m.inc").click();
  await expect(app.page.getByTestId("included")).toContainText("global_load_dword");
});

test("a dropped folder tells its includes apart", async ({ app }, { outputDir }) => {
  for (const [path, text] of Object.entries(PROJECT)) {
    mkdirSync(dirname(join(outputDir, "project", path)), { recursive: true });
    writeFileSync(join(outputDir, "project", path), text);
  }
  const protocol = await app.page.context().newCDPSession(app.page);
  const data = { items: [], files: [join(outputDir, "project")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) await protocol.send("Input.dispatchDragEvent", { type, x: 200, y: 300, data });
  await expect(app.findings).toHaveText([/missing wait.*b\/m\.inc:2/]);
});
