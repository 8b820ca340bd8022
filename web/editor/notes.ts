// Draws a pane's notes: reasons in the output, and errors and findings in the source.
// Only those of the viewport are ever unpacked.

import {
  type ChangeDesc,
  type EditorState,
  type Extension,
  Facet,
  type Range,
  RangeSet,
  StateEffect,
  StateField,
  type Text,
} from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  type EditorView,
  gutter,
  GutterMarker,
  hoverTooltip,
  ViewPlugin,
  type ViewUpdate,
  WidgetType,
} from "@codemirror/view";

import { element } from "./dom";
import type { Note, NoteStyle, TextEdit } from "./protocol";

/** Gives the notes of the lines `first` to `last`. */
export type NotesIn = (first: number, last: number) => Note[];

/** Notes on the text `doc`, which the user may have changed while the worker made them. */
export interface Notes {
  notesIn: NotesIn;
  doc: Text;
  changedSince: ChangeDesc;
}

export const setNotes = StateEffect.define<Notes>();

export const notesField = StateField.define<Notes | null>({
  create: () => null,
  update(notes, transaction) {
    for (const effect of transaction.effects) if (effect.is(setNotes)) return effect.value;
    if (!notes || !transaction.docChanged) return notes;
    return { ...notes, changedSince: notes.changedSince.composeDesc(transaction.changes.desc) };
  },
});

/** What a click on a note does. `line` is the source line that was clicked in its words, if any. */
export const followNote = Facet.define<(note: Note, line?: number) => void>();

/** What a click on one of a note's buttons does. */
export const applyEdits = Facet.define<(edits: TextEdit[]) => void>();

/** The notes of one line, with their marks' places in today's text. */
interface NotedLine {
  from: number;
  to: number;
  notes: (Note & { from: number; to: number })[];
}

export function notedLines(state: EditorState, from: number, to: number): NotedLine[] {
  const current = state.field(notesField);
  if (!current) return [];
  const { notesIn, doc, changedSince } = current;
  const back = changedSince.invertedDesc;
  const [first, last] = [doc.lineAt(back.mapPos(from, -1)).number, doc.lineAt(back.mapPos(to, 1)).number];
  const lines: NotedLine[] = [];
  for (const note of notesIn(first, last)) {
    const old = doc.line(note.line);
    if (changedSince.touchesRange(old.from, old.to) === "cover") continue;
    const at = (column: number): number => changedSince.mapPos(Math.min(old.from + column, old.to), 1);
    const line = state.doc.lineAt(at(0));
    if (lines.at(-1)?.from !== line.from) lines.push({ from: line.from, to: line.to, notes: [] });
    lines.at(-1)?.notes.push({ ...note, from: at(note.fromColumn), to: at(note.toColumn) });
  }
  return lines;
}

/** A line in a macro can have a note from each expansion. The others are one click away. */
const NOTES_SHOWN_AT_ONCE = 6;
/** More words than this go below their line, across the pane. */
const MOST_CHARS_BESIDE = 190;

function noteList(notes: Note[], view: EditorView): HTMLElement {
  const [follow] = view.state.facet(followNote);
  const [apply] = view.state.facet(applyEdits);
  const row = (note: Note): HTMLElement[] => {
    const words = note.text.split(/(`[^`]+`|\bline \d+)/).map((piece, index) => {
      if (index % 2 === 0) return piece;
      return piece.startsWith("`") ? element("code", "", piece.slice(1, -1)) : element("span", "line-link", piece);
    });
    const children = [element("span", "tag", note.style.label), " ", element("span", "words", ...words)];
    const made = element(follow ? "button" : "span", `note ${note.style.class}`, ...children);
    made.onclick = ({ target }) => {
      const isOnLine = target instanceof HTMLElement && target.className === "line-link";
      follow?.(note, isOnLine ? Number(target.textContent.slice("line ".length)) : undefined);
    };
    const actions = note.actions.map(({ label, edits }) =>
      Object.assign(element("button", "outlined", label), { onclick: () => apply?.(edits) }),
    );
    return actions.length > 0 ? [made, element("span", "actions", ...actions)] : [made];
  };
  const length = notes.reduce((sum, note) => sum + note.text.length, 0);
  const classes = length > MOST_CHARS_BESIDE ? "notes long" : "notes";
  const list = element("span", classes, ...notes.slice(0, NOTES_SHOWN_AT_ONCE).flatMap(row));
  const others = notes.slice(NOTES_SHOWN_AT_ONCE);
  if (others.length > 0) {
    const more = element("button", "note line-link", `and ${others.length} more`);
    more.onclick = () => {
      more.replaceWith(...others.flatMap(row));
      view.requestMeasure();
    };
    list.append(more);
  }
  return list;
}

