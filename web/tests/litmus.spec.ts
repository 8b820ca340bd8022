import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator } from "@playwright/test";

import { addFaults } from "./faults";
import { Playground, test, textOf } from "./playground";

const editorOf = ({ page }: Playground): Locator => page.getByRole("textbox", { name: "Test" });

test("switching an invalidate off shows the stale read, and the address keeps the test", async ({ app }) => {
  const { page } = app;
  const machine = page.getByTestId("machine");
  await page.goto(`${app.url}litmus.html`);
  await expect(machine).toHaveText("machine: forbidden");
  await expect(page.getByTestId("language")).toHaveText("language: forbidden");
  await expect(page.getByText("A race:")).toHaveCount(0);

  const invalidate = page.getByRole("switch", { name: "buffer_inv sc1" });
  await invalidate.click();
  await expect(machine).toHaveText("machine: allowed");
  await app.button("Step").click();
  await expect(page.getByTestId("diagram")).toContainText("a store of 1 to %data");
  await app.button("reader reads %data = 0 from L1, a stale copy").last().click();
  await expect(page.getByTestId("diagram")).toContainText("%data = 0stale");
  await expect(app.output.locator("[aria-current]")).toContainText("global_load_dword");

  await page.reload();
  await expect(invalidate).not.toBeChecked();
  await invalidate.click();
  await expect(machine).toHaveText("machine: forbidden");
});

test("a test goes to assembly and back, and an error names its line", async ({ app }) => {
  const { page } = app;
  await page.goto(`${app.url}litmus.html`);
  await app.target.selectOption("gfx1100");
  await app.button("Edit as assembly").click();
  await expect(app.source).toContainText(/v\[0:1\]=%data/);
  await expect(app.output).toContainText("buffer_gl1_inv");
  await app.button("Back to the IR").click();
  await expect(app.source).toContainText("define");
  await app.paste((await textOf(app.source)).replace("reader ==", "<b> =="), editorOf(app));
  await expect(app.alert).toHaveText("Line 5: expected a name or a number, and found `<`");
});

