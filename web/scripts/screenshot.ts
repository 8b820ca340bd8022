// Writes docs/screenshot.png: a first visit to the site in dist/.

import { join } from "node:path";

import { chromium } from "@playwright/test";

import { launchOptions, ROOT, serve } from "./site";

const [site, browser] = await Promise.all([serve(), chromium.launch(launchOptions)]);
const page = await browser.newPage({ viewport: { width: 1440, height: 740 }, deviceScaleFactor: 1.5 });
await page.goto(site.url);
await page.locator('[data-testid="output"][data-state="whole"]').waitFor();
await page.locator(".arrow").first().waitFor();
await page.screenshot({ path: join(ROOT, "docs/screenshot.png") });
await browser.close();
site.close();
