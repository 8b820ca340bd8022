// The script of the litmus page. Its program reaches it as the global `editor`.

import { history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";

import { adoptEditorStyles } from "./adopted-styles";
import { startFrame } from "./frame";
import { languages } from "./languages";
import { linksField } from "./links";
import { paneBasics } from "./pane";
import type { Language } from "./protocol";

export { copy } from "./files";
export { switchTheme } from "./frame";
export { postQuery, startWorker } from "./worker";

/** The pane that holds a test. The program owns the text. */
export class TestPane {
  private readonly view = new EditorView();
  private readonly language = new Compartment();
  /** As the program has it, which may be with other line ends. */
  private text?: string;
  private isLoading = false;
  /** The answer with its history, while the solution is shown. */
  private setAside?: { state: EditorState; text?: string };

  constructor(private readonly onTyped: (text: string) => void) {}

  /** The next text is another test, so Undo will not lead back to this one. */
  forget(): void {
    this.text = this.setAside = undefined;
  }

  /** A solution cannot be edited, and Undo never brings it into the answer. */
  show(parent: HTMLElement, text: string, language: Language | undefined, isSolution: boolean): void {
    const { view } = this;
    if (view.dom.parentElement !== parent) parent.replaceChildren(view.dom);
    this.isLoading = true;
    if (isSolution && !this.setAside) {
      [this.setAside, this.text] = [{ state: view.state, text: this.text }, undefined];
    } else if (!isSolution && this.setAside) {
      view.setState(this.setAside.state);
      [this.setAside, this.text] = [undefined, this.setAside.text];
    }
    if (this.text === undefined) {
      view.setState(this.stateOf(text, isSolution));
    } else if (this.text !== text) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text }, annotations: isolateHistory.of("full") });
    }
    [this.text, this.isLoading] = [text, false];
    if (language && this.language.get(view.state) !== languages[language]) {
      view.dispatch({ effects: this.language.reconfigure(languages[language]) });
    }
  }

  private stateOf(doc: string, isReadOnly: boolean): EditorState {
    const listener = EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged && !this.isLoading) this.onTyped((this.text = state.doc.toString()));
    });
    const extensions = [listener, linksField, paneBasics("Test"), history(), keymap.of(historyKeymap), this.language.of(languages.ir)];
    return EditorState.create({ doc, extensions: [extensions, EditorState.readOnly.of(isReadOnly)] });
  }
}

let revealed: Element | null = null;

/** Scrolls to the instruction that a trace has just come to, where the machine code scrolls by itself. */
export function revealStep(): void {
  const line = document.querySelector(".listing [aria-current]");
  const listing = line?.closest(".listing");
  if (line !== revealed && listing && listing.scrollHeight > listing.clientHeight) line?.scrollIntoView({ block: "nearest" });
  revealed = line;
}

startFrame("litmus");
adoptEditorStyles();
