// Leaves out the lines that hold only a comment or a directive. The text stays whole: only the view changes.

import { type EditorSelection, type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

export interface Hiding {
  comments: boolean;
  directives: boolean;
}

export const setHiding = StateEffect.define<Hiding>();

const HIDDEN = Decoration.replace({ block: true });

/** Without these the instructions around them cannot be understood. */
const SHAPES_CODE = /^\.(?:macro|endm|exitm|rept|irpc?|endr|if\w*|else\w*|endif|include|inst)\b/i;
const LABEL = /^[\w.$]+:/;
const OF_DEBUG_INFO = /^\.L(?:tmp|func_begin|func_end)\d+:\s*(?:;.*)?$/;

function runs(doc: Text, { comments, directives }: Hiding): DecorationSet {
  const hidden: Range<Decoration>[] = [];
  let [start, from, inComment, inMetadata] = [0, -1, false, false];
  for (const whole of comments || directives ? doc.iterLines() : []) {
    const line: string = ((inComment ? "/*" : "") + whole).replace(/(?:;|\/\/).*|\/\*.*?\*\//g, "").trim();
    inComment = line.includes("/*");
    const code = line.replace(/\/\*.*/, "");
    inMetadata ||= /^\.amdgpu_(?:pal_)?metadata\b/.test(code);
    const isDirective =
      inMetadata || OF_DEBUG_INFO.test(code) || (code.startsWith(".") && !LABEL.test(code) && !SHAPES_CODE.test(code));
    inMetadata &&= !code.startsWith(".end_amdgpu");
    // An empty line goes with the hidden lines before it.
    const isHidden = whole.trim() === "" ? from >= 0 : code === "" ? comments : directives && isDirective;
    if (isHidden && from < 0) from = start;
    if (!isHidden && from >= 0) {
      hidden.push(HIDDEN.range(from, start - 1));
      from = -1;
    }
    start += whole.length + 1;
  }
  // Some line must be left to hold the cursor.
  if (from > 0) hidden.push(HIDDEN.range(from, doc.length));
  return Decoration.set(hidden);
}

function withCursorShown(rows: DecorationSet, { main }: EditorSelection): DecorationSet {
  const filter = (from: number, to: number): boolean => main.from < from || to < main.to;
  return rows.update({ filter, filterFrom: main.from, filterTo: main.to });
}

export const hidden = StateField.define<{ hiding: Hiding; rows: DecorationSet }>({
  create: () => ({ hiding: { comments: false, directives: false }, rows: Decoration.none }),
  update(value, transaction) {
    const hiding = transaction.effects.findLast((effect) => effect.is(setHiding))?.value ?? value.hiding;
    if (hiding === value.hiding && !hiding.comments && !hiding.directives) return value;
    const { changes, docChanged, newDoc } = transaction;
    // What is being typed stays in sight, and no edit is made unseen.
    const isByHand = ["input", "delete", "move", "undo", "redo"].some((name) => transaction.isUserEvent(name));
    let isNew = hiding !== value.hiding || (docChanged && !isByHand);
    changes.iterChangedRanges((from, to) => (isNew ||= from === 0 && to === changes.length));
    if (isNew) return { hiding, rows: runs(newDoc, hiding) };
    let { rows } = value;
    if (docChanged) rows = rows.update({ filter: (from, to) => !changes.touchesRange(from, to) }).map(changes);
    if (transaction.selection || docChanged) rows = withCursorShown(rows, transaction.newSelection);
    return { hiding, rows };
  },
  provide: (field) => EditorView.decorations.from(field, (value) => value.rows),
});
