import { expect } from "@playwright/test";

import { ACQUIRE, type Playground, RACE, test } from "./playground";

test("the panes are resized by keyboard, and the splitter shows its focus", async ({ app }) => {
  const splitter = app.page.getByRole("separator", { name: "Width of the source pane" });
  const width = async (): Promise<number> => (await app.source.boundingBox())?.width ?? 0;
  const usual = await width();
  await app.sourceText.focus();
  await app.page.keyboard.press("Tab");
  await expect(splitter).toBeFocused();
  await expect(splitter).toHaveCSS("outline-style", "solid");
  await app.page.keyboard.press("ArrowRight");
  expect(await width()).toBeGreaterThan(usual);
  await app.page.keyboard.press("Home");
  await expect(splitter).toHaveAttribute("aria-valuenow", "15");
  await app.page.keyboard.press("Enter");
  expect(await width()).toBe(usual);
});

for (const example of ["Porting a fence", "A regression"]) {
  test(`Tab reaches every control of "${example}", and each shows its focus`, async ({ app }) => {
    await app.example(example);
    await expect(app.page.locator(".matters, .differing").first()).toBeVisible();
    // The line numbers of a table repeat what the cursor in the source does.
    const controls = app.page.locator(":is(button, select, summary, input, a[href]):not([tabindex='-1'], :disabled):visible");
    const count = await controls.evaluateAll((all) => all.map((control) => control.setAttribute("data-unreached", "")).length);
    for (let step = 0; step < count + 12; step++) {
      await app.page.keyboard.press("Tab");
      await app.page.evaluate(() => {
        const focused = document.activeElement;
        if (focused && getComputedStyle(focused).outlineStyle !== "none") focused.removeAttribute("data-unreached");
      });
    }
    expect(await app.page.locator("[data-unreached]").evaluateAll((all) => all.map((control) => control.outerHTML))).toEqual([]);
  });
}

/** Makes the engine's next long job hang after its second step. */
async function stall(app: Playground): Promise<void> {
  await app.page.workers().at(-1)?.evaluate(`{
    const post = self.postMessage.bind(self);
    self.postMessage = (reply, ...rest) => {
      post(reply, ...rest);
      while (reply.Progress?.done === 2);
    };
  }`);
}

test("a long reduction and a long comparison show how far they are, and stopping leaves a working page", async ({ app }) => {
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
  await stall(app);
  await app.button("Reduce").first().click();
  await expect(app.page.getByRole("progressbar", { name: "Reducing" })).toHaveAttribute("value", "2");
  await app.button("Stop").click();
  await app.expectOutput("whole");
  await app.expectSource(RACE);
  await expect(app.alert).toHaveCount(0);

  await app.paste(ACQUIRE);
  await expect(app.outputLine("buffer_inv")).toBeVisible();
  await stall(app);
  await app.button("All targets").click();
  await expect(app.page.getByRole("progressbar", { name: "Comparing" })).toHaveAttribute("value", "2");
  await app.button("Stop").click();
  await expect(app.alert).toContainText("The comparison was stopped");
  await app.button("Try again").click();
  await expect(app.page.getByTestId("comparison")).toBeVisible();
  await expect(app.alert).toHaveCount(0);
});

test("markup in symbols, comments and file names stays text in every view", async ({ app }) => {
  const markup = "<img src=x class=injected>";
  const shows = async (place: string): Promise<void> => {
    await expect(app.page.locator(place).filter({ hasText: markup }).first()).toBeVisible();
    await expect(app.page.locator(".injected")).toHaveCount(0);
  };
  await app.paste(ACQUIRE.replace("@f", `@"${markup}"`).replaceAll("%v", `%"${markup}v"`).replace("align 4", `align 4 ; ${markup}`));
  await shows("[data-testid=output]");
  await app.button("All targets").click();
  await shows("caption");
  await app.button("Side by side").click();
  await shows(".columns .source");
  await shows(".columns td");
  await app.menu("Go to");
  await shows(".definition");
  await app.menu("Drafts");
  await shows(".draft");

  await app.button("Diff").click();
  const named = RACE.replace("k:", `.type "${markup}", @function\n"${markup}":`);
  await app.drop({ "1.s": named.replace("  v_add", "  s_waitcnt vmcnt(0)\n  v_add"), "2.s": named });
  await shows(".differences .change");
  await app.drop({ "3.s": `${named}.include "${markup}"\n` }, app.page.getByRole("textbox", { name: "After" }));
  await shows(".differences .tone-error");
  await shows(".inputs");
  await app.drop({ [markup]: [0, 1, 2] });
  await shows("[role=alert]");
  const outsideCode = (await app.copyBugReport()).replace(/^(`{3,})\w+\n[^]*?\n\1$/gm, "");
  expect(outsideCode).not.toContain("<img");
});

test("each stage of an empty text says what to do next", async ({ app }) => {
  await app.sourceText.focus();
  await app.page.keyboard.press("ControlOrMeta+a");
  await app.page.keyboard.press("Delete");
  await expect(app.page.locator(".empty")).toContainText("Paste LLVM IR to compile it");
  await app.button("Side by side").click();
  await expect(app.page.locator(".empty")).toContainText("Paste IR or assembly");
  await app.button("Diff").click();
  await expect(app.page.getByTestId("summary")).toContainText("Paste");
});

test("on a phone, a link's line stays in sight when its cache diagram opens", async ({ app }) => {
  await app.goToLine(7);
  const link = await app.copyLink();
  await app.page.setViewportSize({ width: 375, height: 667 });
  await app.page.goto("about:blank");
  await app.visit(link);
  await expect(app.page.getByText("or its MALL")).toBeVisible();
  await expect(app.source.getByText("%turn").first()).toBeInViewport();
});
