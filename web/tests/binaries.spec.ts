// Machine code: words in a text, dropped files, and the reference's encodings.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";

import { ROOT } from "../scripts/site";
import { Playground, RACE, test, violations } from "./playground";

/** A load, its use with no wait, and the end. */
const WORDS = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n.long 0xdc508000, 0x017f0002\n.long 0x02000301\n.long 0xbf810000\n';

const symbol = (number: number): string => `_ZN4blas4axpyILi${number}EEEvPf`;

/** The kernel `blas::axpy<7>` lacks a wait. */
function codeObject(processor: string, kernels: number): Buffer {
  const kernel = (_: unknown, number: number): string => `.type ${symbol(number)},@function
    ${symbol(number)}:
    .loc 1 ${number + 10} 5
    global_load_dword v1, v[2:3], off
    ${number === 7 ? "" : "s_waitcnt vmcnt(0)"}
    v_add_f32 v0, v1, v1
    s_endpgm\n`;
  const input = `.file 1 "axpy.hip"\n${Array.from({ length: kernels }, kernel).join("")}`;
  return execFileSync("llvm-mc-22", ["-triple=amdgcn-amd-amdhsa", `-mcpu=${processor}`, "-filetype=obj"], { input });
}

function bundle(kernels: number): number[] {
  const processors = ["gfx90a", "gfx942"];
  const inputs = processors.map((processor) => {
    writeFileSync(test.info().outputPath(processor), codeObject(processor, kernels));
    return `--input=${test.info().outputPath(processor)}`;
  });
  const targets = processors.map((processor) => `hipv4-amdgcn-amd-amdhsa--${processor}`).join();
  return [...execFileSync("clang-offload-bundler-22", ["--type=bc", "--compress", `--targets=${targets}`, ...inputs, "--output=-"])];
}

test("words in a text are decoded with one table, which is fetched then, and again after a failure", async ({ page, site }) => {
  const fetched: string[] = [];
  page.context().on("request", (request) => fetched.push(...(/(encodings-\w+|reader)-/.exec(request.url())?.slice(1) ?? [])));
  await page.context().route(/encodings-/, (route) => route.fulfill({ status: 404 }), { times: 1 });
  const app = new Playground(page, site.url);
  await app.visit();
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  expect(fetched).toEqual([]);
  await app.paste(WORDS);
  await expect(app.alert).toContainText("the decoder's table could not be loaded");
  await app.button("Try again").click();
  await expect(app.findings).toHaveText([/missing wait.*line 3.*vmcnt\(0\)/]);
  expect(fetched).toEqual(["encodings-gfx900", "encodings-gfx900"]);
});

test("a bundle lists its kernels, and one opens as a text that is shared alone and loses no other", async ({ app, page }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  await app.drop({ "blas.hipfb": bundle(150) });
  const kernels = page.getByRole("list", { name: "Kernels" }).getByRole("button");
  await expect(kernels).toHaveCount(101);
  await expect(app.source).toContainText(symbol(0));
  await expect(page.getByTestId("summary")).toContainText("for gfx942");

  await page.getByLabel("Find a kernel").fill("BLAS axpy<7>");
  await expect(kernels).toHaveText([/^blas::axpy<7>\(float\*\)/]);
  await kernels.click();
  await expect(page.getByTestId("whereabouts")).toHaveText(/^in void blas::axpy<7>\(float\*\), at 0x\w+, from .*axpy.hip:17:5$/);
  await page.getByLabel("Target in the file").selectOption("gfx90a");
  await expect(page.getByTestId("summary")).toContainText("for gfx90a");
  await expect(kernels).toHaveAttribute("aria-current", "true");
  expect(await violations(page)).toEqual([]);

  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.findings).toHaveCount(1);
  await expect(tab.source).toContainText(symbol(7));
  await expect(tab.source).not.toContainText(symbol(8));
  await tab.page.close();

  await app.menu("Drafts");
  await expect(page.locator(".draft")).toHaveCount(2);
  await page.goBack();
  await expect(page.getByTestId("summary")).toContainText("for gfx942");
  await page.goBack();
  await expect(app.source).toContainText(symbol(0));
  await page.goBack();
  await app.expectSource(RACE);
});

test("a file that is cut short, too large or no machine code is refused, and the text stays", async ({ app, page }) => {
  await app.paste(RACE);
  await app.drop({ "cut.hsaco": [...codeObject("gfx942", 1).subarray(0, 200)] });
  await expect(app.alert).toContainText(/cut.hsaco was not opened: .*cut short/);
  await app.drop({ "k.bc": [0x42, 0x43, 0xc0, 0xde, 0, 0] });
  await expect(app.alert).toContainText("k.bc was not opened: it is neither text nor machine code");
  await page.evaluate(() => Object.defineProperty(File.prototype, "size", { value: 2 ** 31 }));
  await app.drop({ "huge.so": [0x7f, 0x45, 0x4c, 0x46, 0] });
  await expect(app.alert).toContainText("huge.so was not opened: it is over the limit of 1536 MiB");
  await expect(page.getByRole("region", { name: "Machine code" })).toHaveCount(0);
  await app.expectSource(RACE);
});

test("the one file opens a code object with no network", async ({ page }) => {
  const app = new Playground(page, pathToFileURL(join(ROOT, "dist/wavefence.html")).href);
  await app.visit();
  await app.drop({ "axpy.o": [...codeObject("gfx90a", 1)] });
  await expect(app.source).toContainText("global_load_dword v1, v[2:3], off");
});

test("the reference draws a form's bit fields, and decodes pasted words", async ({ page, site }) => {
  await page.goto(`${site.url}reference.html#gfx942/ds_read_b32`);
  const fields = page.getByTestId("bit-fields").first();
  await expect(fields.getByTitle("15:0: offset")).toBeVisible();
  await page.getByRole("searchbox").fill("D86C0010 01000002 FFFFFFFF");
  await expect(page.getByTestId("detail")).toContainText("ds_read_b32 v1, v2 offset:16");
  await expect(page).toHaveURL(/#gfx942\/D86C0010,01000002,FFFFFFFF$/);
  await expect(fields.getByTitle("15:0: offset")).toContainText("0000000000010000");
  await expect(page.getByTestId("detail")).toContainText("no instruction of gfx942");
  expect(await violations(page)).toEqual([]);
});
