// The pane that the user types in. It keeps count of what the worker has not been sent.

import { isolateHistory } from "@codemirror/commands";
import { foldEffect, unfoldAll } from "@codemirror/language";
import {
  type ChangeDesc,
  ChangeSet,
  Compartment,
  type Extension,
  Text,
} from "@codemirror/state";
import { EditorView, placeholder, type ViewUpdate } from "@codemirror/view";

import { commentFolding, foldsOfComments } from "./comments";
import { editing } from "./editing";
import { languages } from "./languages";
import { includes } from "./links";
import { inTasks, type Work } from "./long-texts";
import { notesField, setNotes } from "./notes";
import { linesInSight, paneBasics, startOfLine, wholeOf } from "./pane";
import { replacesAll } from "./pasting";
import {
  type EditorEvent,
  firstLineLabelled,
  type Language,
  type LineChange,
  linesOfNotes,
  type PackedNotes,
  type TextEdit,
  unpackNotes,
} from "./protocol";

export class SourcePane {
  readonly view: EditorView;
  private readonly language = new Compartment();
  private foldsComments = true;
  /** Present while the comments of a long text are being folded. */
  private foldedText?: { changedSince: ChangeDesc };
  private problems?: PackedNotes;
  private sent: Text = Text.empty;
  private unsent: ChangeDesc = ChangeSet.empty(0).desc;

  constructor(parent: HTMLElement, extensions: Extension, emit: (event: EditorEvent) => void) {
    const listener = ({ docChanged, changes, transactions }: ViewUpdate): void => {
      if (!docChanged) return;
      this.unsent = this.unsent.composeDesc(changes.desc);
      if (this.foldedText) this.foldedText.changedSince = this.foldedText.changedSince.composeDesc(changes.desc);
      if (this.foldsComments && transactions.some(replacesAll)) this.foldComments(true);
    };
    this.view = new EditorView({
      parent,
      extensions: [
        EditorView.updateListener.of(listener),
        extensions,
        paneBasics("Source"),
        editing(emit),
        placeholder("Paste LLVM IR or AMDGPU assembly, or drop a file here."),
        commentFolding,
        this.language.of(languages.ir),
      ],
    });
  }

  foldComments(folds: boolean): void {
    this.foldsComments = folds;
    if (folds) void inTasks(this.folding());
    else unfoldAll(this.view);
  }

  private *folding(): Work {
    const own = (this.foldedText = { changedSince: ChangeSet.empty(this.view.state.doc.length).desc });
    for (const folds of foldsOfComments(this.view.state.doc)) {
      if (this.foldedText !== own || !this.foldsComments) return;
      const [{ changedSince }, { head }] = [own, this.view.state.selection.main];
      const effects = folds
        .filter(({ from, to }) => !changedSince.touchesRange(from, to))
        .map(({ from, to }) => foldEffect.of({ from: changedSince.mapPos(from), to: changedSince.mapPos(to) }))
        .filter(({ value }) => head <= value.from || value.to <= head);
      if (effects.length > 0) this.view.dispatch({ effects });
      yield;
    }
    if (this.foldedText === own) this.foldedText = undefined;
  }

  /** The line of the next problem after the cursor, or before it. It goes round at the ends. */
  nextProblem(backwards: boolean): number | undefined {
    const { doc, selection } = this.view.state;
    const [lines, cursor] = [this.problems && this.view.state.field(notesField) ? linesOfNotes(this.problems) : new Uint32Array(), doc.lineAt(selection.main.head).number];
    if (backwards) return lines.findLast((line) => line < cursor) ?? lines.at(-1);
    return lines.find((line) => line > cursor) ?? lines[0];
  }

  /** The line of the first error, missing wait or race, or else of the first possible one, if that is out of sight. */
  unseenFault(): number | undefined {
    const { state } = this.view;
    const notes = state.field(notesField);
    if (!notes || !this.problems) return undefined;
    const first = firstLineLabelled(this.problems, /^(?:error|missing|race)/) ?? firstLineLabelled(this.problems, /missing|race/);
    const line = first && state.doc.lineAt(notes.changedSince.mapPos(notes.doc.line(first).from)).number;
    return line && !includes(linesInSight(this.view), line) ? line : undefined;
  }

  /** One change that covers all since the last call, or the whole text for a new worker. */
  takeChange(whole: boolean): LineChange | undefined {
    const { doc } = this.view.state;
    let change: LineChange | undefined;
    if (whole) {
      change = wholeOf(doc);
    } else if (!this.unsent.empty) {
      let [from, to] = [Infinity, 0];
      this.unsent.iterChangedRanges((changedFrom, changedTo) => {
        [from, to] = [Math.min(from, changedFrom), changedTo];
      });
      const [first, end] = [this.sent.lineAt(from).number - 1, this.sent.lineAt(to).number];
      const newEnd = end + doc.lines - this.sent.lines;
      change = { first, end, text: doc.slice(startOfLine(doc, first), startOfLine(doc, newEnd)) };
    }
    this.sent = doc;
    this.unsent = ChangeSet.empty(doc.length).desc;
    return change;
  }

  /** Of the text that the worker was last sent. */
  sentLength(): number {
    return this.sent.length;
  }

  /** Shows what the worker found in the text that it was last sent. */
  show(language: Language, packed: PackedNotes): void {
    this.problems = packed;
    const notes = setNotes.of({ notesIn: (first, last) => unpackNotes(packed, first, last), doc: this.sent, changedSince: this.unsent });
    const isSame = this.language.get(this.view.state) === languages[language];
    this.view.dispatch({ effects: isSame ? notes : [notes, this.language.reconfigure(languages[language])] });
  }

  /** Applies edits to the text that `show` spoke of, as one step to undo. */
  fix(edits: TextEdit[]): void {
    const notes = this.view.state.field(notesField);
    const [first] = edits;
    // Text that has changed since may be fixed already, as after a double click.
    if (!notes || !first || edits.some(({ from, to }) => notes.changedSince.touchesRange(from, to))) return;
    const changes = ChangeSet.of(edits, notes.doc.length).map(notes.changedSince);
    const selection = { anchor: notes.changedSince.mapPos(first.from) };
    const annotations = isolateHistory.of("full");
    const isInSight = includes(linesInSight(this.view), this.view.state.doc.lineAt(selection.anchor).number);
    const effects = EditorView.scrollIntoView(selection.anchor, { y: isInSight ? "nearest" : "center" });
    this.view.dispatch({ changes, selection, annotations, effects, userEvent: "input.fix" });
    this.view.focus();
  }
}
