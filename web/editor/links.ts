// Highlights the lines of a pane that come from the source lines which are selected or pointed at.

import { type EditorState, type Extension, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";

import type { Lines } from "./protocol";

export interface Links {
  /** Each line's source line, or 0. Absent in the source pane, where each line is its own. */
  sourceLines?: Uint32Array;
  selected: Lines | null;
  /** The source line of the line under the pointer, in either pane, or 0. */
  pointed: number;
  /** The output's line of the instruction that the followed reason waits for, or 0. */
  producer: number;
}

export const setLinks = StateEffect.define<Partial<Links>>();

export const linksField = StateField.define<Links>({
  create: () => ({ selected: null, pointed: 0, producer: 0 }),
  update: (links, { effects }) =>
    effects.reduce((merged, effect) => (effect.is(setLinks) ? { ...merged, ...effect.value } : merged), links),
});

export function sourceLineOf(state: EditorState, line: number): number {
  const { sourceLines } = state.field(linksField);
  return sourceLines ? (sourceLines[line - 1] ?? 0) : line;
}

export function includes(lines: Lines | null, line: number): boolean {
  return lines !== null && lines.first <= line && line <= lines.last;
}

const SELECTED = Decoration.line({ class: "linked" });
const POINTED = Decoration.line({ class: "pointed" });

function highlights({ state, visibleRanges }: EditorView): DecorationSet {
  const { selected, pointed, producer } = state.field(linksField);
  const lines: Range<Decoration>[] = [];
  for (const { from, to } of visibleRanges) {
    for (let line = state.doc.lineAt(from).number, last = state.doc.lineAt(to).number; line <= last; line++) {
      const source = sourceLineOf(state, line);
      if (includes(selected, source) || line === producer) lines.push(SELECTED.range(state.doc.line(line).from));
      else if (source !== 0 && source === pointed) lines.push(POINTED.range(state.doc.line(line).from));
    }
  }
  return Decoration.set(lines, true);
}

export const drawnLinks = ViewPlugin.define(
  (view) => ({
    decorations: highlights(view),
    update(update: ViewUpdate) {
      const linksChanged = update.state.field(linksField) !== update.startState.field(linksField);
      if (linksChanged || update.viewportChanged || update.docChanged) this.decorations = highlights(update.view);
    },
  }),
  { decorations: (drawn) => drawn.decorations },
);

/** `onPoint` is given the source line of the line under the pointer. */
export function links(onPoint: (sourceLine: number) => void): Extension {
  const pointer = EditorView.domEventObservers({
    mousemove({ clientY, buttons }, view) {
      if (buttons !== 0) return;
      const height = clientY - view.documentTop;
      const block = view.lineBlockAtHeight(height);
      onPoint(height > block.bottom ? 0 : sourceLineOf(view.state, view.state.doc.lineAt(block.from).number));
    },
    mouseleave: () => onPoint(0),
  });
  return [linksField, drawnLinks, pointer];
}
