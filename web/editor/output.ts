// The pane with the engine's listing. It keeps the reader's place when the listing changes.

import { ChangeSet, Compartment, EditorState, type Extension, type StateEffect, type Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

import { folds, setFolds } from "./folds";
import { languages } from "./languages";
import { includes, linksField, setLinks, sourceLineOf } from "./links";
import { textOf } from "./long-texts";
import { notedLines, setNotes } from "./notes";
import { type OutputTables, revisedTables, wholeTables } from "./output-tables";
import { linesInSight, paneBasics, startOfLine } from "./pane";
import type { Lines, OutputView } from "./protocol";

export class OutputPane {
  readonly view: EditorView;
  private readonly language = new Compartment();
  private tables?: OutputTables;

  constructor(parent: HTMLElement, extensions: Extension) {
    this.view = new EditorView({
      parent,
      extensions: [
        extensions,
        paneBasics("Output"),
        this.language.of(languages.assembly),
        folds,
        // It has a cursor, for the keyboard's sake, but calls up no keyboard on a phone.
        EditorState.readOnly.of(true),
        EditorView.contentAttributes.of({ inputmode: "none" }),
        EditorState.lineSeparator.of("\n"),
      ],
    });
  }

  /** Where the source is a new one, the reader has no place to keep. The code of the lines `kept` stays in sight. */
  show(output: OutputView, sourceLength: number, isNewSource: boolean, kept: Lines | null): void {
    const { state } = this.view;
    const inOffsets = output.changes.map(({ first, end, text }) => ({
      from: startOfLine(state.doc, first),
      to: startOfLine(state.doc, end),
      insert: textOf(text),
    }));
    const changes = state.changes(inOffsets);
    const doc = changes.apply(state.doc);
    this.tables =
      output.revised && this.tables
        ? revisedTables(this.tables, output, output.revised, [state.doc, doc], sourceLength)
        : wholeTables(output, sourceLength);
    const { sourceLines, runs, notesIn } = this.tables;
    const effects: StateEffect<unknown>[] = [
      setNotes.of({ notesIn, doc, changedSince: ChangeSet.empty(doc.length).desc }),
      setLinks.of({ sourceLines, producer: 0 }),
      setFolds.of(isNewSource ? { runs, opened: [], centre: 0 } : { runs }),
    ];
    const language = languages[output.language];
    if (this.language.get(state) !== language) effects.push(this.language.reconfigure(language));
    const scroll = isNewSource ? EditorView.scrollIntoView(0) : this.keptPlace(output, doc, sourceLines);
    this.view.dispatch({ changes, effects: scroll ? [...effects, scroll] : effects });
    // By then the lines have been measured, and the place kept.
    if (kept) requestAnimationFrame(() => this.reveal(kept));
  }

  /**
   * CodeMirror keeps the top line in place unless a change swallows it, as another target's listing does.
   * Then the code of the same source line is put where it was.
   */
  private keptPlace({ changes }: OutputView, doc: Text, sourceLines: Uint32Array): StateEffect<unknown> | null {
    if (changes.every(({ first, end }) => end - first < 2)) return null;
    const { state, scrollDOM } = this.view;
    const { first: top, last: bottom } = linesInSight(this.view);
    if (scrollDOM.scrollTop === 0 || !changes.some(({ first, end }) => first + 1 < top && top <= end)) return null;
    let [oldLine, newLine] = [top, Math.min(top, doc.lines)];
    const oldSourceLines = state.field(linksField).sourceLines;
    for (let line = top; line <= bottom; line++) {
      const source = sourceLineOf(state, line);
      const index = source !== 0 && oldSourceLines?.indexOf(source) === line - 1 ? sourceLines.indexOf(source) : -1;
      if (index < 0) continue;
      [oldLine, newLine] = [line, index + 1];
      break;
    }
    const yMargin = this.view.lineBlockAt(state.doc.line(oldLine).from).top - scrollDOM.scrollTop;
    return EditorView.scrollIntoView(doc.line(newLine).from, { y: "start", yMargin: Math.max(yMargin, 0) });
  }

  /** The listing no longer matches the source, so no line of it leads there. */
  unlink(): void {
    this.view.dispatch({ effects: setLinks.of({ sourceLines: new Uint32Array() }) });
  }

  /** The first line of the next run of marked lines, or of the one before. It goes round at the ends. */
  nextChange(backwards: boolean): number | undefined {
    const { state } = this.view;
    const marked = notedLines(state, 0, state.doc.length).filter(({ notes }) => notes.some(({ style }) => style.tintsLine));
    const starts = marked.filter(({ from }, index) => marked[index - 1]?.to !== from - 1).map(({ from }) => from);
    const cursor = state.doc.lineAt(state.selection.main.head).from;
    const start = backwards ? (starts.findLast((from) => from < cursor) ?? starts.at(-1)) : (starts.find((from) => from > cursor) ?? starts[0]);
    return start === undefined ? undefined : state.doc.lineAt(start).number;
  }

  /** Whether some of the code of these source lines is on the screen. */
  isInSight(selected: Lines | null): boolean {
    const { first, last } = linesInSight(this.view);
    const sources = this.view.state.field(linksField).sourceLines?.subarray(first - 1, last);
    return sources?.some((source) => includes(selected, source)) ?? false;
  }

  /** Scrolls to the code of these source lines, unless some of it is in sight. */
  reveal(selected: Lines | null): void {
    const { sourceLines } = this.view.state.field(linksField);
    const isSelected = (source: number): boolean => includes(selected, source);
    if (!sourceLines || this.isInSight(selected)) return;
    const index = sourceLines.findIndex(isSelected);
    if (index < 0) return;
    this.view.dispatch({ effects: EditorView.scrollIntoView(startOfLine(this.view.state.doc, index), { y: "center" }) });
  }
}
