// The bar between the panes, moved by dragging or by the arrow keys, Home, End and Enter.

const [LEAST, USUAL, MOST, STEP] = [15, 42, 85, 3];

export function makeSplitter(bar: HTMLElement): void {
  const panes = bar.parentElement;
  if (!panes) return;
  const moveTo = (percent: number): void => {
    const share = Math.min(Math.max(percent, LEAST), MOST);
    panes.style.setProperty("--source-share", `${share}%`);
    bar.ariaValueNow = share.toFixed();
  };
  moveTo(USUAL);
  bar.ondblclick = () => moveTo(USUAL);
  bar.onpointerdown = (event) => {
    event.preventDefault();
    bar.setPointerCapture(event.pointerId);
  };
  bar.onpointermove = ({ pointerId, clientX }) => {
    const { left, width } = panes.getBoundingClientRect();
    if (bar.hasPointerCapture(pointerId)) moveTo((100 * (clientX - left)) / width);
  };
  [bar.ariaValueMin, bar.ariaValueMax] = [`${LEAST}`, `${MOST}`];
  bar.onkeydown = (event) => {
    const now = Number(bar.ariaValueNow);
    const to = { ArrowLeft: now - STEP, ArrowRight: now + STEP, Home: LEAST, End: MOST, Enter: USUAL }[event.key];
    if (!to || event.altKey) return;
    event.preventDefault();
    moveTo(to);
  };
}
