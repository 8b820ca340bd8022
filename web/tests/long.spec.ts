// Texts that are long enough to take the paths that spare the page's thread, and texts past a limit.

import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";

import { expect } from "@playwright/test";

import { ACQUIRE, RACE, test } from "./playground";

const LONG = `${"  v_mov_b32 v9, 0 ; größer 🌊\n".repeat(80_000)}${RACE}`;

test("a long text is shown whole, and its draft is written without a reload", async ({ app }) => {
  await app.drop({ "long.s": LONG });
  await expect(app.findings).toHaveCount(2);
  await app.typeAfterLine(1, " typed");
  await expect(app.outputLine("typed")).toBeVisible();
  const edited = LONG.replace("\n", " typed\n");

  await app.menu("Output");
  const [download] = await Promise.all([app.page.waitForEvent("download"), app.button("Download").click()]);
  const repaired = readFileSync(await download.path(), "utf8");
  expect(repaired.replace(/.*s_waitcnt.*\n/g, "") === edited).toBe(true);

  await expect.poll(() => app.page.evaluate(() => Object.keys(localStorage).join())).toContain("wavefence.draft.");
  await expect(async () => {
    const tab = await app.inNewTab();
    await tab.goToLine(1);
    await expect(tab.source).toContainText("typed", { timeout: 2000 });
  }).toPass();
});

test("keys that follow a long paste come after it, and undo takes both back", async ({ app }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  await app.paste(LONG.replaceAll("\n", "\r\n"));
  await app.page.keyboard.type("typed:");
  await expect(app.outputLine("typed:  v_mov_b32 v9, 0 ; größer 🌊")).toBeVisible();
  await expect(app.page.getByTestId("summary")).toContainText("80005 instructions");
  await expect(async () => {
    await app.page.keyboard.press("ControlOrMeta+z");
    await expect(app.page.getByTestId("summary")).toContainText(" 5 instructions", { timeout: 2000 });
  }).toPass();
  await app.expectSource(RACE);
  await app.page.keyboard.press("ControlOrMeta+Shift+Z");
  await expect(app.page.getByTestId("summary")).toContainText("80005 instructions");
});

test("a long paste survives a reload straight after it", async ({ app }) => {
  await app.paste(LONG);
  await app.page.reload();
  await app.goToLine(80_006);
  await expect(app.source).toContainText("s_endpgm");
});

for (const reloads of [false, true]) {
  test(`a long text that is replaced at once keeps its draft, ${reloads ? "with" : "without"} a reload`, async ({ app }) => {
    await app.drop({ "long.s": LONG });
    await expect(app.findings).toHaveCount(2);
    await app.typeAfterLine(1, " typed");
    await app.paste(ACQUIRE);
    if (reloads) await app.page.reload();
    await expect.poll(() => app.page.evaluate(() => Object.keys(localStorage).filter((key) => key.includes("draft")).length)).toBe(2);
    await app.expectSource(ACQUIRE);
    await app.menu("Drafts");
    await expect(app.page.locator(".draft code")).toHaveText(["@f", "k"]);
    await app.button(/^k /).click();
    await expect(app.page.getByTestId("summary")).toContainText("80005 instructions");
    await app.goToLine(1);
    await expect(app.source).toContainText("typed");
  });
}

test("the last comments and directives of a long module are folded too", async ({ app }) => {
  const comments = "; CHECK: nothing that this page reads\n".repeat(9);
  const kernels = Array.from({ length: 1500 }, (_, n) => `${comments}define amdgpu_kernel void @k${n}() { ret void }`);
  await app.drop({ "long.ll": kernels.join("\n") });
  await expect(app.outputLine("k0:")).toBeVisible();
  await app.goToLine(15_000);
  await expect(app.source.getByText("9 lines of comments").last()).toBeVisible();
  await expect(app.source).not.toContainText("CHECK");
  await expect(app.outputLine("k1499:")).toBeVisible();
  await expect(app.output).not.toContainText(".amdhsa_");
});

test("a link that inflates without end is refused, and the page goes on", async ({ app }) => {
  const bomb = deflateSync(Buffer.concat([Buffer.from('{"source":"'), Buffer.alloc(200 << 20, "a")]));
  const tab = await app.inNewTab(`${app.url}#v1.${bomb.toString("base64url")}`);
  await expect(tab.alert).toContainText(/limit of \d+ MiB/);
  await tab.expectOutput("whole");
});

test("a file past the limit, and a macro that expands without end, are refused by name", async ({ app }) => {
  const dataTransfer = await app.page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(100 << 20).fill(32)], "huge.s"));
    return transfer;
  });
  await app.sourceText.dispatchEvent("drop", { dataTransfer });
  await expect(app.alert).toContainText(/huge\.s was not opened: it is over the limit of \d+ MiB/);
  await expect(app.source).toContainText("hand_over");

  for (const endless of [".macro m\nm\nm\n.endm\nm\n", ".rept 100000\n.rept 100000\ns_nop 0\n.endr\n.endr\n"]) {
    await app.paste(RACE);
    await expect(app.findings).toHaveCount(2);
    await app.paste(endless);
    await expect(app.findings.first()).toContainText("limit");
  }
});
