// What the two panes have in common.

import { defaultKeymap } from "@codemirror/commands";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, Text } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, ViewPlugin } from "@codemirror/view";

import { arrows } from "./arrows";
import { hidden } from "./hidden";
import { longChangesSkipColours } from "./languages";
import { notes } from "./notes";
import type { LineChange, Lines } from "./protocol";

/** What is shown about the cursor's line takes room from the pane, and must not push that line out of it. */
const cursorStaysInSight = ViewPlugin.define((view) => {
  let lastHeight = 0;
  const observer = new ResizeObserver(() => {
    const [{ scrollTop, clientHeight }, { head }] = [view.scrollDOM, view.state.selection.main];
    const { top, bottom } = view.lineBlockAt(head);
    if (top < scrollTop + lastHeight && bottom + view.documentPadding.top > scrollTop + clientHeight && clientHeight > 0) {
      view.dispatch({ effects: EditorView.scrollIntoView(head) });
    }
    lastHeight = clientHeight;
  });
  observer.observe(view.scrollDOM);
  return { destroy: () => observer.disconnect() };
});

export function paneBasics(label: string): Extension {
  return [
    lineNumbers(),
    notes,
    arrows,
    cursorStaysInSight,
    hidden,
    longChangesSkipColours,
    highlightSpecialChars(),
    highlightSelectionMatches({ minSelectionLength: 2 }),
    search({ top: true }),
    keymap.of([...searchKeymap, ...defaultKeymap]),
    EditorState.tabSize.of(4),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    // The app takes dropped files.
    EditorView.domEventHandlers({ drop: (event) => (event.dataTransfer?.files.length ?? 0) > 0 }),
  ];
}

/** Where a line starts, counted from 0; the end of the text for any line past the last. */
export function startOfLine(doc: Text, index: number): number {
  return index < doc.lines ? doc.line(index + 1).from : doc.length;
}

/** Takes any line ends. */
export function textFrom(whole: string): Text {
  return Text.of(whole.split(/\r\n?|\n/));
}

/** The change that gives the worker this text, whatever it had. */
export function wholeOf(text: Text): LineChange {
  return { first: 0, end: 2 ** 32 - 1, text };
}

export function selectedLines({ doc, selection: { main } }: EditorState): Lines {
  // A selection of whole lines ends at the start of the next one.
  return { first: doc.lineAt(main.from).number, last: doc.lineAt(Math.max(main.from, main.to - 1)).number };
}

/** The lines on the screen, which are fewer than those of CodeMirror's viewport. */
export function linesInSight(view: EditorView): Lines {
  const { scrollTop, clientHeight } = view.scrollDOM;
  const lineAt = (height: number): number => view.state.doc.lineAt(view.lineBlockAtHeight(height).from).number;
  return { first: lineAt(scrollTop), last: lineAt(scrollTop + clientHeight - 2 * view.defaultLineHeight) };
}
