// The two panes, and what each does when the user moves in the other. These are the methods that the app calls.

import { redo, undo } from "@codemirror/commands";
import type { Text } from "@codemirror/state";
import { EditorView, keymap, type ViewUpdate } from "@codemirror/view";

import { type Arrow, setArrows } from "./arrows";
import { cards, startCards, takeCard } from "./cards";
import { isSelected, load, select, selectionOf } from "./editing";
import { setFolds } from "./folds";
import { type Hiding, setHiding } from "./hidden";
import { includes, links, type Links, linksField, setLinks, sourceLineOf } from "./links";
import { inTasks, type Work } from "./long-texts";
import { applyEdits, followNote, notedLines } from "./notes";
import { OutputPane } from "./output";
import { linesInSight, selectedLines, startOfLine } from "./pane";
import {
  type Card,
  type Cursor,
  type EditorEvent,
  type LineChange,
  type Lines,
  type Note,
  type Pane,
  type PanesView,
  partitionPoint,
  type Subject,
  type TextEdit,
} from "./protocol";
import { animateQueues } from "./queues";
import { scrollTogether } from "./scroll";
import { SourcePane } from "./source";

/** On a selection that the output caused, which must not scroll the output in turn. */
const FROM_OUTPUT = "select.output";

/** What is at the cursor is asked for once it has rested: soon after a step, and in typing only at a pause. */
const [STEP_REST_MS, TYPING_REST_MS, LINES_PER_REST_MS] = [20, 300, 200];

/** About as many as a pane draws at a time. */
const LINES_DRAWN = 100;

export class Panes {
  private readonly source: SourcePane;
  private readonly output: OutputPane;
  /** Whether the output is of another text altogether, and whether the worker has been sent the new one. */
  private newSource: "no" | "unsent" | "sent" = "no";
  private isAssembly = false;
  private isOutputStale = true;
  /** The pane in which the user last put the cursor. */
  private cursorPane?: Pane;
  private cursorTimer = 0;
  private inspector?: HTMLElement;
  private hiding: Hiding = { comments: false, directives: false };
  private readonly lead: (view: EditorView) => void;

  constructor(
    sourceParent: HTMLElement,
    outputParent: HTMLElement,
    private readonly emit: (event: EditorEvent) => void,
  ) {
    startCards((subject) => emit({ describe: subject }));
    const common = [
      cards(),
      EditorView.updateListener.of((update) => this.watchCursor(update)),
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
      applyEdits.of((edits) => {
        if (!this.isOutputStale) this.fix(edits);
      }),
      keymap.of([{ key: "Enter", run: () => this.followAtCursor() }]),
      EditorView.updateListener.of((update) => this.onOutputUpdate(update)),
    ]);
    // After a button or a menu, the focus is in neither pane.
    document.addEventListener("keydown", (event) => {
      if (event.key !== "F8" || event.defaultPrevented) return;
      event.preventDefault();
      this.goToProblem(event.shiftKey);
    });
    document.addEventListener("keydown", (event) => {
      const isInField = event.target instanceof Element && event.target.closest(".cm-editor, input[type=text], input[type=search]");
      if (isInField || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      (event.shiftKey ? redo : undo)(this.source.view);
    });
    this.output.unlink();
    this.lead = scrollTogether([this.source.view, this.output.view], (leader, line) => this.beside(leader, line));
  }

  /** Shows the source of the document with this key. */
  load(key: string, text: Text, selection?: Lines): void {
    if (load(this.source.view, key, text)) {
      this.newSource = "unsent";
      this.output.unlink();
      this.cursorPane = undefined;
      this.lead(this.source.view);
    }
    if (!selection || isSelected(this.source.view.state, selection)) return;
    this.cursorPane = "source";
    select(this.source.view, selection, "select");
    this.askAboutCursor(STEP_REST_MS);
  }

  sourceText(): Text {
    return this.source.view.state.doc;
  }

  outputText(): string {
    return this.output.view.state.doc.toString();
  }

  selection(): Lines | null {
    return selectionOf(this.source.view.state);
  }

