// What the two panes that the user types in have in common: undo, the selection, and what they tell the app.
//
// A pane knows its document only by a key. A step that replaces the whole text carries the key of the text before,
// so that undo brings back that document, with its target, and not only its characters.

import { history, historyKeymap, invertedEffects, isolateHistory } from "@codemirror/commands";
import {
  Annotation,
  EditorSelection,
  type EditorState,
  type Extension,
  StateEffect,
  StateField,
  type Text,
  Transaction,
  type TransactionSpec,
} from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";

import { includes } from "./links";
import { linesInSight, selectedLines } from "./pane";
import { pasting, replacesAll, returnsOf } from "./pasting";
import type { EditorEvent, Lines } from "./protocol";

/** On a change that the app made, and so need not hear of. */
const loaded = Annotation.define<true>();

const setKey = StateEffect.define<string>();

/** Of steps that were joined, the last effect is that of the earliest. */
function keyIn({ effects }: Transaction): string | undefined {
  return effects.findLast((effect): effect is StateEffect<string> => effect.is(setKey))?.value;
}

/** Empty until the first text is loaded. */
const keyField = StateField.define<string>({ create: () => "", update: (key, transaction) => keyIn(transaction) ?? key });

/** A fix may rewrite every line, and the text is still the same one. So is it when that is undone. */
function isAnotherText(transaction: Transaction): boolean {
  const isEdit = ["input.fix", "undo", "redo"].some((event) => transaction.isUserEvent(event));
  return !isEdit && replacesAll(transaction);
}

/** Whether the cursor has been put somewhere since the text was replaced. */
const placedField = StateField.define<boolean>({
  create: () => false,
  update: (isPlaced, transaction) => !replacesAll(transaction) && (isPlaced || transaction.isUserEvent("select")),
});

export function editing(emit: (event: EditorEvent) => void): Extension {
  const tell = (transaction: Transaction): void => {
    const restored = keyIn(transaction);
    if (transaction.annotation(loaded)) return;
    if (restored) emit({ restored });
    else if (isAnotherText(transaction)) emit({ replaced: returnsOf(transaction) });
    else if (transaction.docChanged) emit("edited");
  };
  return [
    keyField,
    placedField,
    history(),
    invertedEffects.of((transaction) =>
      keyIn(transaction) || isAnotherText(transaction) ? [setKey.of(transaction.startState.field(keyField))] : [],
    ),
    keymap.of(historyKeymap),
    pasting,
    EditorView.updateListener.of(({ transactions }) => transactions.forEach(tell)),
  ];
}

/** Returns whether the pane held another text, which undo then brings back. */
export function load(view: EditorView, key: string, text: Text): boolean {
  const { doc } = view.state;
  const [isOther, oldKey] = [!doc.eq(text), view.state.field(keyField)];
  const annotations = [loaded.of(true), Transaction.addToHistory.of(isOther && oldKey !== "")];
  if (isOther) {
    view.dispatch({
      changes: { from: 0, to: doc.length, insert: text },
      selection: { anchor: 0 },
      effects: setKey.of(key),
      annotations: [...annotations, isolateHistory.of("full")],
      scrollIntoView: true,
    });
  } else if (key !== oldKey) {
    view.dispatch({ effects: setKey.of(key), annotations });
  }
  return isOther;
}

/** Nothing counts as selected where a load or a paste leaves the cursor. */
export function selectionOf(state: EditorState): Lines | null {
  const [{ doc }, { empty, head }] = [state, state.selection.main];
  const isAtRest = !state.field(placedField) && empty && (head === 0 || (head === doc.length && doc.lineAt(head).length === 0));
  return isAtRest ? null : selectedLines(state);
}

export function isSelected(state: EditorState, { first, last }: Lines): boolean {
  const selected = selectionOf(state);
  return selected?.first === first && selected.last === last;
}

export function select(view: EditorView, { first, last }: Lines, userEvent: string): void {
  const { doc } = view.state;
  const line = (number: number): ReturnType<Text["line"]> => doc.line(Math.min(Math.max(number, 1), doc.lines));
  const { from, number } = line(first);
  // The end of a long line would scroll its start out of view.
  const start = from + line(first).text.search(/\S|$/);
  // An empty line counts as selected only with its line end.
  const end = Math.min(line(last).to + Number(line(last).length === 0), doc.length);
  const range = last > first ? EditorSelection.range(end, from) : EditorSelection.cursor(start, 1);
  const spec: TransactionSpec = { selection: range, userEvent };
  if (!includes(linesInSight(view), number)) spec.effects = EditorView.scrollIntoView(from, { y: "center" });
  view.dispatch(spec);
}
