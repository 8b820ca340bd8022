// Shows each run of directives in compiled output as one row, until it is opened.

import { type Extension, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin, WidgetType } from "@codemirror/view";

import { element } from "./dom";
import { nextTask } from "./long-texts";

interface Folds {
  /** For each run: its start, its end and its number of lines. */
  runs: Uint32Array;
  /** The places in `runs` of those that the user opened. */
  opened: readonly number[];
  allOpen: boolean;
}

export const setFolds = StateEffect.define<Partial<Folds>>();
const openFoldAt = StateEffect.define<number>();
const addRows = StateEffect.define();

class FoldRow extends WidgetType {
  constructor(readonly lines: number) {
    super();
  }

  override eq(other: FoldRow): boolean {
    return this.lines === other.lines;
  }

  override get estimatedHeight(): number {
    return 20;
  }

  toDOM(view: EditorView): HTMLElement {
    const row = element("button", "fold", `${this.lines} lines of directives`);
    row.onclick = () => {
      const position = view.posAtDOM(row);
      view.dispatch({ effects: openFoldAt.of(position), selection: { anchor: position } });
      view.focus();
    };
    return row;
  }
}

const RUN_LENGTH = 3;

/** The editor takes 50 ms to make room for 10,000. */
const MOST_NEW_ROWS = 500;

interface Rows {
  rows: DecorationSet;
  /** The place in `runs` from which rows are still to be added. */
  unfinished?: number;
}

/** Rows that are as they were are kept: a module may have tens of thousands, and a keystroke changes one. */
function rows({ runs, opened, allOpen }: Folds, old: DecorationSet, start: number): Rows {
  if (allOpen) return { rows: Decoration.none };
  const [add, stale]: [Range<Decoration>[], Set<number>] = [[], new Set()];
  const cursor = old.iter(start === 0 ? 0 : runs[start]);
  const dropUpTo = (position: number): void => {
    while (cursor.value && cursor.from < position) {
      stale.add(cursor.from);
      cursor.next();
    }
  };
  let unfinished: number | undefined;
  for (let index = start; index < runs.length && (cursor.value || unfinished === undefined); index += RUN_LENGTH) {
    if (opened.includes(index)) continue;
    const [from, to, lines] = [runs[index] ?? 0, runs[index + 1] ?? 0, runs[index + 2] ?? 0];
    dropUpTo(from);
    const widget = (cursor.value?.spec as { widget: FoldRow } | undefined)?.widget;
    if (cursor.from === from && cursor.to === to && widget?.lines === lines) cursor.next();
    else if (add.length < MOST_NEW_ROWS) add.push(Decoration.replace({ widget: new FoldRow(lines), block: true }).range(from, to));
    else unfinished ??= index;
  }
  dropUpTo(Infinity);
  return { rows: old.update(stale.size === 0 ? { add } : { add, filter: (from) => !stale.has(from) }), unfinished };
}

function withRunOpen(folds: Folds, position: number): Folds {
  const holds = (from: number, index: number): boolean =>
    index % RUN_LENGTH === 0 && from <= position && position <= (folds.runs[index + 1] ?? 0);
  const index = folds.runs.findIndex(holds);
  return index < 0 ? folds : { ...folds, opened: [...folds.opened, index] };
}

const finishesRows = ViewPlugin.define((view) => {
  let isWaiting = false;
  const goOn = (): void => {
    isWaiting = false;
    view.dispatch({ effects: addRows.of(null) });
  };
  return {
    update({ state }): void {
      if (isWaiting || !state.field(folds).unfinished) return;
      isWaiting = true;
      void nextTask().then(goOn);
    },
  };
});

export const folds = StateField.define<Rows & { folds: Folds }>({
  create: () => ({ folds: { runs: new Uint32Array(), opened: [], allOpen: false }, rows: Decoration.none }),
  update(value, transaction) {
    let next = value.folds;
    for (const effect of transaction.effects) {
      if (effect.is(setFolds)) next = { ...next, ...effect.value };
      if (effect.is(openFoldAt)) next = withRunOpen(next, effect.value);
    }
    if (transaction.isUserEvent("select.search")) {
      next = withRunOpen(next, transaction.newSelection.main.from);
    }
    if (next !== value.folds) return { folds: next, ...rows(next, value.rows.map(transaction.changes), 0) };
    const goesOn = transaction.effects.some((effect) => effect.is(addRows));
    return goesOn && value.unfinished ? { folds: next, ...rows(next, value.rows, value.unfinished) } : value;
  },
  provide: (field): Extension => [EditorView.decorations.from(field, (value) => value.rows), finishesRows],
});