  takeChange(whole: boolean): LineChange | undefined {
    if (this.newSource === "unsent") this.newSource = "sent";
    return this.source.takeChange(whole);
  }

  show({ language, problems, output }: PanesView): void {
    const [isNewSource, wasAssembly] = [this.newSource === "sent", this.isAssembly];
    [this.isAssembly, this.isOutputStale] = [language === "assembly", !output];
    // Another stage or target replaces every line. The source's selection is then all that is left of the cursor.
    const isReplaced = !isNewSource && output?.changes[0]?.end === 2 ** 32 - 1;
    const keepsSelection = isReplaced && this.output.isInSight(this.selection());
    if (isReplaced && this.cursorPane) this.cursorPane = "source";
    if (output) this.output.show(output, this.source.sentLength(), isNewSource, keepsSelection ? this.selection() : null);
    else this.output.unlink();
    this.source.show(language, problems);
    if (wasAssembly !== this.isAssembly) this.hide(this.hiding.comments, this.hiding.directives);
    if (isNewSource && (output?.sourceLines.length ?? 0) > 0) {
      this.newSource = "no";
      this.inspector?.style.removeProperty("min-height");
      void inTasks(this.revealingFault());
    }
    if (this.cursorTimer === 0) this.askAboutCursor(STEP_REST_MS);
  }

  /** For findings that come after the first answer. Their picture is drawn first, since it takes room from the panes. */
  revealFault(): void {
    requestAnimationFrame(() => setTimeout(() => void (this.cursorPane ?? inTasks(this.revealingFault()))));
  }

  /** Drawing another part of a long text takes a task for each pane. */
  private *revealingFault(): Work {
    const text = this.sourceText();
    const isLong = text.lines > LINES_DRAWN;
    if (isLong) yield;
    const fault = this.selection() || this.sourceText() !== text ? undefined : this.source.unseenFault();
    if (fault) {
      select(this.source.view, { first: fault, last: fault }, "select");
      this.askAboutCursor(STEP_REST_MS);
    }
    if (isLong) yield;
    this.output.reveal(this.selection());
  }

  showArrows({ pane }: Cursor, waits: [number, number][], uses: [number, number][], races: [number, number, string][]): void {
    const ofClass = (pairs: [number, number][], name: string): Arrow[] =>
      pairs.map(([from, to]) => ({ from, to, class: name }));
    const arrows = [...races.map(([from, to, tone]) => ({ from, to, class: tone })), ...ofClass(waits, "covers"), ...ofClass(uses, "uses")];
    for (const other of ["source", "output"] as const) {
      this[other].view.dispatch({ effects: setArrows.of(other === pane ? arrows : []) });
    }
    // By then the app has marked the finding at the cursor in its list.
    requestAnimationFrame(() => document.querySelector(".problems [aria-current]")?.scrollIntoView({ block: "nearest" }));
  }

  foldComments(folds: boolean): void {
    this.source.foldComments(folds);
  }

  /** Compiled output has folds of its own, and in IR no line is a directive. */
  hide(comments: boolean, directives: boolean): void {
    this.hiding = { comments, directives };
    const { isAssembly } = this;
    this.source.view.dispatch({ effects: setHiding.of({ comments, directives: directives && isAssembly }) });
    this.output.view.dispatch({ effects: setHiding.of(isAssembly ? this.hiding : { comments: false, directives: false }) });
  }

  watchInspector(inspector: HTMLElement): void {
    animateQueues(inspector);
    this.inspector = inspector;
    // Where the strip grows, it must not cover the line that it speaks of.
    new ResizeObserver(() => {
      inspector.style.minHeight = `min(${inspector.getBoundingClientRect().height}px, 30dvh)`;
      const view = this.cursorPane && this[this.cursorPane].view;
      if (view?.hasFocus) view.dispatch({ effects: EditorView.scrollIntoView(view.state.selection.main.head) });
      if (view === this.source.view && !this.isAssembly) this.output.reveal(this.selection());
    }).observe(inspector);
  }

  goToChange(backwards: boolean): void {
    const line = this.output.nextChange(backwards);
    if (line) this.goToLine("output", line);
  }

