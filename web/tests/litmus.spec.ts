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
  await app.paste((await textOf(app.source)).replace("reader.1 ==", "<b>.1 =="), editorOf(app));
  await expect(app.alert).toHaveText("Line 4: expected a name or a number, and found `<`");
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
