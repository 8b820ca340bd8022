// What Triton 3.9 writes for a pipelined matmul on gfx950, pasted with no option. triton/matmul.py made both files.

import { readFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { test } from "./playground";

const written = (stage: string): string => readFileSync(new URL(`triton/matmul.${stage}`, import.meta.url), "utf8");

test("Triton's matmul is compiled and checked for the GPU that it names", async ({ app }) => {
  const summary = app.page.getByTestId("summary");
  await app.paste(written("llir"));
  await expect(summary).toContainText("Compiled 1 function for gfx950");
  await app.expectOutput("whole");
  await expect(app.findings).toHaveCount(0);
  await app.visit(await app.copyLink());
  await expect(summary).toContainText("Compiled 1 function for gfx950");

  const assembly = written("amdgcn");
  await app.paste(assembly);
  // Following the workgroup settles the doubts of the first answer, which may never be drawn.
  await expect(summary).toContainText(/^Clean: no wait or wait state is missing in \d+ instructions for gfx950. Followed/);
  await app.paste(assembly.replace("s_waitcnt lgkmcnt(0)", ""));
  await expect(summary).toContainText(/^\d+ missing waits?.* for gfx950/);
});
