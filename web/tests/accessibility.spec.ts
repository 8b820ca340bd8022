import { expect } from "@playwright/test";

import { test, violations } from "./playground";

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe-core finds no violation in the ${colorScheme} theme`, async ({ app }) => {
    await app.page.emulateMedia({ colorScheme });
    await app.expectOutput("whole");
    expect(await violations(app.page)).toEqual([]);

    await app.example("A race on the second trip");
    await expect(app.findings).toHaveCount(1);
    await app.goToLine(12);
    await expect(app.page.locator(".operation.racing")).toBeVisible();
    await app.menu("Options");
    expect(await violations(app.page)).toEqual([]);

    await app.example("One fence, every GPU");
    await expect(app.page.getByTestId("comparison")).toBeVisible();
    expect(await violations(app.page)).toEqual([]);
  });
}
