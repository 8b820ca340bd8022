// The second text of a diff, and the marks on both. Nothing here runs until a diff is first shown.

import { Prec, type Range, StateEffect, StateField, Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, placeholder, WidgetType } from "@codemirror/view";

import { cards } from "./cards";
import { element } from "./dom";
import { editing, isSelected, load, select, selectionOf } from "./editing";
import { languages } from "./languages";
import { drawnLinks, linksField, setLinks } from "./links";
import { paneBasics, selectedLines } from "./pane";
import { replacesAll } from "./pasting";
import type { EditorEvent, Lines } from "./protocol";
import { scrollTogether } from "./scroll";

/** `Mark` in web/src/bin/app/app/comparing.rs. */
interface Mark {
  line: number;
  lines: number;
  absent: string;
  label: string;
  class: string;
}

/** A verdict at the end of a line, or a line of its own with what only the other text has. */
class MarkWidget extends WidgetType {
  constructor(private readonly mark: Mark) {
    super();
  }

  override eq({ mark }: MarkWidget): boolean {
    return mark.label === this.mark.label && mark.absent === this.mark.absent;
  }

  toDOM(): HTMLElement {
    const { absent, label, class: tone } = this.mark;
    const verdict = element("span", `verdict tag ${tone}`, label);
    if (!absent) return verdict;
    return element("div", `absent ${tone}`, "not here: ", element("code", "", absent.replaceAll("\n", "; ")), verdict);
  }
}

function decorate(marks: Mark[], doc: Text): DecorationSet {
  const ranges: Range<Decoration>[] = [];
  for (const mark of marks.filter(({ line }) => line >= 1 && line <= doc.lines)) {
    const [{ from, to }, widget] = [doc.line(mark.line), new MarkWidget(mark)];
    if (mark.absent) ranges.push(Decoration.widget({ widget, block: true, side: -1 }).range(from));
    else ranges.push(Decoration.widget({ widget, side: 1 }).range(to));
    for (let line = mark.line; line < mark.line + mark.lines && line <= doc.lines; line++) {
      ranges.push(Decoration.line({ class: `differing ${mark.class}` }).range(doc.line(line).from));
    }
  }
  return Decoration.set(ranges, true);
}

const setMarks = StateEffect.define<Mark[]>();

