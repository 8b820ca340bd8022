// The Cost view, and thread traces.

import { expect, type Locator } from "@playwright/test";

import { type Playground, test, violations } from "./playground";

/** The instruction, its source, its address, its hits and its cycles. */
const ROWS: [string, string, number, number, number][] = [
  ["; copy", "", 4096, 0, 0],
  ["global_load_dword v1, v0, s[0:1]", "/src/copy.hip:5", 4096, 32, 256],
  ["global_load_dword v2, v0, s[2:3]", "/src/copy.hip:6", 4104, 32, 256],
  ["s_waitcnt vmcnt(0)", "/src/<b>copy.hip:7", 4112, 32, 19200],
  ["v_lshl_add_u64 v[4:5], v[4:5], 0, v[0:1]", "/src/copy.hip:7", 4116, 32, 144],
  ["s_waitcnt vmcnt(0)", "/src/copy.hip:8", 4124, 32, 16],
  ["s_cbranch_scc1 65527", "", 4128, 32, 112],
  ["s_endpgm", "", 4132, 4, 16],
];

const JSON_TRACE = JSON.stringify({ code: ROWS.map(([text, source, ...numbers], row) => [text, 0, row, source, 1, ...numbers]), version: "3.0.0" });
const CSV_TRACE = ["CodeObj,Vaddr,Instruction,Hitcount,Latency,Source", ...ROWS.map(([text, source, address, hits, cycles]) => `1,${address},"${text}",${hits},${cycles},"${source}"`)].join("\n");

const rows = (app: Playground): Locator => app.page.getByTestId("cost").locator(".cost-row");

async function expectCostliestWait(app: Playground): Promise<void> {
  const first = rows(app).first();
  await expect(first).toContainText(/96\.0%\s*s_waitcnt vmcnt\(0\)/);
  for (const words of ["600 cycles each time", "completes 2 operations, 1 of them needed next", "vmcnt(1) is enough", "from /src/<b>copy.hip:7"]) {
    await expect(first).toContainText(words);
  }
}

test("a trace opens by its measured time, and a link carries it", async ({ app }) => {
  await app.drop({ "code.json": JSON_TRACE });
  await expectCostliestWait(app);
  const sizes = await rows(app).locator(".heat").evaluateAll((bars) => bars.map((bar) => Number((bar as HTMLElement).style.getPropertyValue("--size"))));
  expect(sizes.slice(0, 2)).toEqual([1, 256 / 19200]);
  expect(await violations(app.page)).toEqual([]);

  await app.page.getByLabel("Sort by").selectOption("Code order");
  await expect(rows(app).first()).toContainText("global_load_dword v1");
  await app.page.getByRole("button", { name: /^Loop .*99\.9% of the time/ }).click();
  await expect(rows(app)).toHaveCount(2);
  await expectCostliestWait(await app.inNewTab(await app.copyLink()));
});

test("the CSV can be pasted, and a damaged trace loses nothing", async ({ app }) => {
  await app.paste(CSV_TRACE);
  await expectCostliestWait(app);
  await app.drop({ "code.json": JSON_TRACE.slice(0, 100) });
  await expect(app.page.getByRole("alert")).toContainText("code.json was not opened: the trace is not valid JSON");
  await expectCostliestWait(app);
});

test("the example shows a bank conflict and its swizzle, and follows an edit", async ({ app }) => {
  await app.example("A bank conflict and its swizzle");
  const [plain, swizzled] = [rows(app).filter({ hasText: "ds_read_b32 v5" }), rows(app).filter({ hasText: "ds_read_b32 v6" })];
  await expect(plain).toContainText("The fullest bank takes 32 turns");
  await swizzled.getByRole("button").click();
  await expect(swizzled.locator(".banks .first")).toHaveCount(32);
  await expect(swizzled).toContainText("no conflict");
  await app.typeAfterLine(11, "\nv_and_b32 v4, 15, v4");
  await expect(swizzled).toContainText("2-way conflict");
});
