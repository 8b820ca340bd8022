// The editor's side of web/src/protocol.rs: the generated types, and how to read the packed tables.

import type { Text } from "@codemirror/state";

import type * as wire from "./protocol.generated";
import type { Action, NoteStyle, NoteTable as PackedNotes } from "./protocol.generated";

export type * from "./protocol.generated";
export type { PackedNotes };

/** On the way to the worker, long-texts.ts makes its text a string, or UTF-8 if it is long. */
export interface LineChange extends Omit<wire.LineChange, "text"> {
  text: Text | wire.LineChange["text"];
}

/** Its text arrives as UTF-8. long-texts.ts builds a long one ahead. */
export interface OutputChange extends Omit<wire.LineChange, "text"> {
  text: Uint8Array | Text;
}

/** An enum's variants as the optional fields of one object, which can be taken apart with no test for each. */
export type Variants<Enum> = { [Variant in Exclude<Enum, string> as keyof Variant]?: Variant[keyof Variant] };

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
