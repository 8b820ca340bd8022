// Folds long runs of comments in the source. In one of LLVM's tests, CHECK lines outnumber the code twenty to one.

import { codeFolding } from "@codemirror/language";
import type { Text } from "@codemirror/state";

import { element } from "./dom";
import { SLICE } from "./long-texts";

const SHORTEST_FOLD = 8;

export const commentFolding = codeFolding({
  preparePlaceholder: ({ doc }, { from, to }) => doc.lineAt(to).number + 1 - doc.lineAt(from).number,
  placeholderDOM: (_, onclick, lines: number) =>
    Object.assign(element("button", "fold", `${lines} lines of comments`), { onclick }),
});

/** Gives the folds a slice of the text at a time. */
export function* foldsOfComments(doc: Text): Generator<{ from: number; to: number }[]> {
  let folds: { from: number; to: number }[] = [];
  let [start, from, length, sliceEnd] = [0, 0, 0, SLICE];
  const endRun = (): void => {
    if (length >= SHORTEST_FOLD) folds.push({ from, to: start - 1 });
    length = 0;
  };
  for (const line of doc.iterLines()) {
    if (!/^\s*(?:;|\/\/)/.test(line)) endRun();
    else if (length++ === 0) from = start;
    start += line.length + 1;
    if (start < sliceEnd) continue;
    yield folds;
    [folds, sliceEnd] = [[], start + SLICE];
  }
  endRun();
  yield folds;
}
