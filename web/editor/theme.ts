// The page follows the system's theme, until the user picks the other one.

const KEY = "wavefence.theme";
const root = document.documentElement;

export function restoreTheme(): void {
  try {
    root.style.colorScheme = localStorage.getItem(KEY) ?? "";
  } catch {
    // Storage is blocked, so the system's theme stands.
  }
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
  root.style.colorScheme = next === system ? "" : next;
  try {
    localStorage.setItem(KEY, root.style.colorScheme);
  } catch {
    // Storage is blocked, so the choice lasts until the tab is closed.
  }
}
