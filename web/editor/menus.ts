// A menu is a `<details class="menu">`. The browser opens it; this closes it, and gives it arrow keys.

function openMenu(): HTMLDetailsElement | null {
  return document.querySelector("details.menu[open]");
}

function close(menu: HTMLDetailsElement): void {
  if (menu.contains(document.activeElement)) menu.querySelector("summary")?.focus();
  menu.open = false;
}

function step(menu: HTMLDetailsElement, by: number): boolean {
  const items = [...menu.querySelectorAll<HTMLElement>(".item")];
  const at = items.findIndex((item) => item === document.activeElement);
  items.at((Math.max(at, by < 0 ? 0 : -1) + by) % items.length)?.focus();
  return items.length > 0;
}

export function closeMenusWhenLeft(): void {
  const closeIfOutside = ({ target }: Event): void => {
    const menu = openMenu();
    if (menu && target instanceof Node && !menu.contains(target)) menu.open = false;
  };
  document.addEventListener("pointerdown", closeIfOutside);
  document.addEventListener("focusin", closeIfOutside);
  document.addEventListener("click", ({ target }) => {
    const menu = openMenu();
    if (menu && target instanceof Element && target.closest(".item")) close(menu);
  });
  const focusSearch = (): void => openMenu()?.querySelector<HTMLElement>("[type=search]")?.focus();
  document.addEventListener("toggle", focusSearch, { capture: true });
  document.addEventListener("keydown", (event) => {
    const menu = openMenu();
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (menu && event.key === "Escape") close(menu);
    if (menu && event.key === "Enter" && menu.querySelector("[type=search]:focus")) {
      event.preventDefault();
      menu.querySelector<HTMLElement>(".item")?.click();
    }
    if (menu && by && !(event.target instanceof HTMLSelectElement) && step(menu, by)) event.preventDefault();
  });
}
