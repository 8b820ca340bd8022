// Shows each run of directives in compiled output as one row, until it is opened.

import { type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

import { element } from "./dom";

interface Folds {
  /** The first and last line of each run. */
  runs: Uint32Array;
  /** The indices of the runs that the user opened. */
  opened: readonly number[];
  allOpen: boolean;
}

export const setFolds = StateEffect.define<Partial<Folds>>();
const openFoldAt = StateEffect.define<number>();

class FoldRow extends WidgetType {
  constructor(private readonly lines: number) {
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

function rows({ runs, opened, allOpen }: Folds, doc: Text): DecorationSet {
  const folded: Range<Decoration>[] = [];
  for (let run = 0; !allOpen && run < runs.length / 2; run++) {
    const [first = 1, last = 1] = runs.subarray(2 * run);
    if (opened.includes(run)) continue;
    const row = Decoration.replace({ widget: new FoldRow(last + 1 - first), block: true });
    folded.push(row.range(doc.line(first).from, doc.line(last).to));
  }
  return Decoration.set(folded);
}

function withLineOpen(folds: Folds, line: number): Folds {
  const holds = (first: number, index: number): boolean =>
    index % 2 === 0 && first <= line && line <= (folds.runs[index + 1] ?? 0);
  const index = folds.runs.findIndex(holds);
  return index < 0 ? folds : { ...folds, opened: [...folds.opened, index / 2] };
}

export const folds = StateField.define<{ folds: Folds; rows: DecorationSet }>({
  create: () => ({ folds: { runs: new Uint32Array(), opened: [], allOpen: false }, rows: Decoration.none }),
  update(value, transaction) {
    const doc = transaction.newDoc;
    let next = value.folds;
    for (const effect of transaction.effects) {
      if (effect.is(setFolds)) next = { ...next, ...effect.value };
      if (effect.is(openFoldAt)) next = withLineOpen(next, doc.lineAt(effect.value).number);
    }
    if (transaction.isUserEvent("select.search")) {
      next = withLineOpen(next, doc.lineAt(transaction.newSelection.main.from).number);
    }
    return next === value.folds ? value : { folds: next, rows: rows(next, doc) };
  },
  provide: (field) => EditorView.decorations.from(field, (value) => value.rows),
});
