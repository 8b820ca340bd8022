// Cards for what is under the pointer or the cursor. The engine says whether a word means anything.

import type { EditorState, Extension } from "@codemirror/state";
import { activateHover, closeHoverTooltips, EditorView, hoverTooltip, keymap, type Tooltip } from "@codemirror/view";

import { element } from "./dom";
import type { Card, Subject } from "./protocol";

/** No instruction is longer, and a line of data can be as long as the file. */
const LONGEST_LINE = 400;

function lineAt(state: EditorState, position: number): string {
  return state.doc.lineAt(position).text.slice(0, LONGEST_LINE);
}

const HOVER_MS = 500;

let ask: ((subject: Subject) => void) | undefined;
let awaited: { subject: Subject; resolve: (card?: Card) => void } | undefined;

/** Only the last question is answered. */
function describe(subject: Subject): Promise<Card | undefined> {
  return new Promise((resolve) => {
    awaited?.resolve();
    awaited = { subject, resolve };
    ask?.(subject);
  });
}

export function takeCard({ line, word }: Subject, card?: Card): void {
  if (awaited?.subject.line === line && awaited.subject.word === word) awaited.resolve(card);
}

/** `asker` passes a question to the engine, whose answer comes to `takeCard`. */
export function startCards(asker: (subject: Subject) => void): void {
  ask = asker;
  const closeInTable = cardsInTables();
  const onKey = ({ key }: KeyboardEvent): void => {
    if (key !== "Escape") return;
    closeInTable();
    for (const editor of document.querySelectorAll<HTMLElement>(".cm-editor:has(.cm-tooltip-hover)")) {
      EditorView.findFromDOM(editor)?.dispatch({ effects: closeHoverTooltips });
    }
  };
  // The pointer opens a card wherever the focus is.
  document.addEventListener("keydown", onKey, { capture: true });
}

/** The line and the word of a table's code at a point of the window. A wait may have several lines. */
function wordAt(code: Element, x: number, y: number): { line: string; word: string; box: DOMRect } | undefined {
  const [node, text, range] = [code.firstChild, code.textContent, new Range()];
  for (const { 0: word, index } of node ? text.matchAll(/\w+/g) : []) {
    range.setStart(node ?? code, index);
    range.setEnd(node ?? code, index + word.length);
    const box = range.getBoundingClientRect();
    if (x < box.left || x > box.right || y < box.top || y > box.bottom) continue;
    return { line: text.slice(text.lastIndexOf("\n", index) + 1).split("\n", 1).join(), word, box };
  }
  return undefined;
}

/** Code that names its processor in `data-mcpu` has cards as a pane's does, and on a tap. Gives the way to close one. */
function cardsInTables(): () => void {
  let [timer, turn] = [0, 0];
  let shown: HTMLElement | undefined;
  const close = (): void => {
    clearTimeout(timer);
    turn++;
    shown?.remove();
    shown = undefined;
  };
  const open = async (code: HTMLElement, x: number, y: number): Promise<void> => {
    close();
    const [own, found] = [turn, wordAt(code, x, y)];
    const card = found && (await describe({ line: found.line, word: found.word, mcpu: code.dataset.mcpu }));
    if (!card || own !== turn || !code.isConnected) return;
    shown = (code.closest("main") ?? document.body).appendChild(element("div", "floating", draw(card)));
    const [{ left, top, bottom }, { offsetWidth, offsetHeight }] = [found.box, shown];
    shown.style.left = `${Math.max(Math.min(left, innerWidth - offsetWidth - 4), 4)}px`;
    shown.style.top = `${bottom + offsetHeight < innerHeight ? bottom : Math.max(top - offsetHeight, 0)}px`;
  };
  const isInCard = (target: EventTarget | null): boolean => target instanceof Node && shown?.contains(target) === true;
  const follow = (delay: number) => ({ target, clientX, clientY }: MouseEvent): void => {
    clearTimeout(timer);
    if (isInCard(target)) return;
    const code = target instanceof Element ? target.closest<HTMLElement>("code[data-mcpu]") : null;
    if (code) timer = window.setTimeout(() => void open(code, clientX, clientY), delay);
    else close();
  };
  document.addEventListener("mousemove", follow(HOVER_MS));
  document.addEventListener("click", follow(0));
  const onScroll = ({ target }: Event): void => {
    if (shown && !isInCard(target)) close();
  };
  document.addEventListener("scroll", onScroll, { capture: true });
  addEventListener("resize", close);
  return close;
}

/** A card on hover, or on Ctrl+I. */
export function cards(): Extension {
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
    { hideOnChange: true, hoverTime: HOVER_MS, hideOn: (next) => next.isUserEvent("select.pointer") },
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
