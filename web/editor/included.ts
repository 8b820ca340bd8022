// An included file, to read: a finding may lie in it.

import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

import { languages } from "./languages";
import { drawnLinks, linksField, setLinks } from "./links";
import { paneBasics, startOfLine } from "./pane";

/** Marks the line, unless it is 0. Returns what takes the text away again. */
export function showInclude(parent: HTMLElement, name: string, doc: string, line: number): () => void {
  const view = new EditorView({
    parent,
    doc,
    extensions: [
      linksField,
      drawnLinks,
      paneBasics(`Text of ${name}`),
      languages.assembly,
      EditorState.readOnly.of(true),
      EditorView.contentAttributes.of({ inputmode: "none" }),
    ],
  });
  if (line > 0) {
    const anchor = startOfLine(view.state.doc, line - 1);
    const effects = [setLinks.of({ selected: { first: line, last: line } }), EditorView.scrollIntoView(anchor, { y: "center" })];
    view.dispatch({ selection: { anchor }, effects });
  }
  return () => view.destroy();
}
