// The main paths in Firefox and WebKit. Playwright drives only its own builds of those, so this uses WebDriver.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";
import { Builder, By, Key, until, type WebDriver, type WebElement } from "selenium-webdriver";

import { ROOT, serve } from "../scripts/site";
import { test } from "./playground";

const WAIT_MS = 30_000;

interface Engine {
  driver: string;
  capabilities: object;
  needsDisplay: boolean;
}

const ENGINES: Record<string, Engine> = {
  Firefox: {
    driver: "geckodriver",
    capabilities: { browserName: "firefox", "moz:firefoxOptions": { args: ["-headless"] } },
    needsDisplay: false,
  },
  WebKit: { driver: "WebKitWebDriver", capabilities: { browserName: "MiniBrowser" }, needsDisplay: true },
};

async function withBrowser({ driver, capabilities, needsDisplay }: Engine, use: (browser: WebDriver) => Promise<void>): Promise<void> {
  const [started, env]: [ChildProcess[], NodeJS.ProcessEnv] = [[], { ...process.env }];
  try {
    if (needsDisplay) {
      const server = spawn("Xvfb", ["-displayfd", "3", "-screen", "0", "1440x900x24"], { stdio: ["ignore", "ignore", "ignore", "pipe"] });
      started.push(server);
      env.DISPLAY = `:${String(await once(server.stdio[3] as Readable, "data")).trim()}`;
    }
    // A port that was free a moment ago.
    const probe = await serve();
    probe.close();
    const { port } = new URL(probe.url);
    started.push(spawn(driver, [`--port=${port}`], { env, stdio: "ignore" }));
    const url = `http://127.0.0.1:${port}`;
    await expect(() => fetch(`${url}/status`)).toPass();
    const browser = await new Builder().usingServer(url).withCapabilities(capabilities).build();
    try {
      await browser.manage().window().setRect({ width: 1280, height: 860 });
      await use(browser);
    } finally {
      await browser.quit();
    }
  } finally {
    for (const child of started.reverse()) child.kill();
  }
}

class Visitor {
  constructor(private readonly browser: WebDriver) {}

  find(locator: By): Promise<WebElement> {
    return this.browser.wait(until.elementLocated(locator), WAIT_MS);
  }

  async click(name: string): Promise<void> {
    const named = By.xpath(`//*[self::a or self::button or self::summary][normalize-space(text()) = "${name}"]`);
    // The page may draw it again between the search and the click, which then does nothing.
    await expect(async () => (await this.find(named)).click()).toPass({ timeout: WAIT_MS });
  }

  async sees(selector: string, text: string): Promise<void> {
    const script = "return [...document.querySelectorAll(arguments[0])].filter((it) => it.clientHeight > 0).map((it) => it.textContent).join()";
    await expect.poll(() => this.browser.executeScript(script, selector), { timeout: WAIT_MS }).toContain(text);
  }

  async press(letter: string): Promise<void> {
    await this.browser.actions().keyDown(Key.CONTROL).sendKeys(letter).keyUp(Key.CONTROL).perform();
  }

  async retype(pane: string, text: string): Promise<void> {
    await (await this.find(By.css(`[data-testid=${pane}] .cm-line`))).click();
    await this.press("a");
    await this.browser.actions().sendKeys(Key.BACK_SPACE, text.replaceAll("\n", Key.RETURN)).perform();
  }
}

const [SOURCE, OUTPUT] = ["[data-testid=source]", "[data-testid=output]"];
/** The words are `ds_read_b32 v1, v0`, so each engine must fetch the decoder's table. */
const RACE = '.amdgcn_target "amdgcn-amd-amdhsa--gfx900"\n.long 0xd86c0000, 0x01000000\nv_mov_b32 v2, v1\n';

for (const [name, engine] of Object.entries(ENGINES)) {
  test(`the main paths work in ${name}`, async ({ site }) => {
    await withBrowser(engine, async (browser) => {
      const user = new Visitor(browser);
      await test.step("IR is compiled, and compared on every target", async () => {
        await browser.get(site.url);
        await user.sees(OUTPUT, "buffer_wbl2");
        await user.click("All targets");
        await user.sees("[data-testid=comparison]", "gfx1200");
        await user.click("Assembly");
      });
      await test.step("a race is found, fixed, and brought back by Undo", async () => {
        await user.retype("source", RACE);
        await user.sees(".problems li", "missing wait");
        await user.click("line 3");
        await user.sees("[data-testid=queues]", "lgkmcnt");
        await user.click("Fix");
        await user.sees(SOURCE, "s_waitcnt lgkmcnt(0)");
        await user.press("z");
        await user.sees(".problems li", "missing wait");
      });
      await test.step("the draft outlives a reload, and its link opens", async () => {
        await browser.navigate().refresh();
        await user.sees(".problems li", "missing wait");
        await user.click("Copy link");
        await browser.wait(until.urlContains("#"), WAIT_MS);
        const link = await browser.getCurrentUrl();
        await browser.get(pathToFileURL(join(ROOT, "dist/wavefence.html")).href + new URL(link).hash);
        await user.sees(".problems li", "missing wait");
        await browser.get(link);
        await user.sees(SOURCE, "v_mov_b32 v2, v1");
      });
      await test.step("two assemblies are compared", async () => {
        await user.click("Fix");
        await user.click("Diff");
        await user.retype("second", RACE);
        await user.sees(".differences", "race");
      });
      await test.step("a litmus test is explored", async () => {
        await user.click("Litmus tests");
        await user.sees(".verdicts", "machine: forbidden");
        await user.click("buffer_inv sc1");
        await user.sees(".verdicts", "machine: allowed");
      });
      await test.step("the reference is searched", async () => {
        await user.click("Reference");
        await (await user.find(By.css(".finder input"))).sendKeys("s_barrier", Key.RETURN);
        await user.sees("article h2", "s_barrier");
      });
    });
  });
}
