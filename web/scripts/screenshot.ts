// Writes the pictures of the manual from dist/: the first example at its acquire, and a missing barrier.

import { join } from "node:path";

import { chromium } from "@playwright/test";

import { launchOptions, ROOT, serve } from "./site";

const [site, browser] = await Promise.all([serve(), chromium.launch(launchOptions)]);
const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, deviceScaleFactor: 1.5 });
await page.goto(site.url);
await page.locator('[data-testid="output"][data-state="whole"]').waitFor();
await page.locator(".arrow").first().waitFor();
await page.getByTestId("source").locator(".cm-line", { hasText: "load atomic" }).click({ position: { x: 40, y: 8 } });
await page.mouse.move(0, 0);
await page.getByText("invalidated").first().waitFor();
await page.screenshot({ path: join(ROOT, "docs/screenshot.png") });

await page.locator("summary", { hasText: "Examples" }).click();
await page.getByRole("button", { name: /^A missing barrier/ }).click();
await page.getByTestId("lds").locator("path.overlap").last().waitFor();
await page.mouse.move(0, 0);
await page.screenshot({ path: join(ROOT, "docs/race.png") });
await browser.close();
site.close();
