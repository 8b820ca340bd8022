// Moves the operations in the queues from where they stood at the last line to where they stand at this one.
// The app draws them anew at each step, so an operation is known by its `data-key`.

import { element } from "./dom";

const TIMING = { duration: 180, easing: "ease-out" };
/** In pixels: how far from the queue's end an operation comes, and how far past its head one goes. */
const WAY = 24;

interface ChipPosition {
  left: number;
  top: number;
  text: string;
}

export function animateQueues(inspector: HTMLElement): void {
  // The second holds the operations that are leaving.
  const [queues, ghosts] = inspector.querySelectorAll(".queues, .ghosts");
  if (!queues || !ghosts) return;
  const isStill = matchMedia("(prefers-reduced-motion)");
  let places = new Map<string, ChipPosition>();
  new MutationObserver(() => {
    const before = places;
    const chips = [...queues.querySelectorAll<HTMLElement>("[data-key]")];
    const placeOf = (chip: HTMLElement): ChipPosition => ({ left: chip.offsetLeft, top: chip.offsetTop, text: chip.textContent });
    places = new Map(chips.map((chip) => [chip.dataset.key ?? "", placeOf(chip)]));
    if (isStill.matches) return;
    for (const chip of chips) {
      const [was, is] = [before, places].map((all) => all.get(chip.dataset.key ?? ""));
      if (!was) chip.animate({ translate: [`${WAY}px`, "0"], opacity: [0, 1] }, TIMING);
      else if (is && (was.left !== is.left || was.top !== is.top)) {
        chip.animate({ translate: [`${was.left - is.left}px ${was.top - is.top}px`, "0"] }, TIMING);
      }
    }
    ghosts.replaceChildren();
    for (const [key, { left, top, text }] of before) {
      if (places.has(key)) continue;
      const ghost = ghosts.appendChild(element("span", "ghost", text));
      const translate = [left, left - WAY].map((x) => `${x}px ${top}px`);
      ghost.animate({ translate, opacity: [0.7, 0] }, TIMING).onfinish = () => ghost.remove();
    }
  }).observe(queues, { subtree: true, childList: true, attributeFilter: ["data-key", "class"] });
}
