// Shows each run of directives in compiled output as one row, until it is opened.

import { type Extension, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

import { element } from "./dom";
import { partitionPoint } from "./protocol";

interface Folds {
  /** For each run: its start, its end and its number of lines. */
  runs: Uint32Array;
  /** The places in `runs` of those that the user opened. */
  opened: readonly number[];
  allOpen: boolean;
  /** The index of a run near the part in view. */
  centre: number;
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

export const RUN_LENGTH = 3;

/**
 * Each update of the editor takes time for every row, 17 ms for 40,000. So only the runs within this many of the part in
 * view are folded, and the last, which holds the metadata.
 */
const NEAR_RUNS = 500;

function rows({ runs, opened, allOpen, centre }: Folds): DecorationSet {
  if (allOpen) return Decoration.none;
  const count = runs.length / RUN_LENGTH;
  const first = Math.max(0, Math.min(centre, count - NEAR_RUNS) - NEAR_RUNS);
  const near = Array.from({ length: Math.min(2 * NEAR_RUNS, count - first) }, (_, index) => first + index);
  const places = (first + near.length < count ? [...near, count - 1] : near).map((run) => RUN_LENGTH * run);
  const row = (at: number): Range<Decoration> =>
    Decoration.replace({ widget: new FoldRow(runs[at + 2] ?? 0), block: true }).range(runs[at] ?? 0, runs[at + 1] ?? 0);
  return Decoration.set(places.filter((at) => !opened.includes(at)).map(row));
}

/** The index of the last run that starts at or before a position. */
export function runAt(runs: Uint32Array, position: number): number {
  return partitionPoint(runs.length / RUN_LENGTH, (run) => (runs[RUN_LENGTH * run] ?? 0) <= position) - 1;
}

function withRunOpen(folds: Folds, position: number): Folds {
  const holds = (from: number, index: number): boolean =>
    index % RUN_LENGTH === 0 && from <= position && position <= (folds.runs[index + 1] ?? 0);
  const index = folds.runs.findIndex(holds);
  return index < 0 ? folds : { ...folds, opened: [...folds.opened, index] };
}

const followsView = EditorView.updateListener.of(({ view, state, viewportChanged }) => {
  const { runs, centre: old } = state.field(folds).folds;
  if (!viewportChanged || runs.length <= 2 * NEAR_RUNS * RUN_LENGTH) return;
  const centre = runAt(runs, view.viewport.from);
  if (Math.abs(centre - old) > NEAR_RUNS / 2) view.dispatch({ effects: setFolds.of({ centre }) });
});

export const folds = StateField.define<{ folds: Folds; rows: DecorationSet }>({
  create: () => ({ folds: { runs: new Uint32Array(), opened: [], allOpen: false, centre: 0 }, rows: Decoration.none }),
  update(value, transaction) {
    let next = value.folds;
    for (const effect of transaction.effects) {
      if (effect.is(setFolds)) next = { ...next, ...effect.value };
      if (effect.is(openFoldAt)) next = withRunOpen(next, effect.value);
    }
    if (transaction.isUserEvent("select.search")) {
      next = withRunOpen(next, transaction.newSelection.main.from);
    }
    return next === value.folds ? value : { folds: next, rows: rows(next) };
  },
  provide: (field): Extension => [EditorView.decorations.from(field, (value) => value.rows), followsView],
});
