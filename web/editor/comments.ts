// Folds long runs of comments in the source. In one of LLVM's tests, CHECK lines outnumber the code twenty to one.

import { codeFolding, foldEffect } from "@codemirror/language";
import type { StateEffect, Text } from "@codemirror/state";

import { element } from "./dom";

const SHORTEST_FOLD = 8;

export const commentFolding = codeFolding({
  preparePlaceholder: ({ doc }, { from, to }) => doc.lineAt(to).number + 1 - doc.lineAt(from).number,
  placeholderDOM: (_, onclick, lines: number) =>
    Object.assign(element("button", "fold", `${lines} lines of comments`), { onclick }),
});

export function foldsOfComments(doc: Text): StateEffect<unknown>[] {
  const folds: StateEffect<unknown>[] = [];
  let [start, from, length] = [0, 0, 0];
  const endRun = (): void => {
    if (length >= SHORTEST_FOLD) folds.push(foldEffect.of({ from, to: start - 1 }));
    length = 0;
  };
  for (const line of doc.iterLines()) {
    if (!/^\s*(?:;|\/\/)/.test(line)) endRun();
    else if (length++ === 0) from = start;
    start += line.length + 1;
  }
  endRun();
  return folds;
}
