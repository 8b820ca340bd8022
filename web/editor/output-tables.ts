// What the output pane knows of its lines. A key in one kernel of a long module replaces only that kernel's part.

import type { Text } from "@codemirror/state";

import { RUN_LENGTH, runAt } from "./folds";
import type { NotesIn } from "./notes";
import { startOfLine } from "./pane";
import { type Note, type OutputView, type PackedNotes, type Revised, unpackNotes, words } from "./protocol";

export interface OutputTables {
  sourceLines: Uint32Array;
  /** As the folds take them. */
  runs: Uint32Array;
  notesIn: NotesIn;
  /** Of the last whole output. */
  whole: { reasons: PackedNotes; sourceLength: number };
  /** How many lines of code the revised kernel has gained since. */
  addedLines: number;
}

export function wholeTables({ sourceLines, folds, reasons }: OutputView, sourceLength: number): OutputTables {
  const notesIn: NotesIn = (first, last) => unpackNotes(reasons, first, last);
  return { sourceLines: words(sourceLines), runs: words(folds), notesIn, whole: { reasons, sourceLength }, addedLines: 0 };
}

/** `docs` are the output before and after. */
export function revisedTables(old: OutputTables, output: OutputView, revised: Revised, docs: [Text, Text], sourceLength: number): OutputTables {
  const [{ first, end, sourceStart }, own] = [revised, words(output.sourceLines)];
  const [{ whole }, newEnd] = [old, first + own.length];
  const addedLines = old.addedLines + newEnd - end;
  const moved = (offset: number): number => (offset < sourceStart ? offset : offset + sourceLength - whole.sourceLength);
  const ofWhole = (from: number, to: number, by: number): Note[] =>
    unpackNotes(whole.reasons, from - by, to - by).map((note) => ({
      ...lowered(note, by),
      actions: note.actions.map((action) => ({ ...action, edits: action.edits.map((edit) => ({ ...edit, from: moved(edit.from), to: moved(edit.to) })) })),
    }));
  const notesIn: NotesIn = (from, to) => [
    ...ofWhole(from, Math.min(to, first), 0),
    ...unpackNotes(output.reasons, from - first, to - first).map((note) => lowered(note, first)),
    ...ofWhole(Math.max(from, newEnd + 1), to, addedLines),
  ];
  const runs = revisedRuns(old.runs, words(output.folds), revised, newEnd, docs);
  return { sourceLines: spliced(old.sourceLines, first, end, own), runs, notesIn, whole, addedLines };
}

function lowered(note: Note, lines: number): Note {
  return { ...note, line: note.line + lines, producerLine: note.producerLine && note.producerLine + lines };
}

/** In place where the length stays: there may be millions. */
function spliced(all: Uint32Array, start: number, end: number, part: Uint32Array): Uint32Array {
  const result = part.length === end - start ? all : new Uint32Array(all.length + part.length - (end - start));
  if (result !== all) {
    result.set(all.subarray(0, start));
    result.set(all.subarray(end), start + part.length);
  }
  result.set(part, start);
  return result;
}

/** A kernel starts and ends with directives, whose runs go on into its neighbours. The last run ends the listing. */
function revisedRuns(old: Uint32Array, own: Uint32Array, { first, end }: Revised, newEnd: number, [oldDoc, doc]: [Text, Text]): Uint32Array {
  const [start, oldEnd] = [startOfLine(doc, first), startOfLine(oldDoc, end)];
  const [head, tail, added] = [RUN_LENGTH * runAt(old, start), RUN_LENGTH * runAt(old, oldEnd - 1), startOfLine(doc, newEnd) - oldEnd];
  const runs = spliced(old.slice(), head, tail + RUN_LENGTH, own);
  const newTail = head + own.length - RUN_LENGTH;
  for (let at = head; at < runs.length; at++) {
    if (at % RUN_LENGTH < 2) runs[at] = (runs[at] ?? 0) + (at < head + own.length ? start : added);
  }
  [runs[head], runs[newTail + 1]] = [old[head] ?? 0, (old[tail + 1] ?? 0) + added];
  runs[runs.length - 2] = doc.length - 1;
  for (const at of [head, newTail, runs.length - RUN_LENGTH]) {
    runs[at + 2] = doc.lineAt(runs[at + 1] ?? 0).number - doc.lineAt(runs[at] ?? 0).number + 1;
  }
  return runs;
}
