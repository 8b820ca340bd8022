// Texts that are long enough to take the paths that spare the page's thread, and texts past a limit.

import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";

import { expect } from "@playwright/test";

import { RACE, test } from "./playground";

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
