import { defineConfig } from "@playwright/test";

import { launchOptions } from "./scripts/site";

export default defineConfig({
  testDir: "tests",
  outputDir: "test-results",
  forbidOnly: true,
  workers: 2,
  reporter: "list",
  // The limits are generous because they are no measure of speed: `npm run bench` is.
  timeout: 90_000,
  expect: { timeout: 20_000 },
  use: {
    launchOptions,
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
  },
});
