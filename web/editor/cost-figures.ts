// The Cost view's pictures: occupancy, live registers, measured time, and lanes on banks.

import { element, svg } from "./dom";
import type { CostRow, CostView } from "./protocol";

/** A deeper conflict is cut short. */
const MOST_TURNS = 8;
const CHART = { width: 400, height: 44 };

export function sized<Made extends HTMLElement>(made: Made, fraction: number): Made {
  made.style.setProperty("--size", `${fraction}`);
  return made;
}

export function occupancy({ occupancy: waves, notes, resources }: CostView): HTMLElement {
  const [first = "", ...rest] = notes;
  const slots = Array.from({ length: waves?.[1] ?? 0 }, (_, slot) => element("i", slot < (waves?.[0] ?? 0) ? "taken" : ""));
  const uses = resources.map(([words, isLimiter]) => element("li", isLimiter ? "limiter" : "", words));
  const words = waves ? [element("p", "", element("b", "", first), " ", rest.join(" "))] : [element("p", "", "A function runs with that of its kernel. ", notes.join(" "))];
  return element("section", "", element("h2", "", "Occupancy"), element("div", "slots", ...slots), ...words, element("ul", "uses", ...uses));
}

export function registers({ rows, registers: words }: CostView, prose: (text: string) => (Node | string)[], choose: (row: CostRow) => void): HTMLElement {
  const { width, height } = CHART;
  const most = rows.reduce((most, row) => Math.max(most, row.live), 1);
  const columns = Math.min(rows.length, width);
  const x = (column: number): string => ((column * width) / columns).toFixed(1);
  let [area, spills, peak] = [`M0 ${height}`, "", ""];
  for (let column = 0; column < columns; column++) {
    const part = rows.slice(Math.floor((column * rows.length) / columns), Math.floor(((column + 1) * rows.length) / columns));
    const live = part.reduce((most, row) => Math.max(most, row.live), 0);
    area += `V${(height - (live * (height - 2)) / most).toFixed(1)}H${x(column + 1)}`;
    if (part.some((row) => row.isSpill)) spills += `M${x(column + 0.5)} ${height}v-9`;
    if (live === most && !peak) peak = `M${x(column + 0.5)} 0V${height}`;
  }
  const paths = Object.entries({ area: `${area}V${height}Z`, peak, spills }).map(([name, d]) => svg("path", { class: name, d }));
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": "Live vector registers along the code" }, ...paths);
  chart.onclick = ({ clientX }) => {
    const box = chart.getBoundingClientRect();
    const row = rows[Math.floor(((clientX - box.left) / box.width) * rows.length)];
    if (row) choose(row);
  };
  return element("section", "", element("h2", "", "Live registers"), chart, element("p", "", ...prose(words)));
}

export function time({ time: shares }: CostView): HTMLElement[] {
  if (shares.length === 0) return [];
  const total = shares.reduce((sum, [, cycles]) => sum + cycles, 0);
  const bar = shares.map(([unit, cycles]) => sized(element("i", `unit-${unit}`), cycles / total));
  const keys = shares.filter(([, cycles]) => cycles > total / 100).map(([unit, , share]) => element("li", `unit-${unit}`, `${unit} ${share}`));
  const title = element("h2", "", `Measured: ${total.toLocaleString("en")} cycles`);
  return [element("section", "", title, element("div", "shares", ...bar), element("ul", "keys", ...keys))];
}

/** A column for each bank, in which the lanes that it must serve in turn are stacked. */
export function banks(served: NonNullable<CostRow["banks"]>): HTMLElement {
  const degree = served.reduce((most, words) => Math.max(most, words.length), 1);
  const column = (words: [number, number][], bank: number): HTMLElement => {
    const isCut = words.length > MOST_TURNS;
    const cells = words.slice(0, isCut ? MOST_TURNS - 1 : MOST_TURNS).map(([address, lane], turn) => {
      const cell = element("span", turn > 0 ? "again" : "first", `${lane}`);
      cell.title = `Lane ${lane}, at byte ${address}`;
      return cell;
    });
    const rest = isCut ? [element("span", "again", `+${words.length - cells.length}`)] : [];
    return element("div", "", element("small", "", `${bank}`), ...cells, ...rest);
  };
  const turns = degree > 1 ? `The fullest bank takes ${degree} turns.` : "Each bank takes one turn.";
  const caption = element("figcaption", "", `The lanes of one phase, under the bank that serves them. ${turns}`);
  return element("figure", "banks", element("div", "", ...served.map(column)), caption);
}
