// The Cost view: a kernel's figures and loops, and a table of its instructions that can be filtered and sorted.

import { banks, occupancy, registers, sized, time } from "./cost-figures";
import { element } from "./dom";
import type { CostLoop, CostRow, CostView } from "./protocol";

/** `CostAction` in web/src/bin/app/app/cost.rs. */
type Emit = (action: { goTo: number } | { kernel: number }) => void;

const ROWS_AT_A_TIME = 400;

const FILTERS = {
  All: () => true,
  Waits: (row) => row.unit === "wait",
  LDS: (row) => row.unit === "LDS",
  Global: (row) => row.unit === "VMEM",
} satisfies Record<string, (row: CostRow) => boolean>;

/** The least key comes first. */
const ORDERS = {
  "Code order": () => 0,
  "Most time": (row) => -(row.time?.[0] ?? 0),
  "Least cover": (row) => row.cover ?? Number.MAX_SAFE_INTEGER,
  "Worst access": (row) => -row.excess,
  "Most registers": (row) => -row.live,
} satisfies Record<string, (row: CostRow) => number>;

/** Outlives an edit, and not a change of kernel. */
interface Choices {
  filter: keyof typeof FILTERS;
  order: keyof typeof ORDERS;
  /** An index among the loops. */
  loop?: number | undefined;
  /** The rows that are drawn, among those that the filter leaves. */
  first: number;
  count: number;
  line: number | undefined;
}

function button(className: string, onClick: () => void, ...content: (Node | string)[]): HTMLButtonElement {
  return Object.assign(element("button", className, ...content), { onclick: onClick });
}

function pressed(made: HTMLElement, isPressed: boolean): HTMLElement {
  made.ariaPressed = `${isPressed}`;
  return made;
}

function select(label: string, options: string[], chosen: number, onChange: (index: number) => void): HTMLElement {
  const made = element("select", "", ...options.map((option) => element("option", "", option)));
  return Object.assign(made, { ariaLabel: label, selectedIndex: chosen, onchange: () => onChange(made.selectedIndex) });
}

class Costs {
  private readonly list = element("div", "list");
  private readonly mostTime: number;
  private drawn = new Map<CostRow, HTMLElement>();
  private open: HTMLElement | undefined;

  constructor(
    host: HTMLElement,
    readonly view: CostView,
    readonly choices: Choices,
    private readonly emit: Emit,
  ) {
    this.mostTime = view.rows.reduce((most, row) => Math.max(most, row.time?.[0] ?? 0), 0);
    const names = view.kernels.map((name) => name || "A fragment");
    const picker = names.length > 1 ? [select("Kernel", names, view.chosen, (kernel) => emit({ kernel }))] : [];
    const chart = registers(view, (text) => this.prose(text), (row) => this.choose(row));
    const { scrollTop } = host;
    host.replaceChildren(...picker, element("div", "figures", occupancy(view), chart, ...time(view)), this.list);
    this.drawList();
    host.scrollTop = scrollTop;
  }

  /** The cursor has come to a line of the source. */
  follow(line: number): void {
    const { rows } = this.view;
    const row = rows.find((row) => row.line === this.choices.line && row.sourceLine === line) ?? rows.find((row) => row.sourceLine === line);
    if (row && row.line !== this.choices.line) this.show(row, false);
  }

  private choose(row: CostRow): void {
    this.show(row, true);
    if (row.sourceLine > 0) this.emit({ goTo: row.sourceLine });
  }

  private show(row: CostRow, mustBeListed: boolean): void {
    this.choices.line = row.line;
    if (mustBeListed && !this.listed().includes(row)) this.change({ filter: "All", loop: undefined });
    if (!this.drawn.has(row) && (mustBeListed || this.choices.order === "Code order") && this.listed().includes(row)) {
      this.change({ first: Math.max(this.listed().indexOf(row) - ROWS_AT_A_TIME / 2, 0) });
    }
    this.openRow();
    this.open?.scrollIntoView({ block: "nearest" });
  }

  private change(choices: Partial<Choices>): void {
    const nameOf = (control: Element | null): string | undefined => control?.ariaLabel ?? control?.textContent;
    const focused = this.list.contains(document.activeElement) ? nameOf(document.activeElement) : undefined;
    Object.assign(this.choices, { first: 0, count: ROWS_AT_A_TIME }, choices);
    this.drawList();
    if (focused) [...this.list.querySelectorAll<HTMLElement>("button, select")].find((control) => nameOf(control) === focused)?.focus();
  }

  private listed(): CostRow[] {
    const { filter, order, loop } = this.choices;
    const within = this.view.loops[loop ?? -1];
    const key: (row: CostRow) => number = ORDERS[order];
    const rows = this.view.rows.filter((row) => FILTERS[filter](row) && (!within || (within.first <= row.line && row.line <= within.last)));
    return rows.sort((a, b) => key(a) - key(b));
  }

