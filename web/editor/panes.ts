// The two panes, and what each does when the user moves in the other. These are the methods that the app calls.

import { EditorView, keymap, type ViewUpdate } from "@codemirror/view";

import { cards, cursorLine } from "./cards";
import { setFolds } from "./folds";
import { links, type Links, linksField, setLinks, sourceLineOf } from "./links";
import { followNote, notedLines } from "./notes";
import { OutputPane } from "./output";
import { selectedLines } from "./pane";
import type { Card, EditorEvent, LineChange, Lines, Note, PanesView, Subject, TextEdit } from "./protocol";
import { SourcePane } from "./source";

/** On a selection that the output caused, which must not scroll the output in turn. */
const FROM_OUTPUT = "select.output";

export class Panes {
  private readonly source: SourcePane;
  private readonly output: OutputPane;
  private awaitedCard?: { subject: Subject; resolve: (card?: Card) => void };
  /** Whether the output is of another text altogether, and whether the worker has been sent the new one. */
  private newSource: "no" | "unsent" | "sent" = "no";

  constructor(sourceParent: HTMLElement, outputParent: HTMLElement, emit: (event: EditorEvent) => void) {
    const describe = (subject: Subject): Promise<Card | undefined> =>
      new Promise((resolve) => {
        this.awaitedCard?.resolve();
        this.awaitedCard = { subject, resolve };
        emit({ describe: subject });
      });
    const common = [
      cards(describe),
      cursorLine((line) => emit({ describe: { line } })),
      links((pointed) => this.point(pointed)),
      keymap.of([{ key: "F6", run: (view) => this.focusOther(view), preventDefault: true }]),
    ];
    const onSourceEvent = (event: EditorEvent): void => {
      if (event !== "edited") this.newSource = "unsent";
      emit(event);
    };
    const sourceListener = EditorView.updateListener.of((update) => this.onSourceUpdate(update));
    this.source = new SourcePane(sourceParent, [common, sourceListener], onSourceEvent);
    this.output = new OutputPane(outputParent, [
      common,
      followNote.of((note, line) => this.follow(note, line)),
      keymap.of([{ key: "Enter", run: () => this.followAtCursor() }]),
      EditorView.updateListener.of((update) => this.onOutputUpdate(update)),
    ]);
    this.output.unlink();
  }

  load(text: string, selection?: Lines): void {
    this.newSource = "unsent";
    this.output.unlink();
    this.source.load(text);
    if (selection) this.source.select(selection, "select");
  }

  sourceText(): string {
    return this.source.view.state.doc.toString();
  }

  sourceLength(): number {
    return this.source.view.state.doc.length;
  }

  outputText(): string {
    return this.output.view.state.doc.toString();
  }

  selection(): Lines | null {
    return this.source.selection();
  }

  takeChange(whole: boolean): LineChange | undefined {
    if (this.newSource === "unsent") this.newSource = "sent";
    return this.source.takeChange(whole);
  }

  show({ language, problems, output }: PanesView): void {
    if (output) {
      const isNewSource = this.newSource === "sent";
      this.output.show(output, isNewSource);
      if (isNewSource) {
        this.newSource = "no";
        this.output.reveal(this.selection());
      }
    } else {
      this.output.unlink();
    }
    this.source.show(language, problems);
  }

  showCard({ line, word }: Subject, card?: Card): void {
    const awaited = this.awaitedCard;
    if (awaited?.subject.line === line && awaited.subject.word === word) awaited.resolve(card);
  }

  showDirectives(allOpen: boolean): void {
    this.output.view.dispatch({ effects: setFolds.of({ allOpen, opened: [] }) });
  }

  fix(edits: TextEdit[]): void {
    this.source.fix(edits);
  }

  goToLine(line: number): void {
    this.source.select({ first: line, last: line }, "select");
    this.source.view.focus();
  }

  private focusOther(view: EditorView): boolean {
    (view === this.source.view ? this.output : this.source).view.focus();
    return true;
  }

  private onSourceUpdate({ selectionSet, docChanged, transactions }: ViewUpdate): void {
    if (!selectionSet && !docChanged) return;
    const [selected, old] = [this.selection(), this.source.view.state.field(linksField).selected];
    if (selected?.first === old?.first && selected?.last === old?.last) return;
    this.link({ selected, producer: 0 });
    const isFromOutput = transactions.some((transaction) => transaction.isUserEvent(FROM_OUTPUT));
    if (!docChanged && !isFromOutput) this.output.reveal(selected);
  }

  private onOutputUpdate({ state, transactions }: ViewUpdate): void {
    if (!transactions.some((transaction) => transaction.isUserEvent("select"))) return;
    const { first, last } = selectedLines(state);
    const sources = state.field(linksField).sourceLines?.subarray(first - 1, last).filter(Boolean).sort() ?? [];
    const [lowest, highest] = [sources[0], sources.at(-1)];
    if (lowest && highest) this.source.select({ first: lowest, last: highest }, FROM_OUTPUT);
  }

  private followAtCursor(): boolean {
    const { state } = this.output.view;
    const { head } = state.selection.main;
    const note = notedLines(state, head, head)[0]?.notes[0];
    this.follow(note ?? { line: state.doc.lineAt(head).number, sourceLine: 0, outputLine: 0 });
    return true;
  }

  private follow(note: Pick<Note, "line" | "sourceLine" | "outputLine">, clickedLine?: number): void {
    const line = clickedLine ?? (note.sourceLine || sourceLineOf(this.output.view.state, note.line));
    if (line === 0) return;
    this.source.select({ first: line, last: line }, FROM_OUTPUT);
    this.source.view.focus();
    this.output.view.dispatch({ effects: setLinks.of({ producer: note.outputLine }) });
  }

  private point(pointed: number): void {
    if (pointed !== this.source.view.state.field(linksField).pointed) this.link({ pointed });
  }

  private link(change: Partial<Links>): void {
    for (const { view } of [this.source, this.output]) view.dispatch({ effects: setLinks.of(change) });
  }
}
