// Arrows in the margin, from a memory operation to its wait and on to its first use.

import { type EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import { type EditorView, layer, RectangleMarker } from "@codemirror/view";

import { folds } from "./folds";
import { includes, linksField, sourceLineOf } from "./links";
import { notedLines, notesField } from "./notes";

export interface Arrow {
  from: number;
  to: number;
  class: string;
}

/** Those of the line under the cursor. While there are any, those of the notes give way. */
export const setArrows = StateEffect.define<Arrow[]>();

const cursorArrows = StateField.define<Arrow[]>({
  create: () => [],
  update: (arrows, { effects, docChanged }) =>
    effects.reduce((last, effect) => (effect.is(setArrows) ? effect.value : last), docChanged ? [] : arrows),
});

/** In pixels. `--margin` in the style sheet leaves the room. */
const [MARGIN, LANE_WIDTH, LANES] = [22, 4, 4];

const MOST_LINES_WITH_ALL_ARROWS = 1000;

/** A long compiled listing, which alone has folds, shows only the selection's arrows. A finding always has its own. */
function isCrowded(state: EditorState): boolean {
  return state.doc.lines > MOST_LINES_WITH_ALL_ARROWS && (state.field(folds, false)?.folds.runs.length ?? 0) > 0;
}

function isSelected(state: EditorState, { from, to }: Arrow): boolean {
  return [from, to].some((line) => includes(state.field(linksField).selected, sourceLineOf(state, line)));
}

function arrowsOfNotes({ state, viewport }: EditorView): Arrow[] {
  return notedLines(state, viewport.from, viewport.to).flatMap(({ from, notes }) => {
    const to = state.doc.lineAt(from).number;
    // Lines may have come or gone above it since the note was made.
    const arrow = ({ line, producerLine, style }: (typeof notes)[number]): Arrow => ({
      from: producerLine + to - line,
      to,
      class: style.class,
    });
    const all = notes.filter((note) => note.producerLine !== 0).map(arrow);
    return isCrowded(state) ? all.filter((one) => isSelected(state, one)) : all;
  });
}

/** The shortest take the inner lanes. Those with an end in common share one, and any that finds none is left out. */
function inLanes(arrows: Arrow[]): [Arrow, number][] {
  const span = ({ from, to }: Arrow): [number, number] => [Math.min(from, to), Math.max(from, to)];
  const crosses = (a: Arrow, b: Arrow): boolean =>
    span(a)[0] < span(b)[1] && span(b)[0] < span(a)[1] && (a.class !== b.class || (a.to !== b.to && a.from !== b.from));
  const lanes = Array.from({ length: LANES }, (): Arrow[] => []);
  for (const arrow of arrows.toSorted((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))) {
    lanes.find((lane) => lane.every((other) => !crosses(arrow, other)))?.push(arrow);
  }
  return lanes.flatMap((lane, index) => lane.map((arrow): [Arrow, number] => [arrow, index]));
}

function markers(view: EditorView): RectangleMarker[] {
  const { doc, selection } = view.state;
  const [own, cursor] = [view.state.field(cursorArrows), doc.lineAt(selection.main.head).number];
  const ofNotes = arrowsOfNotes(view).filter(({ from, to }) => own.length === 0 || from === cursor || to === cursor);
  const isNew = (arrow: Arrow): boolean => !own.some(({ from, to }) => from === arrow.from && to === arrow.to);
  const isDrawable = ({ from, to }: Arrow): boolean => from !== to && from >= 1 && Math.max(from, to) <= doc.lines;
  const middleOf = (line: number): number =>
    view.lineBlockAt(doc.line(line).from).top + view.documentPadding.top + view.defaultLineHeight / 2;
  return inLanes([...own, ...ofNotes.filter(isNew)].filter(isDrawable)).map(([arrow, lane]) => {
    // An arrow that leaves a line starts just below one that arrives there.
    const [from, to] = [middleOf(arrow.from) + 2, middleOf(arrow.to) - 1];
    const width = 8 + lane * LANE_WIDTH;
    const classes = `arrow ${arrow.class} ${from < to ? "down" : "up"}`;
    const left = view.contentDOM.offsetLeft + MARGIN - 2 - width;
    return new RectangleMarker(classes, left, Math.min(from, to), width, Math.abs(to - from));
  });
}

export const arrows: Extension = [
  cursorArrows,
  layer({
    above: true,
    class: "arrows",
    markers,
    update: ({ state, startState, viewportChanged, heightChanged }) =>
      viewportChanged ||
      heightChanged ||
      state.field(cursorArrows) !== startState.field(cursorArrows) ||
      state.field(notesField) !== startState.field(notesField) ||
      (isCrowded(state) && state.field(linksField).selected !== startState.field(linksField).selected),
  }),
];