  private drawList(): void {
    const { filter, order, first, count } = this.choices;
    const filters = (Object.keys(FILTERS) as Choices["filter"][]).map((name) => pressed(button("", () => this.change({ filter: name }), name), name === filter));
    const orders = (Object.keys(ORDERS) as Choices["order"][]).filter((name) => this.mostTime > 0 || name !== "Most time");
    const sorter = select("Sort by", orders, orders.indexOf(order), (index) => this.change({ order: orders[index] ?? order }));
    const rows = this.listed();
    this.drawn = new Map(rows.slice(first, first + count).map((row) => [row, this.row(row)]));
    const [above, below] = [Math.min(first, ROWS_AT_A_TIME), rows.length - first - count];
    const titles = [element("span", "number", "Line"), ...(this.mostTime > 0 ? [element("span", "", "Time")] : []), element("span", "", "Instruction")];
    this.list.classList.toggle("timed", this.mostTime > 0);
    this.list.replaceChildren(
      element("div", "loops", ...this.view.loops.map((loop, index) => this.loop(loop, index))),
      element("div", "tools", element("div", "stages", ...filters), sorter, element("small", "", this.view.workgroup ?? "")),
      element("div", "titles", ...titles, element("span", ""), element("span", "number", "Live")),
      ...(above > 0 ? [button("more", () => this.change({ first: first - above, count: count + above }), `Show more of the ${first} above`)] : []),
      ...this.drawn.values(),
      ...(below > 0 ? [button("more", () => this.change({ first, count: count + ROWS_AT_A_TIME }), `Show more of the ${below} below`)] : []),
    );
    this.openRow();
  }

  private loop({ first, last, depth, words }: CostLoop, index: number): HTMLElement {
    const isChosen = this.choices.loop === index;
    const toggle = (): void => this.change(isChosen ? { loop: undefined, filter: "All" } : { loop: index, filter: "Waits", order: this.mostTime > 0 ? "Most time" : "Least cover" });
    return sized(pressed(button("", toggle, element("b", "", `Loop ${first}\u2013${last}`), " ", words), isChosen), depth - 1);
  }

  private row(row: CostRow): HTMLElement {
    const [cycles, share] = row.time ?? [0, ""];
    const heat = this.mostTime > 0 ? [sized(element("span", `heat unit-${row.unit}`, cycles > 0 ? share : ""), cycles / this.mostTime)] : [];
    const cells = [element("code", "", row.text), element("span", row.isNotable ? "brief notable" : "brief", row.brief), element("span", "number", `${row.live}`)];
    return element("div", "cost-row", button("", () => this.choose(row), element("span", "number", `${row.line}`), ...heat, ...cells));
  }

  private openRow(): void {
    this.open?.classList.remove("open");
    this.open?.querySelector(".details")?.remove();
    const [row, drawn] = [...this.drawn].find(([row]) => row.line === this.choices.line) ?? [];
    this.open = drawn;
    if (!row || !drawn) return;
    drawn.classList.add("open");
    const completed = row.completes.map(([line, isNeeded]) => {
      const link = this.link(line, `${line}`);
      return isNeeded ? element("b", "", link) : link;
    });
    const details = [
      ...row.details.map((words) => element("p", "", ...this.prose(words))),
      ...(completed.length > 1 ? [element("p", "", "completes, with those that are needed next in bold: ", ...completed.flatMap((link) => [link, " "]))] : []),
      ...(row.banks ? [banks(row.banks)] : []),
    ];
    if (details.length > 0) drawn.append(element("div", "details", ...details));
  }

  private link(line: number, words: string): Node | string {
    const row = this.view.rows.find((row) => row.line === line);
    return row ? Object.assign(button("line-link", () => this.choose(row), words), { title: row.text }) : words;
  }

  /** Each "line 12" leads to its row. */
  private prose(text: string): (Node | string)[] {
    return text.split(/(\bline \d+)/).map((part, index) => (index % 2 === 1 ? this.link(Number(part.slice(5)), part) : part));
  }
}

const shown = new WeakMap<HTMLElement, Costs>();

function firstChoices({ rows, time }: CostView): Choices {
  const order = time.length > 0 ? "Most time" : "Code order";
  const key = ORDERS[time.length > 0 ? "Most time" : "Worst access"];
  const worst = rows.reduce<CostRow | undefined>((worst, row) => (key(row) < (worst ? key(worst) : -1) ? row : worst), undefined);
  return { filter: "All", order, first: 0, count: ROWS_AT_A_TIME, line: worst?.line };
}

export function drawCost(host: HTMLElement, json: string, emit: Emit): void {
  const [view, last] = [JSON.parse(json) as CostView, shown.get(host)];
  const isSame = last?.view.chosen === view.chosen && last.view.time.length > 0 === view.time.length > 0;
  const hasFocus = document.activeElement?.parentElement === host;
  shown.set(host, new Costs(host, view, isSame ? last.choices : firstChoices(view), emit));
  if (hasFocus) host.querySelector("select")?.focus();
}

export function showCostOf(host: HTMLElement, line: number): void {
  shown.get(host)?.follow(line);
}
