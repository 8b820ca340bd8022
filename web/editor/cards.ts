// Cards for what is under the pointer or the cursor. The engine says whether a word means anything.

import type { EditorState, Extension } from "@codemirror/state";
import { activateHover, EditorView, hoverTooltip, keymap, type Tooltip } from "@codemirror/view";

import { element } from "./dom";
import type { Card, Subject } from "./protocol";

/** No instruction is longer, and a line of data can be as long as the file. */
const LONGEST_LINE = 400;

function lineAt(state: EditorState, position: number): string {
  return state.doc.lineAt(position).text.slice(0, LONGEST_LINE);
}

/** A card on hover, or on Ctrl+I. */
export function cards(describe: (subject: Subject) => Promise<Card | undefined>): Extension {
  // A click asks for the line's queues and arrows, which a card would cover.
  let isAfterClick = false;
  const clicks = EditorView.domEventObservers({
    mousedown: () => void (isAfterClick = true),
    mousemove: () => void (isAfterClick = false),
    keydown: () => void (isAfterClick = false),
  });
  const tooltip = hoverTooltip(
    async ({ state }, position, side): Promise<Tooltip | null> => {
      const word = state.wordAt(position);
      // The reasons at a line's end count as being at its last position.
      if (!word || isAfterClick || (side > 0 && position === word.to)) return null;
      const card = await describe({ line: lineAt(state, position), word: state.sliceDoc(word.from, word.to) });
      return card ? { pos: word.from, end: word.to, create: () => ({ dom: draw(card) }) } : null;
    },
    { hideOnChange: true, hoverTime: 500, hideOn: (next) => next.isUserEvent("select.pointer") },
  );
  const showAtCursor = (view: EditorView): boolean => {
    const word = view.state.wordAt(view.state.selection.main.head);
    if (word) activateHover(view, word.from, 1, { until: (next) => next.selection !== undefined });
    return true;
  };
  return [tooltip, clicks, keymap.of([{ key: "Mod-i", run: showAtCursor }])];
}

function draw({ title, rows, route }: Card): HTMLElement {
  const cells = rows.flatMap(({ label, text }) => [element("dt", "", label), element("dd", "", text)]);
  const card = element("div", "card", element("code", "", title), element("dl", "", ...cells));
  if (route) {
    const link = element("a", "", "Open in the reference");
    card.append(Object.assign(link, { href: `reference.html${route}`, target: "reference" }));
  }
  card.role = "tooltip";
  return card;
}
