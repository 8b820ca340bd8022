// Measures the site in dist/. The arguments name the parts to run; with none, all run.

import { chromium } from "@playwright/test";

import { launchOptions, serve } from "../site";
import { keystrokes } from "./keystroke";
import { search } from "./reference";
import { firstVisit } from "./visit";
import { wasmBesideNative } from "./wasm";

const PARTS = { visit: firstVisit, keystroke: keystrokes, wasm: wasmBesideNative, reference: search };

const asked = process.argv.slice(2);
const [site, browser] = await Promise.all([serve(), chromium.launch(launchOptions)]);
for (const [name, part] of Object.entries(PARTS)) {
  if (asked.length === 0 || asked.includes(name)) await part(browser, site.url);
}
await browser.close();
site.close();
