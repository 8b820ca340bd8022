// The editor's side of web/src/protocol.rs, which says what each field means.

import type { Text } from "@codemirror/state";

export type Language = "ir" | "assembly";

/** On the way to the worker, long-texts.ts makes its text a string, or UTF-8 if it is long. */
export interface LineChange {
  first: number;
  end: number;
  text: Text | string | Uint8Array;
}

/** Its text arrives as UTF-8. long-texts.ts builds a long one ahead. */
export interface OutputChange extends Omit<LineChange, "text"> {
  text: Uint8Array | Text;
}

export interface TextEdit {
  from: number;
  to: number;
  insert: string;
}

/** Lines of the source, from 1, with both ends counted. */
export interface Lines {
  first: number;
  last: number;
}

export interface PanesView {
  language: Language;
  problems: PackedNotes;
  output?: OutputView;
}

export interface OutputView {
  language: Language;
  changes: OutputChange[];
  sourceLines: Uint8Array;
  reasons: PackedNotes;
  folds: Uint8Array;
}

export interface Subject {
  line: string;
  word: string;
}

export type Pane = "source" | "output";

export interface Cursor {
  pane: Pane;
  line: number;
  source: number;
}

export interface Card {
  title: string;
  summary: string;
  rows: { label: string; text: string }[];
  route?: string | null;
}

/** What the editor tells the app. `replaced` holds the text that was there before. */
export type EditorEvent = "edited" | { replaced: Text } | { describe: Subject } | { cursor: Cursor };

export interface PackedNotes {
  styles: NoteStyle[];
  rows: Uint8Array;
  text: Uint8Array;
  actions: Action[];
}

export interface Action {
  row: number;
  label: string;
  edits: TextEdit[];
}

export interface NoteStyle {
  label: string;
  class: string;
  sign: string;
  tintsLine: boolean;
  isInline: boolean;
}

export interface Note {
  line: number;
  style: NoteStyle;
  fromColumn: number;
  toColumn: number;
  sourceLine: number;
  producerLine: number;
  text: string;
  actions: Action[];
}

export function words(bytes: Uint8Array): Uint32Array {
  return new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
}

/** The first index below `count` that is not before, where all that are come first. */
export function partitionPoint(count: number, isBefore: (index: number) => boolean): number {
  let low = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

const ROW_LENGTH = 7;
const decoder = new TextDecoder();

/** The line of each note, in order. */
export function linesOfNotes({ rows }: PackedNotes): Uint32Array {
  return words(rows).filter((_, index) => index % ROW_LENGTH === 0);
}

/** The first line with a note whose label matches. */
export function firstLineLabelled({ rows, styles }: PackedNotes, label: RegExp): number | undefined {
  const [fields, matches] = [words(rows), styles.map((style) => label.test(style.label))];
  for (let at = 0; at < fields.length; at += ROW_LENGTH) if (matches[fields[at + 1] ?? 0]) return fields[at];
  return undefined;
}

/** Unpacks the notes of the lines `first` to `last`, and no others. */
export function unpackNotes(packed: PackedNotes, first: number, last: number): Note[] {
  const rows = words(packed.rows);
  const count = rows.length / ROW_LENGTH;
  const field = (row: number, index: number): number => rows[row * ROW_LENGTH + index] ?? 0;
  const low = partitionPoint(count, (row) => field(row, 0) < first);
  const notes: Note[] = [];
  for (let row = low; row < count && field(row, 0) <= last; row++) {
    const style = packed.styles[field(row, 1)];
    if (!style) continue;
    notes.push({
      line: field(row, 0),
      style,
      fromColumn: field(row, 2),
      toColumn: field(row, 3),
      sourceLine: field(row, 4),
      producerLine: field(row, 5),
      text: decoder.decode(packed.text.subarray(field(row - 1, 6), field(row, 6))),
      actions: packed.actions.filter((action) => action.row === row),
    });
  }
  return notes;
}