  showCard(subject: Subject, card?: Card): void {
    takeCard(subject, card);
  }

  showDirectives(allOpen: boolean): void {
    this.output.view.dispatch({ effects: setFolds.of({ allOpen, opened: [] }) });
  }

  fix(edits: TextEdit[]): void {
    this.source.fix(edits);
  }

  goToLine(pane: Pane, line: number): void {
    const { view } = this[pane];
    this.lead(view);
    view.focus();
    if (pane === "source") {
      select(this.source.view, { first: line, last: line }, "select");
    } else {
      const anchor = startOfLine(view.state.doc, line - 1);
      const effects = includes(linesInSight(view), line) ? [] : EditorView.scrollIntoView(anchor, { y: "center" });
      view.dispatch({ selection: { anchor }, effects, userEvent: "select" });
    }
  }

  private goToProblem(backwards: boolean): void {
    const line = this.source.nextProblem(backwards);
    if (line) this.goToLine("source", line);
  }

  private beside(leader: EditorView, line: number): number | undefined {
    const { sourceLines } = this.output.view.state.field(linksField);
    if (!this.isAssembly || !sourceLines?.length) return undefined;
    if (leader === this.output.view) return sourceLines[line - 1];
    return partitionPoint(sourceLines.length, (index) => (sourceLines[index] ?? 0) <= line);
  }

  private watchCursor({ view, state, transactions, selectionSet, focusChanged, docChanged }: ViewUpdate): void {
    const isFromOutput = transactions.some((transaction) => transaction.isUserEvent(FROM_OUTPUT));
    if (!view.hasFocus || !(selectionSet || focusChanged) || (isFromOutput && !focusChanged)) return;
    this.cursorPane = view === this.source.view ? "source" : "output";
    this.askAboutCursor(docChanged ? TYPING_REST_MS + state.doc.lines / LINES_PER_REST_MS : STEP_REST_MS);
  }

  private askAboutCursor(restMs: number): void {
    clearTimeout(this.cursorTimer);
    this.cursorTimer = window.setTimeout(() => {
      this.cursorTimer = 0;
      const pane = this.cursorPane ?? (this.selection() && "source");
      if (!pane) return;
      const { state } = this[pane].view;
      const line = state.doc.lineAt(state.selection.main.head).number;
      this.emit({ cursor: { pane, line, source: sourceLineOf(state, line), selected: this.selection() ?? undefined } });
    }, restMs);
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
    if (!docChanged && !isFromOutput && !this.isAssembly) this.output.reveal(selected);
  }

  private onOutputUpdate({ state, transactions }: ViewUpdate): void {
    if (!transactions.some((transaction) => transaction.isUserEvent("select"))) return;
    const { first, last } = selectedLines(state);
    const sources = state.field(linksField).sourceLines?.subarray(first - 1, last).filter(Boolean).sort() ?? [];
    const [lowest, highest] = [sources[0], sources.at(-1)];
    if (lowest && highest) select(this.source.view, { first: lowest, last: highest }, FROM_OUTPUT);
  }

  private followAtCursor(): boolean {
    const { state } = this.output.view;
    const { head } = state.selection.main;
    const note = notedLines(state, head, head)[0]?.notes[0];
    this.follow(note ?? { line: state.doc.lineAt(head).number, sourceLine: 0, producerLine: 0 });
    return true;
  }

  private follow(note: Pick<Note, "line" | "sourceLine" | "producerLine">, clickedLine?: number): void {
    const line = clickedLine ?? (note.sourceLine || sourceLineOf(this.output.view.state, note.line));
    if (line === 0) return;
    this.lead(this.source.view);
    select(this.source.view, { first: line, last: line }, FROM_OUTPUT);
    this.source.view.focus();
    this.output.view.dispatch({ effects: setLinks.of({ producer: note.producerLine }) });
  }

  private point(pointed: number): void {
    if (pointed !== this.source.view.state.field(linksField).pointed) this.link({ pointed });
  }

  private link(change: Partial<Links>): void {
    for (const { view } of [this.source, this.output]) view.dispatch({ effects: setLinks.of(change) });
  }
}
