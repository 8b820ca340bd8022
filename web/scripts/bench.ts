// Measures the site in dist/: its size, a first visit, and the time from a key going down to the end of the
// frame that shows its effect in the output.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";

import { chromium, type Page } from "@playwright/test";

import { launchOptions, ROOT, serve } from "./site";

const [KEYSTROKES, VISITS] = [40, 7];

/** The last digit of each text's first line is typed over, and shows in the first screen of the output. */
function assembly(lines: number): string {
  const step = (n: number): string[] => [
    `  global_load_dword v${2 + (n % 32)}, v0, s[0:1] offset:${4 * (n % 512)}`,
    "  s_add_u32 s4, s4, 1",
    `  s_waitcnt vmcnt(${n % 50 === 49 ? 1 : 0})`,
    `  v_add_f32 v1, v1, v${2 + (n % 32)}`,
  ];
  return ["  v_mov_b32 v1, 1000", ...Array.from({ length: lines / 4 }, (_, n) => step(n)).flat()].join("\n");
}

function ir(lines: number): string {
  const kernel = (n: number): string =>
    [
      `define amdgpu_kernel void @k${n}(ptr addrspace(1) %p) { store i32 1000`,
      "  , ptr addrspace(1) %p",
      '  %v = atomicrmw add ptr addrspace(1) %p, i32 1 syncscope("agent") acq_rel',
      "  store i32 %v, ptr addrspace(1) %p",
      "  ret void }",
    ].join("\n");
  return Array.from({ length: lines / 5 }, (_, n) => kernel(n)).join("\n");
}

/** Resolves, after the next key, with the milliseconds and the frames that its answer took. */
function watchNextKey(page: Page): Promise<unknown> {
  return page.evaluate(`void (window.answered = new Promise((resolve) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const output = document.querySelector('[data-testid="output"] .cm-content');
      const before = output.textContent;
      let frames = 0;
      requestAnimationFrame(function look() {
        frames++;
        if (output.textContent === before) return requestAnimationFrame(look);
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve([performance.now() - timeStamp, frames]);
        port2.postMessage(0);
      });
    }, { once: true, capture: true });
  }))`);
}

function percentile(values: number[], share: number): string {
  return ([...values].sort((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? NaN).toFixed();
}

const CASES: [name: string, text: string][] = [
  ["assembly, 300 lines", assembly(300)],
  ["assembly, 10,000 lines", assembly(10_000)],
  ["assembly, 200,000 lines", assembly(200_000)],
  ["IR, 300 lines", ir(300)],
  ["IR, 5,000 lines", ir(5000)],
];

const [site, browser] = await Promise.all([serve(), chromium.launch(launchOptions)]);

console.log("| File | kB | kB with Brotli |\n|---|---|---|");
for (const name of readdirSync(join(ROOT, "dist")).filter((file) => !/^(?:reference|litmus|icon)/.test(file))) {
  const bytes = readFileSync(join(ROOT, "dist", name));
  const sizes = [bytes, brotliCompressSync(bytes)].map(({ length }) => (length / 1000).toFixed());
  console.log(`| ${name.replace(/-[\da-f]+(?:_bg)?\./, ".")} | ${sizes.join(" | ")} |`);
}

const visits: number[][] = [];
for (let visit = 0; visit < VISITS; visit++) {
  const page = await browser.newPage();
  await page.addInitScript(`window.shown = Promise.all([".cm-line span", ".note"].map((selector) => new Promise((resolve) => {
    requestAnimationFrame(function look() {
      if (document.querySelector(selector)) setTimeout(() => resolve(performance.now()));
      else requestAnimationFrame(look);
    });
  })))`);
  await page.goto(site.url);
  visits.push(await page.evaluate("window.shown"));
  await page.close();
}
const [source, output] = [0, 1].map((step) => percentile(visits.map((times) => times[step] ?? NaN), 0.5));
console.log(`\nA first visit shows the source after ${source} ms, and the output after ${output} ms (medians).\n`);

console.log("| Text | Median (ms) | 95th percentile (ms) | Median frames |\n|---|---|---|---|");
for (const [name, text] of CASES) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(site.url);
  await page.getByTestId("output").locator(".note").first().waitFor();
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Open…" }).click();
  await (await chooser).setFiles({ name: "input", mimeType: "text/plain", buffer: Buffer.from(text) });
  await page.getByTestId("summary").getByText(/missing|\d\d functions/).waitFor();
  await page.getByTestId("source").locator(".cm-content").focus();
  for (const key of ["ControlOrMeta+Home", "End", "End"]) await page.keyboard.press(key);
  const samples: [milliseconds: number, frames: number][] = [];
  for (let key = 1; key <= KEYSTROKES; key++) {
    await page.keyboard.press("Shift+ArrowLeft");
    // An uneven pause, so that keys fall at every point of a frame.
    await page.waitForTimeout(120 + (key % 17));
    await watchNextKey(page);
    await page.keyboard.press(String(key % 10));
    samples.push(await page.evaluate("window.answered"));
  }
  const [times, frames] = [samples.map(([time]) => time), samples.map(([, count]) => count)];
  console.log(`| ${name} | ${percentile(times, 0.5)} | ${percentile(times, 0.95)} | ${percentile(frames, 0.5)} |`);
  await page.close();
}
await browser.close();
site.close();