const marksField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, transaction) {
    for (const effect of transaction.effects) if (effect.is(setMarks)) return decorate(effect.value, transaction.newDoc);
    return replacesAll(transaction) ? Decoration.none : marks.map(transaction.changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export class SecondPane {
  private views?: [EditorView, EditorView];
  /** What was loaded, until there is an editor to hold it. */
  private waiting: [key: string, text: Text, selection?: Lines] = ["", Text.empty];
  private isShown = false;
  /** Whether the first difference has yet to be brought into sight. */
  private isFresh = true;
  private counterparts: [number, number][] = [];
  /** The lines of each difference in the two texts. */
  private stops: [number, number][] = [];
  private lead?: (view: EditorView) => void;

  constructor(
    private readonly sourceParent: HTMLElement,
    private readonly parent: HTMLElement,
    private readonly emit: (event: EditorEvent) => void,
  ) {}

  setShown(isShown: boolean): void {
    if (this.isShown && !isShown) this.clear();
    this.isFresh ||= isShown !== this.isShown;
    this.isShown = isShown;
    if (!isShown || this.views) return;
    this.views = this.make();
    this.load(...this.waiting);
  }

  /** Shows the second text of the document with this key. */
  load(key: string, text: Text, selection?: Lines): void {
    const view = this.views?.[1];
    if (!view) {
      this.waiting = [key, text, selection];
      return;
    }
    if (load(view, key, text)) {
      this.isFresh = true;
      this.clear();
    }
    if (selection && !isSelected(view.state, selection)) select(view, selection, "select");
  }

  text(): Text {
    return this.views?.[1].state.doc ?? this.waiting[1];
  }

  selection(): Lines | null {
    return this.views ? selectionOf(this.views[1].state) : (this.waiting[2] ?? null);
  }

  show(before: Mark[], after: Mark[], counterparts: [number, number][]): void {
    if (!this.isShown) return;
    this.counterparts = counterparts;
    this.stops = after.map(({ line }, index) => [before[index]?.line ?? 0, line]);
    this.views?.forEach((view, side) => view.dispatch({ effects: setMarks.of(side === 0 ? before : after) }));
    if (counterparts.length > 0 && this.isFresh) this.reveal();
  }

  /** Takes the marks away. */
  clear(): void {
    this.show([], [], []);
  }

  /** Scrolls both texts to the lines that a link has selected, or else to the gravest difference. */
  private reveal(): void {
    this.isFresh = false;
    const cursor = this.views ? selectedLines(this.views[0].state).first : 1;
    const [own, isLinked] = [this.selection()?.first, this.views?.every((view) => !view.hasFocus)];
    const selected = own ? [cursor > 1 ? cursor : this.beside(1, own), own] : cursor > 1 && [cursor, this.beside(0, cursor)];
    const lines = isLinked && selected ? selected : this.stops[0];
    this.views?.forEach((view, side) => {
      const line = Math.min(lines?.[side] ?? 0, view.state.doc.lines);
      if (line > 0) view.dispatch({ effects: EditorView.scrollIntoView(view.state.doc.line(line).from, { y: "center" }) });
    });
  }

  /** A line of 0 leaves its text where it is. */
  goTo(before: number, after: number, focused = after > 0 ? 1 : 0): void {
    this.views?.forEach((view, side) => {
      const line = side === 0 ? before : after;
      if (line === 0) return;
      const anchor = view.state.doc.line(Math.min(line, view.state.doc.lines)).from;
      view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }), userEvent: "select" });
      if (side !== focused) return;
      this.lead?.(view);
      view.focus();
    });
  }

  private make(): [EditorView, EditorView] | undefined {
    const source = EditorView.findFromDOM(this.sourceParent);
    if (!source) return undefined;
    const keys = (side: 0 | 1): ReturnType<typeof Prec.high> =>
      Prec.high(
        keymap.of([
          { key: "F6", run: () => this.focus(side === 0 ? 1 : 0) },
          { key: "F8", run: () => this.step(side, false), shift: () => this.step(side, true) },
        ]),
      );
    source.dispatch({ effects: StateEffect.appendConfig.of([marksField, keys(0)]) });
    const second = new EditorView({
      parent: this.parent,
      extensions: [
        EditorView.updateListener.of(({ docChanged, selectionSet, transactions, view, state }) => {
          if (docChanged) this.isFresh = transactions.some(replacesAll);
          if (docChanged || selectionSet) view.dispatch({ effects: setLinks.of({ selected: selectionOf(state) }) });
        }),
        linksField,
        cards(),
        drawnLinks,
        paneBasics("After"),
        editing(this.emit),
        placeholder("Paste the second assembly, or drop a file here."),
        languages.assembly,
        marksField,
        keys(1),
      ],
    });
    this.lead = scrollTogether([source, second], (leader, line) => this.beside(leader === source ? 0 : 1, line));
    return [source, second];
  }

  private focus(side: 0 | 1): boolean {
    if (this.isShown) this.views?.[side].focus();
    return this.isShown;
  }

  /** Goes to the next difference, or the one before. It goes round at the ends. */
  private step(side: 0 | 1, backwards: boolean): boolean {
    if (!this.isShown || !this.views) return false;
    const { doc, selection } = this.views[side].state;
    const cursor = doc.lineAt(selection.main.head).number;
    const stops = this.stops.filter((stop) => stop[side] > 0).sort((a, b) => a[side] - b[side]);
    const stop = backwards
      ? (stops.findLast((lines) => lines[side] < cursor) ?? stops.at(-1))
      : (stops.find((lines) => lines[side] > cursor) ?? stops[0]);
    if (stop) this.goTo(stop[0], stop[1], side);
    return true;
  }

  /** The other text's line that is as far below the last pair of counterparts. */
  private beside(side: 0 | 1, line: number): number | undefined {
    if (!this.isShown) return undefined;
    const above = (best: [number, number], pair: [number, number]): [number, number] =>
      pair[side] <= line && pair[side] > best[side] ? pair : best;
    const pair = this.counterparts.reduce(above, [0, 0]);
    return pair[side === 0 ? 1 : 0] + line - pair[side];
  }
}

/** Scrolls a table to the rows of the cursor's line, or else to its first difference. */
export function revealCurrent(scroller: HTMLElement): void {
  const current = scroller.querySelector<HTMLElement>(".current") ?? scroller.querySelector<HTMLElement>("tbody:has(.matters)");
  const head = scroller.querySelector("thead")?.offsetHeight ?? 0;
  const [top, height] = [current ? current.offsetTop - head : 0, current?.offsetHeight ?? 0];
  const { scrollTop, clientHeight } = scroller;
  if (top < scrollTop || top + height + head > scrollTop + clientHeight) scroller.scrollTop = top;
}