test("a lesson takes a prediction, and marks its exercise", async ({ app }) => {
  const { page } = app;
  const mark = page.getByTestId("mark");
  await page.goto(`${app.url}litmus.html#counters/predict`);
  await expect(app.button("It cannot")).toBeVisible();
  await expect(page.getByTestId("machine")).toBeHidden();
  await app.button("It cannot").click();
  await expect(mark).toHaveText("The machine says otherwise.");

  await page.getByRole("link", { name: "Exercise" }).click();
  await expect(mark).toHaveText("The outcome can still happen on gfx900.");
  await app.paste((await textOf(app.source)).replace("lgkmcnt", "vmcnt"), editorOf(app));
  await expect(mark).toHaveText("Solved.");
  await page.reload();
  await expect(mark).toHaveText("Solved.");
  await page.getByRole("link", { name: "Next" }).click();
  await expect(page).toHaveURL(/#order\/predict$/);
});

test("no button loses an answer, and the solution earns no mark", async ({ app }) => {
  const { page } = app;
  const mark = page.getByTestId("mark");
  await page.goto(`${app.url}litmus.html#scopes/exercise`);
  await expect(mark).toContainText("can still happen");
  const start = await textOf(app.source);
  const answer = start.replaceAll(' syncscope("workgroup")', "");
  await page.getByRole("switch").first().click();
  await expect(mark).toContainText("Only the IR is marked");
  await app.paste(answer, editorOf(app));
  await expect(mark).toHaveText("Solved.");
  await expect(app.button("Back to the IR")).toBeHidden();

  await app.button("Show the solution").click();
  await expect(app.source).toContainText('syncscope("agent")');
  await expect(mark).toHaveText("This is the solution. Your own answer is kept.");
  await app.paste("lost", editorOf(app));
  await app.button("Back to my answer").click();
  await app.expectSource(answer);

  await app.button("Start again").click();
  await app.expectSource(start);
  await page.reload();
  await app.button("Restore my earlier answer").click();
  await app.expectSource(answer);
  await expect(mark).toHaveText("Solved.");
});

test("an example keeps its edits and its target, and Start again can be undone", async ({ app }) => {
  const { page } = app;
  const [machine, invalidate] = [page.getByTestId("machine"), page.getByRole("switch", { name: /^global_inv/ })];
  await page.goto(`${app.url}litmus.html#caches/example`);
  await page.getByRole("switch", { name: "buffer_gl1_inv" }).click();
  await expect(machine).toHaveText("machine: allowed");
  await app.target.selectOption("gfx1200");
  await invalidate.click();
  await expect(machine).toHaveText("machine: allowed");
  await page.getByRole("link", { name: "Next" }).click();
  await expect(app.target).toHaveValue("gfx1030");
  await page.goBack();
  await page.reload();
  await expect(invalidate).not.toBeChecked();

  await app.button("Back to the IR").click();
  await expect(app.source).toContainText("define");
  const edited = (await textOf(app.source)).replace("acquire", "monotonic");
  await app.paste(edited, editorOf(app));
  await app.button("Start again").click();
  await expect(machine).toHaveText("machine: forbidden");
  await app.button("Restore my edits").click();
  const link = await app.copyLink();
  await page.goto(link);
  await app.expectSource(edited);
  await expect(app.target).toHaveValue("gfx1200");
});

test("an answer that an earlier release saved opens whole, and one that cannot be stored is kept", async ({ app }) => {
  const { page } = app;
  await page.goto(`${app.url}litmus.html#caches/exercise`);
  await expect(app.source).toContainText("buffer_gl0_inv");
  const answer = (await textOf(app.source))
    .replace("\nreader:", "$&\n  global_load_dword v4, v[0:1], off")
    .replace("buffer_gl0_inv", "buffer_gl1_inv\n  $&");
  await page.evaluate((text) => sessionStorage.setItem("wavefence-exercise-caches", text), answer);
  await page.reload();
  await app.expectSource(answer);
  await expect(page.getByTestId("mark")).toHaveText("Solved.");

  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
  await app.paste(`${answer}; mine`, editorOf(app));
  await expect(app.alert).toContainText("a reload loses it");
  await page.getByRole("link", { name: "Next" }).click();
  await expect(app.button("It cannot")).toBeVisible();
  await page.goBack();
  await app.expectSource(`${answer}; mine`);
});

test("a classic test opens from the menu, and its copied link holds an edit", async ({ app }) => {
  const { page } = app;
  await page.goto(`${app.url}litmus.html`);
  await app.menu("Headers");
  await expect(page.getByText("Sets locations, which otherwise start at 0.")).toBeVisible();
  await page.getByRole("combobox", { name: "Classic test" }).selectOption("Store buffering (SB)");
  await expect(page.getByTestId("machine")).toHaveText("machine: allowed");
  const edited = (await textOf(app.source)).replaceAll(/release|acquire/g, "seq_cst");
  await app.paste(edited, editorOf(app));
  const link = await app.copyLink();
  await page.goto(`${app.url}litmus.html#counters/example`);
  await expect(app.target.locator("option")).toHaveCount(5);
  expect(await app.copyLink()).toBe(page.url());
  await page.goto(link);
  await app.expectSource(edited);
});

test("large type has the code, the verdict and the diagram on one screen", async ({ app }) => {
  const { page } = app;
  await page.setViewportSize({ width: 1920, height: 1080 });
  for (const place of ["message-passing/example", "caches/example", "a-compiler-bug/exercise"]) {
    await page.goto(`${app.url}litmus.html#${place}`);
    await page.getByLabel("Large type").check();
    await expect(app.source).toBeInViewport({ ratio: 0.99 });
    await app.button("Step").click();
    for (const part of [app.output.locator("[aria-current]"), page.getByTestId("machine"), page.getByTestId("diagram")]) {
      await expect(part).toBeInViewport({ ratio: 0.99 });
    }
  }
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe-core finds no violation on the explorer's page in the ${colorScheme} theme`, async ({ app }) => {
    await app.page.emulateMedia({ colorScheme });
    for (const [place, heading] of [["scopes/example", "6. Scopes"], ["model", "Placement"]]) {
      await app.page.goto(`${app.url}litmus.html#${place}`);
      await app.page.getByLabel("Large type").check();
      await expect(app.page.getByRole("heading", { name: heading })).toBeVisible();
      const found = (await new AxeBuilder({ page: app.page }).analyze()).violations;
      expect(found.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`))).toEqual([]);
    }
  });
}

test("a long search leaves the page working, and can be cancelled", async ({ page, site }) => {
  await addFaults(page);
  const app = new Playground(page, site.url);
  await page.goto(`${site.url}litmus.html`);
  await expect(app.source).toContainText("define");
  const text = await textOf(app.source);
  await app.paste(`${text}; HANG`, editorOf(app));
  await app.button("Cancel").click();
  await expect(app.alert).toContainText("The search was cancelled");
  await expect(page.getByTestId("machine")).toBeHidden();
  await app.paste(text, editorOf(app));
  await expect(page.getByTestId("machine")).toHaveText("machine: forbidden");
  await expect(app.alert).toHaveCount(0);
});
