// The site as it is shipped: its files, its policy, and the one file that holds it all.

import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";

import { ROOT, serve } from "../scripts/site";
import { ACQUIRE, Playground, RACE, test, watchErrors } from "./playground";

const DIST = join(ROOT, "dist");
const PART = /engine-part-[\w-]+\.wasm$/;
const COMPILER = /engine-part-(?:ir|first)-/;
/** Every part but the one for the first example. */
const REST = /engine-part-(?!first-)[\w-]+\.wasm$/;

test("every file but a page is named by its content, so no cache can mix two builds", () => {
  const files = readdirSync(DIST).filter((name) => !name.endsWith(".html"));
  expect(files.length).toBeGreaterThan(6);
  for (const name of files) {
    const hash = createHash("sha256").update(readFileSync(join(DIST, name))).digest("hex");
    expect(name).toContain(`-${hash.slice(0, 16)}.`);
  }
});

test("the first result needs only its own part of the engine, and other text waits for the others", async ({ page, site }) => {
  await page.clock.install();
  let release = (): void => undefined;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.context().route(REST, (route) => released.then(() => route.continue()));
  const asked = page.waitForRequest(REST);
  const app = new Playground(page, site.url);
  await app.visit();
  await expect(app.outputLine("buffer_wbl2")).toBeVisible();
  await asked;
  await app.paste(RACE);
  await page.clock.runFor(40_000);
  await expect(app.alert).toHaveCount(0);
  release();
  await expect(app.findings).toHaveCount(2);

  const tab = await app.inNewTab(await app.copyLink());
  await expect(tab.findings).toHaveCount(2);
});

test("a link to assembly is answered without the compiler's parts", async ({ page, site }) => {
  const app = new Playground(page, site.url);
  await app.visit();
  await app.paste(RACE);
  const link = await app.copyLink();
  await page.context().route(PART, (route) => (COMPILER.test(route.request().url()) ? route.abort() : route.continue()));
  await expect((await app.inNewTab(link)).findings).toHaveCount(2);
});

test("a part of the engine that fails to load says so, and can be tried again", async ({ page, site }) => {
  await page.context().route(PART, (route) => route.fulfill({ status: 404 }), { times: 1 });
  const app = new Playground(page, site.url);
  await page.goto(site.url);
  await expect(app.alert).toContainText("it could not be loaded");
  await app.paste(RACE);
  await expect(app.findings).toHaveCount(2);
});

test("no page asks for anything but the site's files, whatever the text names", async ({ page, site }) => {
  const requests: string[] = [];
  page.context().on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
  const app = new Playground(page, site.url);
  await app.visit();
  await app.paste(`.include "reference.html"\n${RACE}`);
  await expect(page.getByText("reference.html").last()).toBeVisible();
  await expect(app.output).not.toContainText("doctype");
  await app.copyLink();
  expect(requests.filter((request) => request.includes("reference"))).toEqual([]);
  await page.goto(`${site.url}reference.html#gfx942/s_waitcnt`);
  await expect(page).toHaveTitle(/s_waitcnt/);
  await page.goto(`${site.url}litmus.html#scopes/example`);
  await expect(page.getByTestId("machine")).toBeVisible();
  const own = [`GET ${site.url}`, `GET blob:${new URL(site.url).origin}/`];
  expect(requests.length).toBeGreaterThan(8);
  expect(requests.filter((request) => !own.some((start) => request.startsWith(start)))).toEqual([]);
});

for (const name of ["index", "reference", "litmus", "wavefence"]) {
  test(`the policy of ${name}.html blocks markup that got in, and any other origin`, async ({ page, site }) => {
    const other = await serve();
    const reached: string[] = [];
    page.context().on("response", (response) => reached.push(response.url()));
    await page.goto(`${site.url}${name}.html`);
    await page.locator(".loading").waitFor({ state: "detached" });
    const blocked = await page.evaluate(async (url) => {
      const directives = new Set<string>();
      const markup = `<script>document.title = "ran"</script><script src="${url}"></script><style>*{color:red}</style>
        <p style="color:red"></p><img src="${url}"><iframe src="${url}"></iframe>`;
      await new Promise<void>((resolve) => {
        document.addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
          if (directives.add(effectiveDirective).size === 6) resolve();
        });
        document.body.append(document.createRange().createContextualFragment(markup));
        fetch(url).catch(() => undefined);
      });
      return [...directives].sort();
    }, other.url);
    other.close();
    expect(blocked).toEqual(["connect-src", "frame-src", "img-src", "script-src-elem", "style-src-attr", "style-src-elem"]);
    expect(await page.title()).not.toBe("ran");
    expect(reached.filter((url) => url.startsWith(other.url))).toEqual([]);
  });
}

test("the one file works from a disk, by itself: its three pages, links and drafts", async ({ page }, { outputDir }) => {
  const path = test.info().outputPath("my copy.html");
  copyFileSync(join(DIST, "wavefence.html"), path);
  expect(readdirSync(outputDir)).toEqual(["my copy.html"]);
  const errors = watchErrors(page.context());
  await page.context().setOffline(true);
  const app = new Playground(page, pathToFileURL(path).href);
  await app.visit();
  await app.paste(ACQUIRE);
  await expect(app.outputLine("buffer_inv sc1")).toBeVisible();
  await page.reload();
  await app.expectSource(ACQUIRE);
  await (await app.inNewTab(await app.copyLink())).expectSource(ACQUIRE);

  const follow = async (name: string): Promise<typeof page> => {
    await page.getByRole("link", { name, exact: true }).click();
    return page;
  };
  await expect(await follow("Reference")).toHaveTitle(/^gfx942 . wavefence reference/);
  const litmus = await follow("Litmus tests");
  await expect(litmus.getByTestId("machine")).toHaveText("machine: forbidden");
  await litmus.getByRole("combobox", { name: "Lesson" }).selectOption({ index: 1 });
  await expect(litmus.getByRole("button", { name: "It cannot" })).toBeVisible();
  await litmus.getByRole("link", { name: "wavefence", exact: true }).click();
  await new Playground(litmus, app.url).expectSource(ACQUIRE);
  expect(errors).toEqual([]);
});
