// The bar between the panes, moved by dragging or by the arrow keys.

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
  bar.onkeydown = ({ key }) => {
    const by = { ArrowLeft: -STEP, ArrowRight: STEP }[key];
    if (by) moveTo(Number(bar.ariaValueNow) + by);
  };
}
