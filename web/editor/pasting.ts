// What a paste of a whole file does.

import { EditorState, type Extension, type Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

import { withReturns } from "./files";
import { inTasks, SLICE, splitting, type Work } from "./long-texts";

export function replacesAll({ changes, startState, newDoc }: Transaction): boolean {
  const kept: number[] = [];
  changes.iterGaps((from) => kept.push(from));
  // The first key typed into an empty pane covers it too.
  return !changes.empty && kept.length === 0 && (startState.doc.length > 0 || newDoc.length > 1);
}

/** A file that does not fit the pane is read from its top, not from where the paste ended. */
const pastedFileStartsAtTop = EditorState.transactionFilter.of((transaction) => {
  const isFile = transaction.isUserEvent("input.paste") && replacesAll(transaction) && transaction.newDoc.lines > 30;
  return isFile ? [transaction, { selection: { anchor: 0 }, sequential: true }] : transaction;
});

let unfinished: Work | undefined;
let pastedWithReturns = "";

/** The text of a paste with its own line ends, which the editor drops. Nothing where it had only LF. */
export function returnsOf(transaction: Transaction): string {
  return transaction.isUserEvent("input.paste") ? pastedWithReturns : "";
}

function* paste(view: EditorView, whole: string): Work {
  // Reading the clipboard has taken this task's time.
  yield;
  const text = yield* splitting(whole);
  unfinished = undefined;
  view.dispatch(view.state.replaceSelection(text), { userEvent: "input.paste", scrollIntoView: true });
}

/** Whatever the user does next must come after the paste. Call this before anything else listens to the window. */
export function finishPastesInTime(): void {
  const finish = (): void => {
    while (unfinished?.next().done === false);
  };
  for (const name of ["keydown", "pointerdown", "beforeinput", "paste", "drop", "popstate", "beforeunload", "visibilitychange"]) {
    addEventListener(name, finish, { capture: true });
  }
}

const longPastes = EditorView.domEventHandlers({
  paste({ clipboardData }, view) {
    const whole = clipboardData?.getData("text/plain") ?? "";
    pastedWithReturns = withReturns(whole);
    if (whole.length <= SLICE) return false;
    unfinished = paste(view, whole);
    void inTasks(unfinished);
    return true;
  },
});

export const pasting: Extension = [pastedFileStartsAtTop, longPastes];
