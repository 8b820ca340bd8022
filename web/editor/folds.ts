// Shows each run of directives in compiled output as one row, until it is opened.

import { type Range, type RangeCursor, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

import { element } from "./dom";

interface Folds {
  /** For each run: its start, its end and its number of lines. */
  runs: Uint32Array;
  /** The places in `runs` of those that the user opened. */
  opened: readonly number[];
  allOpen: boolean;
}

export const setFolds = StateEffect.define<Partial<Folds>>();
const openFoldAt = StateEffect.define<number>();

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

/** Rows that are as they were are kept: a module may have tens of thousands, and a keystroke changes one. */
function rows({ runs, opened, allOpen }: Folds, old: DecorationSet): DecorationSet {
  const [add, kept, cursor]: [Range<Decoration>[], Set<number>, RangeCursor<Decoration>] = [[], new Set(), old.iter()];
  for (let index = 0; !allOpen && index < runs.length; index += RUN_LENGTH) {
    if (opened.includes(index)) continue;
    const [from, to, lines] = [runs[index] ?? 0, runs[index + 1] ?? 0, runs[index + 2] ?? 0];
    while (cursor.value && cursor.from < from) cursor.next();
    const widget = (cursor.value?.spec as { widget: FoldRow } | undefined)?.widget;
    if (cursor.from === from && cursor.to === to && widget?.lines === lines) kept.add(from);
    else add.push(Decoration.replace({ widget: new FoldRow(lines), block: true }).range(from, to));
  }
  if (kept.size === 0) return Decoration.set(add);
  return old.update(kept.size === old.size ? { add } : { add, filter: (from) => kept.has(from) });
}

function withRunOpen(folds: Folds, position: number): Folds {
  const holds = (from: number, index: number): boolean =>
    index % RUN_LENGTH === 0 && from <= position && position <= (folds.runs[index + 1] ?? 0);
  const index = folds.runs.findIndex(holds);
  return index < 0 ? folds : { ...folds, opened: [...folds.opened, index] };
}

export const folds = StateField.define<{ folds: Folds; rows: DecorationSet }>({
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
    return next === value.folds ? value : { folds: next, rows: rows(next, value.rows.map(transaction.changes)) };
  },
  provide: (field) => EditorView.decorations.from(field, (value) => value.rows),
});
