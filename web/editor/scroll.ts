// Pasted assembly and its output have the same lines, so the two panes scroll as one.

import type { EditorView } from "@codemirror/view";

/** The line of the other pane that belongs beside this line of `leader`, if the panes are tied at present. */
export type Beside = (leader: EditorView, line: number) => number | undefined;

/** Puts the middle of the follower beside that of the leader, or both at the top. */
function align(leader: EditorView, follower: EditorView, beside: Beside): void {
  const { scrollTop, clientHeight } = leader.scrollDOM;
  const block = leader.lineBlockAtHeight(scrollTop + Math.min(clientHeight / 2, scrollTop));
  const line = beside(leader, leader.state.doc.lineAt(block.from).number);
  if (!line || line > follower.state.doc.lines) return;
  const { top } = follower.lineBlockAt(follower.state.doc.line(line).from);
  follower.scrollDOM.scrollTop = scrollTop === 0 ? 0 : top - (block.top - scrollTop);
}

/** The pane that the user last touched leads. Returns a function that makes one lead. */
export function scrollTogether(panes: [EditorView, EditorView], beside: Beside): (leader: EditorView) => void {
  let [leader] = panes;
  for (const [pane, other] of [panes, panes.toReversed()] as (typeof panes)[]) {
    for (const name of ["wheel", "pointerdown", "keydown"]) {
      pane.dom.addEventListener(name, () => (leader = pane), { passive: true, capture: true });
    }
    pane.scrollDOM.addEventListener("scroll", () => {
      if (pane === leader) align(pane, other, beside);
    });
  }
  return (pane) => (leader = pane);
}
