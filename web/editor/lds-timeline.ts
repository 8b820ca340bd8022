// Draws the two waves of a race, each along a track, between the barriers at which they meet.
//
// It is a grid in which each column of the engine's takes two, so that a line can start at the middle of a step.

import { element, svg } from "./dom";
import { inWaveColour } from "./lds-map";
import type { LdsAction, LdsRace, TimelineColumn, TimelineStep } from "./protocol";

/** The rows of the grid. */
const [HEAD, FIRST_TRACK, BETWEEN, SECOND_TRACK, FOOT] = [1, 2, 3, 4, 5];

export const VERBS: Record<LdsAction, string> = {
  read: "reads",
  write: "writes",
  atomic: "updates",
  barrier: "waits at the barrier",
  signal: "signals",
  wait: "waits",
  mixed: "steps",
};

const startOf = (column: number): number => 2 + 2 * column;
const isBarrier = ({ steps }: TimelineColumn): boolean => steps.some((step) => step?.action === "barrier");

function placed<Part extends HTMLElement | SVGElement>(part: Part, rows: [number, number], from: number, to: number): Part {
  part.style.gridArea = `${rows[0]} / ${from} / ${rows[1] + 1} / ${to}`;
  return part;
}

function stepButton({ action, count, mnemonic, line, trip }: TimelineStep, wave: number, isCulprit: boolean, goTo: (line: number) => void): HTMLElement {
  const place = `line ${line}${trip > 0 ? `, trip ${trip}` : ""}`;
  const what = count > 1 ? `${count} ${action === "atomic" ? "atomics" : VERBS[action]}` : VERBS[action];
  const parts = isCulprit ? [element("b", "", what), element("code", "", mnemonic), element("small", "", place)] : [element("span", "", what), element("small", "", `line ${line}`)];
  const button = element("button", `event ${action}${isCulprit ? " culprit" : ""}`, ...parts);
  button.title = count > 1 ? `Wave ${wave}: ${what}, from ${mnemonic} at ${place} on` : `Wave ${wave} ${what}: ${mnemonic} at ${place}`;
  button.onclick = () => goTo(line);
  return inWaveColour(button, wave);
}

/** The curve from one access to the other, with what they have in common. */
function link({ tracks: [first, second], map, missingWait }: LdsRace): Element[] {
  const [left, right] = [Math.min(first.culprit, second.culprit), Math.max(first.culprit, second.culprit)];
  const [from, to] = left === right ? [50, 50] : first.culprit === left ? [0, 100] : [100, 0];
  const curve = svg("svg", { class: "link", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
  curve.append(svg("path", { d: `M${from} 0C${from} 85 ${to} 15 ${to} 100` }));
  const bytes = map.marked.reduce((sum, [start, end]) => sum + end - start, 0);
  const shared = bytes === 0 ? "may be the same bytes" : bytes === 1 ? "the same byte" : `the same ${bytes} bytes`;
  const words = element("span", "link-words", `${shared}, ${missingWait ? "still in flight" : "in either order"}`);
  const inset = left === right ? 0 : 1;
  return [curve, words].map((part) => placed(part, [BETWEEN, BETWEEN], startOf(left) + inset, startOf(right + 1) - inset));
}

export function timeline(race: LdsRace, goTo: (line: number) => void): HTMLElement {
  const { columns, tracks, cure, missingWait } = race;
  const culprits = tracks.map((track) => track.culprit);
  const [left, right] = [Math.min(...culprits), Math.max(...culprits)];
  const grid = element("div", "timeline");
  const widthOf = (column: TimelineColumn, index: number): string =>
    culprits.includes(index) ? "minmax(58px, 3fr)" : isBarrier(column) ? "minmax(12px, 1fr)" : "minmax(16px, 2fr)";
  grid.style.gridTemplateColumns = `max-content ${columns.map((column, index) => `repeat(2, ${widthOf(column, index)})`).join(" ")} 32px`;

  // Nothing orders the waves from the barrier before the two accesses to the one after them.
  const before = columns.findLastIndex((column, index) => index < left && isBarrier(column));
  const after = columns.findIndex((column, index) => index > right && isBarrier(column));
  const [from, to] = missingWait ? [startOf(left), startOf(right + 1)] : [before < 0 ? 2 : startOf(before) + 1, after < 0 ? -1 : startOf(after) + 1];
  grid.append(placed(element("div", "unordered"), [FIRST_TRACK, SECOND_TRACK], from, to));

  tracks.forEach(({ wave, culprit, inFlightUntil }, side) => {
    const rows: [number, number] = side === 0 ? [FIRST_TRACK, FIRST_TRACK] : [SECOND_TRACK, SECOND_TRACK];
    grid.append(placed(inWaveColour(element("b", "who", `wave ${wave}`), wave), rows, 1, 2));
    grid.append(placed(inWaveColour(element("div", "track"), wave), rows, 2, -1));
    if (missingWait && side === 0) {
      const end = Math.max(inFlightUntil, culprit + 1);
      grid.append(placed(inWaveColour(element("div", "in-flight"), wave), rows, startOf(culprit) + 1, startOf(Math.min(end + 1, columns.length))));
    }
    columns.forEach(({ steps }, index) => {
      const step = steps[side];
      if (step && step.action !== "barrier") grid.append(placed(stepButton(step, wave, index === culprit, goTo), rows, startOf(index), startOf(index + 1)));
    });
  });

  columns.forEach((column, index) => {
    const step = column.steps.find((it) => it?.action === "barrier");
    if (!step) return;
    const name = element("button", "barrier-name line-link", `barrier, line ${step.line}`);
    name.onclick = () => goTo(step.line);
    grid.append(placed(element("div", "barrier"), [FIRST_TRACK, SECOND_TRACK], startOf(index), startOf(index + 1)));
    grid.append(placed(name, [HEAD, HEAD], startOf(index), startOf(index + 1)));
  });

  if (cure !== null) {
    const atCure = columns.findIndex(({ steps }, index) => index > left && index <= right && steps.some((step) => step?.line === cure));
    const column = atCure < 0 ? right : atCure;
    const name = element("button", "cure-name line-link", `${missingWait ?? "a barrier"} before line ${cure} cures it`);
    name.onclick = () => goTo(cure);
    grid.append(placed(element("div", "cure"), [FIRST_TRACK, SECOND_TRACK], startOf(column), startOf(column) + 1));
    grid.append(placed(name, [FOOT, FOOT], startOf(column) - 1, startOf(column) + 1));
  }
  grid.append(...link(race));
  return grid;
}
