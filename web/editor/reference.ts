// The script of the reference. Its program reaches it as the global `editor`.
//
// The browser restores only the scrolling of the document, so the reader's place in each entry of the history is kept here.

import { startFrame } from "./frame";

export { switchTheme } from "./frame";
export { hasTable, loadedTable, loadTable } from "./tables";

interface ReadingPosition {
  /** The program's own part. */
  search: unknown;
  scrolls: number[];
  opened: boolean[];
}

const scrollers = (): Element[] => [...document.querySelectorAll(".finder ul, article")];
const sections = (): HTMLDetailsElement[] => [...document.querySelectorAll<HTMLDetailsElement>("article details")];

let key = "";
let unrestored: ReadingPosition | undefined;

/** Keeps the place in the entry that is shown. */
export function leavePlace(search: unknown): void {
  const place: ReadingPosition = { search, scrolls: scrollers().map((it) => it.scrollTop), opened: sections().map((it) => it.open) };
  try {
    sessionStorage.setItem(key, JSON.stringify(place));
  } catch {
    // Storage is blocked or full, so Back will show the top.
  }
}

/** Gives the search that the history's entry had, if it has been shown before. */
export function enterPlace(): unknown {
  const state: unknown = history.state;
  key = typeof state === "string" ? state : `wavefence.place.${Math.random().toString(36).slice(2)}`;
  history.replaceState(key, "");
  try {
    unrestored = (JSON.parse(sessionStorage.getItem(key) ?? "null") as ReadingPosition | null) ?? undefined;
  } catch {
    unrestored = undefined;
  }
  return unrestored?.search;
}

/** The entry must have been drawn. */
export function restorePlace(): void {
  const place = unrestored;
  if (!place) return;
  unrestored = undefined;
  sections().forEach((section, index) => (section.open = place.opened[index] ?? section.open));
  scrollers().forEach((scroller, index) => (scroller.scrollTop = place.scrolls[index] ?? 0));
}

startFrame("reference");
