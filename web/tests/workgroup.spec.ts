// Races between waves: their findings, their picture, and the map of LDS.

import { expect } from "@playwright/test";

import { test, violations } from "./playground";

test("a missing barrier is drawn with its witness, each access has its map, and the fix cures it", async ({ app, page }) => {
  await app.example("A missing barrier");
  const picture = page.getByTestId("lds");
  await expect(app.findings).toHaveText([/^race.*line 15/]);
  await expect(picture).toContainText(/Witness: wave \d reads LDS bytes .* in trip 1 and wave \d writes them in trip 2/);
  await expect(picture.locator(".culprit")).toHaveText([/ds_read_b32line 18, trip 1/, /ds_write_b32line 15, trip 2/]);
  await expect(picture.locator("path.overlap").last()).toBeVisible();
  expect(await violations(page)).toEqual([]);

  await picture.locator(".culprit").first().click();
  await app.button("Map").click();
  await expect(picture).toContainText("ds_read_b32 reads 1024 bytes, in 4 waves of a workgroup of 256");
  // Lane 1 of wave 0 reads the first word of the second row of the tile.
  const lane = await picture.locator("text.lane", { hasText: /^1$/ }).first().boundingBox();
  await page.mouse.move((lane?.x ?? 0) + 2, (lane?.y ?? 0) + 4);
  await expect(picture).toContainText("Bytes 68 to 71: lane 1 of wave 0");

  await app.button("Fix").click();
  await expect(page.getByTestId("summary")).toContainText(/^Clean.*Followed 2 LDS accesses/);
  await expect(app.button("Race")).toHaveCount(0);
});

test("the workgroup's size decides the verdict, travels in a link, and stays with its text", async ({ app, page }) => {
  await app.example("A missing barrier");
  await expect(app.findings).toHaveCount(1);
  const size = page.getByRole("textbox", { name: "Workgroup" });
  await size.fill("2000");
  await size.press("Enter");
  await expect(app.alert).toContainText("from 1 to 1,024 work-items");
  await size.fill("8x8");
  await size.press("Enter");
  await expect(page.getByTestId("summary")).toContainText(/^Clean.*workgroup of 8x8 \(from the Workgroup option\)/);
  await page.goto("about:blank");
  await page.goBack();
  await expect(size).toHaveValue("8x8");
  await app.paste("ds_read_b32 v1, v0\n");
  await expect(page.getByTestId("summary")).toContainText("Not checked: races in LDS, which takes the Workgroup option");
  await expect(size).toHaveValue("");
});

test("IR has its race at its own lines, and a map for each trip", async ({ app, page }) => {
  await app.example("Two buffers, one race");
  await expect(app.findings).toHaveText([/^race.*line 26.*line 15/]);
  await app.goToLine(30);
  const picture = page.getByTestId("lds");
  await expect(picture).toContainText("trip 1 of");
  const addresses = (): Promise<string | null> => picture.locator("path.wave").first().getAttribute("d");
  const first = await addresses();
  await app.button("Next trip").click();
  await expect(picture).toContainText("trip 2 of");
  await expect.poll(addresses).not.toBe(first);
});

test("nothing is called clean before the workgroup has been followed, which can be stopped", async ({ app, page }) => {
  // The worker is kept from hearing of the analysis, as if that took long.
  await page.evaluate(`{
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (query, options) {
      if (query !== "Follow" || window.follows) return post.call(this, query, options);
      setTimeout(() => this.onmessage(new MessageEvent("message", { data: { Following: "Pending" } })), 20);
    };
  }`);
  await app.example("A missing barrier");
  await app.button("Stop following").click();
  await expect(page.getByTestId("following")).toContainText("Races in LDS were not checked");
  await expect(page.getByTestId("summary")).toContainText(/^Nothing was found/);
  await page.evaluate("window.follows = true");
  await app.button("Check").click();
  await expect(app.findings).toHaveCount(1);
});
