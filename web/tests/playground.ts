// The page as a user handles it. Every test is served from a sub-path, and fails on an uncaught error.

import { readFileSync } from "node:fs";

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, type BrowserContext, expect, type Locator, type Page } from "@playwright/test";

import { serve, type Site } from "../scripts/site";

export const RACE = `k:
  global_load_dword v1, v[2:3], off
  global_load_dword v4, v[2:3], off offset:4
  v_add_f32 v0, v1, v1
  v_add_f32 v0, v0, v4
  s_endpgm
`;

export const ACQUIRE = `define i32 @f(ptr addrspace(1) %p) {
  %v = load atomic i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4
  ret i32 %v
}
`;

export class Playground {
  readonly source: Locator;
  readonly sourceText: Locator;
  readonly output: Locator;
  readonly target: Locator;
  readonly findings: Locator;
  readonly alert: Locator;

  constructor(
    readonly page: Page,
    readonly url: string,
  ) {
    this.source = page.getByTestId("source");
    this.sourceText = page.getByRole("textbox", { name: "Source", exact: true });
    this.output = page.getByTestId("output");
    this.target = page.getByRole("combobox", { name: "Target", exact: true });
    this.findings = page.getByRole("region", { name: "Findings" }).getByRole("listitem");
    this.alert = page.getByRole("alert");
  }

  async visit(url = this.url): Promise<void> {
    await this.page.goto(url);
    await this.page.getByTestId("summary").waitFor({ state: "attached" });
  }

  async inNewTab(url = this.url): Promise<Playground> {
    const tab = new Playground(await this.page.context().newPage(), this.url);
    await tab.visit(url);
    return tab;
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  async menu(name: string): Promise<void> {
    await this.page.locator("summary", { hasText: name }).click();
  }

  /** Opens the menu of the source's language, which has its other options too. */
  async languageMenu(): Promise<void> {
    await this.page.getByTestId("language").click();
  }

  async example(title: string): Promise<void> {
    await this.menu("Examples");
    await this.button(new RegExp(`^${title}`)).click();
  }

  /** Pastes over the whole text, through the clipboard. */
  async paste(text: string, pane = this.sourceText): Promise<void> {
    await this.page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
    await pane.focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.press("ControlOrMeta+v");
  }

  async drop(files: Record<string, string | number[]>, pane = this.sourceText): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle((dropped) => {
      const transfer = new DataTransfer();
      for (const [name, content] of Object.entries(dropped)) {
        transfer.items.add(new File([typeof content === "string" ? content : new Uint8Array(content)], name));
      }
      return transfer;
    }, files);
    await pane.dispatchEvent("drop", { dataTransfer });
  }

  /** Puts the cursor at the end of a line of the source. */
  async goToLine(line: number): Promise<void> {
    await this.sourceText.focus();
    await this.page.keyboard.press("ControlOrMeta+Alt+g");
    await this.source.getByLabel("Go to line").fill(`${line}:999`);
    await this.page.keyboard.press("Enter");
  }

  async typeAfterLine(line: number, text: string): Promise<void> {
    await this.goToLine(line);
    await this.page.keyboard.type(text);
  }

  outputLine(text: string | RegExp): Locator {
    return this.output.locator(".cm-line", { hasText: text });
  }

  /** Waits until the source pane holds exactly this text. It must be short enough to be drawn whole. */
  async expectSource(text: string): Promise<void> {
    await expect.poll(() => textOf(this.source)).toBe(text);
  }

  async expectOutput(state: "whole" | "partial" | "stale" | "absent"): Promise<void> {
    await expect(this.output).toHaveAttribute("data-state", state);
  }

  /** Saves by a button of the Output menu. */
  async download(button: string, whileAsked?: () => Promise<void>): Promise<[name: string, bytes: Buffer]> {
    await this.menu("Output");
    const [saved] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click().then(whileAsked)]);
    return [saved.suggestedFilename(), readFileSync(await saved.path())];
  }

  async copyLink(): Promise<string> {
    await this.button("Copy link").click();
    await expect(this.page.getByText("Link copied")).toBeVisible();
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  async copyBugReport(): Promise<string> {
    await this.button("Copy bug report").click();
    await expect(this.page.getByText("Report copied")).toBeVisible();
    return this.page.evaluate(() => navigator.clipboard.readText());
  }
}

/** A pane's drawn lines, without the notes beside them. */
export function textOf(pane: Locator): Promise<string> {
  return pane.locator(".cm-line").evaluateAll((lines) => {
    const copies = lines.map((line) => line.cloneNode(true) as HTMLElement);
    for (const copy of copies) for (const note of copy.querySelectorAll(".notes, .verdict, .cm-placeholder")) note.remove();
    return copies.map((copy) => copy.textContent).join("\n");
  });
}

/** What axe-core finds. */
export async function violations(page: Page): Promise<string[]> {
  const found = (await new AxeBuilder({ page }).analyze()).violations;
  return found.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`));
}

/** Uncaught errors, and whatever the content security policy blocks. */
export function watchErrors(context: BrowserContext): string[] {
  const errors: string[] = [];
  context.on("weberror", (error) => errors.push(error.error().message));
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) errors.push(message.text());
  });
  return errors;
}

export const test = base.extend<{ app: Playground }, { site: Site }>({
  site: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const site = await serve("/tools/wavefence/");
      await use(site);
      site.close();
    },
    { scope: "worker" },
  ],
  app: async ({ page, site }, use) => {
    const errors = watchErrors(page.context());
    const app = new Playground(page, site.url);
    await app.visit();
    await use(app);
    expect(errors).toEqual([]);
  },
});
