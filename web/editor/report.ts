// The few lines of the output that a bug report shows.

import { EditorView } from "@codemirror/view";

import { includes, linksField } from "./links";
import { notedLines } from "./notes";
import type { Lines, OutputLine } from "./protocol";

/** The code of the selected lines; or else of the first line where LLVM is wrong; or else the first of all. */
export function reportedOutput(parent: HTMLElement, selected: Lines | undefined, most: number): OutputLine[] {
  const state = EditorView.findFromDOM(parent)?.state;
  if (!state) return [];
  const { doc } = state;
  const sources = Array.from(state.field(linksField).sourceLines ?? []);
  const erratum = notedLines(state, 0, doc.length).find(({ notes }) => notes.some(({ style }) => style.label === "erratum"));
  const wrong = erratum && sources[doc.lineAt(erratum.from).number - 1];
  const choices = [(source: number) => includes(selected ?? null, source), (source: number) => source === wrong, Boolean];
  const isWanted = choices.find((choice) => sources.some(choice)) ?? Boolean;
  const indices = sources.flatMap((source, index) => (isWanted(source) ? [index] : []));
  return indices.slice(0, most).map((index) => {
    const { from, to, text } = doc.line(index + 1);
    const notes = notedLines(state, from, to).flatMap((line) => line.notes);
    return { text, source: sources[index] ?? 0, notes: notes.map((note) => [note.style.label, note.text]) };
  });
}