class NotesWidget extends WidgetType {
  private readonly key: string;

  constructor(private readonly notes: Note[]) {
    super();
    this.key = JSON.stringify(notes.map((n) => [n.style.label, n.text, n.line, n.sourceLine, n.producerLine, n.actions]));
  }

  override eq(other: NotesWidget): boolean {
    return this.key === other.key;
  }

  /** So that the editor expects the line to be of another height than the rest. */
  override get estimatedHeight(): number {
    return 20;
  }

  toDOM(view: EditorView): HTMLElement {
    return noteList(this.notes, view);
  }
}

class Sign extends GutterMarker {
  constructor(private readonly style: NoteStyle) {
    super();
    this.elementClass = `sign ${style.class}`;
  }

  override eq(other: Sign): boolean {
    return this.style.label === other.style.label && this.style.sign === other.style.sign;
  }

  override toDOM(): Node {
    return document.createTextNode(this.style.sign);
  }
}

const NOTED = Decoration.line({ class: "noted" });

class DrawnNotes {
  decorations: DecorationSet = Decoration.none;
  signs = RangeSet.of<GutterMarker>([]);

  constructor(view: EditorView) {
    this.draw(view);
  }

  update({ view, state, startState, viewportChanged }: ViewUpdate): void {
    if (viewportChanged || state.field(notesField) !== startState.field(notesField)) this.draw(view);
  }

  private draw(view: EditorView): void {
    const decorations: Range<Decoration>[] = [];
    const signs: Range<GutterMarker>[] = [];
    for (const { from, to, notes } of notedLines(view.state, view.viewport.from, view.viewport.to)) {
      const chief = notes.find((note) => note.style.tintsLine) ?? notes[0];
      if (!chief) continue;
      signs.push(new Sign(chief.style).range(from));
      if (chief.style.tintsLine) decorations.push(Decoration.line({ class: `tinted ${chief.style.class}` }).range(from));
      const marked = new Map(notes.filter((note) => note.from < note.to).reverse().map((note) => [note.from, note]));
      for (const note of marked.values()) {
        decorations.push(Decoration.mark({ class: `marked ${note.style.class}` }).range(note.from, note.to));
      }
      const inline = notes.filter((note) => note.style.isInline);
      if (inline.length === 0) continue;
      decorations.push(NOTED.range(from), Decoration.widget({ widget: new NotesWidget(inline), side: 1 }).range(to));
    }
    this.decorations = Decoration.set(decorations, true);
    this.signs = RangeSet.of(signs, true);
  }
}

const drawnNotes = ViewPlugin.fromClass(DrawnNotes, { decorations: (drawn) => drawn.decorations });

const notesOnHover = hoverTooltip((view, position) => {
  const all = notedLines(view.state, position, position).flatMap((line) => line.notes);
  const hovered = all.filter((note) => !note.style.isInline && note.from <= position && position <= note.to);
  const [first] = hovered;
  return first ? { pos: first.from, end: first.to, create: () => ({ dom: noteList(hovered, view) }) } : null;
});

export const notes: Extension = [
  notesField,
  drawnNotes,
  notesOnHover,
  gutter({ class: "signs", markers: (view) => view.plugin(drawnNotes)?.signs ?? RangeSet.empty }),
];
