// What the script of every page begins with. web/src/frame.rs draws the header.

import { closeMenusWhenLeft } from "./menus";
import { startPage } from "./programs";
import { restoreTheme } from "./theme";

export { switchTheme } from "./theme";

const keyOf = (page: string): string => `wavefence.address.${page}`;

/** The navigation leads back to where this tab last was on a page, unless its link asks for another place. */
function rememberAddresses(page: string): void {
  addEventListener("pagehide", () => {
    try {
      sessionStorage.removeItem(keyOf(page));
      sessionStorage.setItem(keyOf(page), location.hash);
    } catch {
      // Storage is blocked or full, so the page will open at its start.
    }
  });
  const lastPlace = (name: string): string | null => {
    try {
      return sessionStorage.getItem(keyOf(name));
    } catch {
      return null;
    }
  };
  const lead = (event: MouseEvent): void => {
    const link = event.target instanceof Element ? event.target.closest<HTMLAnchorElement>("a[data-page]") : null;
    const [name, href] = [link?.dataset.page, link?.getAttribute("href")];
    if (!link || !name || !href) return;
    const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (name === page && isPlain) event.preventDefault();
    const [last, asked] = [lastPlace(name), link.hash];
    if (name === page || !isPlain || !last?.startsWith(asked)) return;
    link.setAttribute("href", href.replace(/#.*|$/, () => last));
    // Back may bring this very document again.
    setTimeout(() => link.setAttribute("href", href));
  };
  addEventListener("click", lead, { capture: true });
}

/** This runs before the first paint, so a dark page never starts light. */
export function startFrame(page: string): void {
  restoreTheme();
  startPage();
  closeMenusWhenLeft();
  rememberAddresses(page);
}
