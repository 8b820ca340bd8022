// Draws LDS as a map of words, 32 to a row, in the colours of the waves that touch them. It fills the room that it is given.
//
// It knows nothing of races or of the page: `marked` bytes are red, whatever the caller means by them.

import { element, svg } from "./dom";
import { type LdsMap, partitionPoint } from "./protocol";

const [WORD, COLUMNS] = [4, 32];
const ROW = WORD * COLUMNS;
/** In pixels. A gutter holds the addresses of a block of rows. */
const [GUTTER, OVERVIEW, LARGEST_CELL, SMALLEST_NUMBERED, SMALLEST_RULED] = [42, 18, 22, 12, 5];
const SHADES = 8;

/** What `owners` has for a word, beside the index of a wave. */
const [SEVERAL, MARKED] = [-1, -2];

/** A wave's index in the map, and its lane. */
type Lane = [wave: number, lane: number];

interface Layout {
  /** The rows of LDS that are drawn, in order. They are cut into blocks that stand side by side. */
  rows: number[];
  rowsInBlock: number;
  cell: number;
}

/** Neighbouring waves are far apart on the colour wheel, and none is red. */
export function inWaveColour<Painted extends HTMLElement | SVGElement>(painted: Painted, wave: number): Painted {
  painted.classList.add("wave");
  painted.style.setProperty("--hue", `${60 + ((190 + wave * 167) % 270)}`);
  return painted;
}

const shadeOf = (lane: number, map: LdsMap): number => Math.floor((SHADES * lane) / map.waveSize);
const opacityOf = (shade: number): number => 0.3 + (0.55 * shade) / (SHADES - 1);
const box = (x: number, y: number, width: number, height: number): string => `M${x} ${y}h${width}v${height}h${-width}z`;

/** The numbers of the pieces of this size that some bytes lie in. */
function piecesOf(size: number, start: number, end: number): number[] {
  const first = Math.floor(start / size);
  return Array.from({ length: Math.ceil(end / size) - first }, (_, index) => first + index);
}

const wordsOf = (start: number, end: number): number[] => piecesOf(WORD, start, end);

function fit(rows: number[], width: number, height: number): Layout {
  for (let cell = LARGEST_CELL; ; cell = cell > 2 ? cell - 1 : cell / 2) {
    const blocks = Math.ceil(rows.length / Math.max(Math.floor(height / cell), 1));
    if (blocks * (GUTTER + COLUMNS * cell) <= width) return { rows, rowsInBlock: Math.ceil(rows.length / blocks), cell };
  }
}

/** All of LDS where its words then have room for their lanes' numbers, and else the rows that are touched. */
function layOut({ bytes, waves }: LdsMap, width: number, height: number): Layout {
  const whole = fit(piecesOf(ROW, 0, Math.max(bytes, 1)), width, height);
  const touched = new Set(waves.flatMap((wave) => wave.ranges).flatMap(([start, end]) => piecesOf(ROW, start, end)));
  return whole.cell >= SMALLEST_NUMBERED || touched.size === 0 ? whole : fit([...touched].sort((a, b) => a - b), width, height);
}

function placeOf(word: number, { rows, rowsInBlock, cell }: Layout): [x: number, y: number] {
  const row = partitionPoint(rows.length, (index) => (rows[index] ?? 0) < Math.floor(word / COLUMNS));
  const left = GUTTER + Math.floor(row / rowsInBlock) * (GUTTER + COLUMNS * cell);
  return [left + (word % COLUMNS) * cell, OVERVIEW + (row % rowsInBlock) * cell];
}

function wordAt(x: number, y: number, { rows, rowsInBlock, cell }: Layout): number | undefined {
  const blockWidth = GUTTER + COLUMNS * cell;
  const [column, inBlock] = [Math.floor(((x % blockWidth) - GUTTER) / cell), Math.floor((y - OVERVIEW) / cell)];
  const row = rows[Math.floor(x / blockWidth) * rowsInBlock + inBlock];
  return column < 0 || inBlock < 0 || inBlock >= rowsInBlock || row === undefined ? undefined : row * COLUMNS + column;
}

/** Who touches each word. */
function ownersOf({ waves, marked }: LdsMap): { owners: Map<number, number>; lanes: Map<number, Lane[]> } {
  const [owners, lanes] = [new Map<number, number>(), new Map<number, Lane[]>()];
  waves.forEach((wave, index) => {
    for (const word of wave.ranges.flatMap(([start, end]) => wordsOf(start, end))) {
      owners.set(word, (owners.get(word) ?? index) === index ? index : SEVERAL);
    }
    for (const [lane, start, end] of wave.lanes) {
      for (const word of wordsOf(start, end)) (lanes.get(word) ?? lanes.set(word, []).get(word))?.push([index, lane]);
    }
  });
  for (const word of marked.flatMap(([start, end]) => wordsOf(start, end))) owners.set(word, MARKED);
  return { owners, lanes };
}

/** A bar for all of LDS, with the bytes that are touched. */
function overview(map: LdsMap, { rows }: Layout, width: number): SVGElement[] {
  const total = Math.max(map.bytes, ((rows.at(-1) ?? 0) + 1) * ROW);
  const scale = (width - GUTTER) / total;
  const bar = (ranges: [number, number][]): string => ranges.map(([start, end]) => box(GUTTER + start * scale, 3, Math.max((end - start) * scale, 1), 7)).join("");
  return [
    svg("text", { class: "address", x: GUTTER - 6, y: 7 }, map.bytes < 10_000 ? `${map.bytes} B` : `${Math.ceil(map.bytes / 1024)} KiB`),
    svg("path", { class: "unused", d: bar([[0, total]]) }),
    ...map.waves.map(({ wave, ranges }) => inWaveColour(svg("path", { d: bar(ranges), "fill-opacity": 0.75 }), wave)),
    svg("path", { class: "overlap", d: bar(map.marked) }),
  ];
}

/** The empty blocks with their addresses; and the lines that part their words, or stand for rows that are left out. */
function blocks(layout: Layout): [under: SVGElement[], over: SVGElement[]] {
  const { rows, rowsInBlock, cell } = layout;
  const under: SVGElement[] = [];
  let [rules, gaps] = ["", ""];
  const labelEvery = 2 ** Math.max(Math.ceil(Math.log2(11 / cell)), 0);
  for (let first = 0; first < rows.length; first += rowsInBlock) {
    const block = rows.slice(first, first + rowsInBlock);
    const [x, y] = placeOf((block[0] ?? 0) * COLUMNS, layout);
    under.push(svg("path", { class: "unused", d: box(x, y, COLUMNS * cell, block.length * cell) }));
    block.forEach((row, index) => {
      if (index % labelEvery === 0) under.push(svg("text", { class: "address", x: x - 6, y: y + (index + 0.5) * cell }, `${row * ROW}`));
      const line = index > 0 && cell >= SMALLEST_RULED ? `M${x} ${y + index * cell - 0.5}h${COLUMNS * cell}` : "";
      rules += line;
      if (block[index - 1] !== row - 1) gaps += line;
    });
    for (let column = 1; column < COLUMNS && cell >= SMALLEST_RULED; column++) rules += `M${x + column * cell - 0.5} ${y}v${block.length * cell}`;
  }
  return [under, [svg("path", { class: "rules", d: rules }), svg("path", { class: "gaps", d: gaps })]];
}

/** One path for each colour, and each word's lane where it has one and there is room. */
function touched(map: LdsMap, layout: Layout, { owners, lanes }: ReturnType<typeof ownersOf>): SVGElement[] {
  const [paths, numbers] = [new Map<number, string>(), [] as SVGElement[]];
  const { cell } = layout;
  for (const [word, owner] of owners) {
    const [[x, y], [lane, other]] = [placeOf(word, layout), [...new Set(lanes.get(word)?.map((it) => it[1]))]];
    const key = owner * SHADES + (lane === undefined ? SHADES / 2 : shadeOf(lane, map));
    paths.set(key, (paths.get(key) ?? "") + box(x, y, cell, cell));
    if (cell >= SMALLEST_NUMBERED && owner !== MARKED && lane !== undefined) {
      const place = { x: x + cell / 2 - 0.5, y: y + cell / 2, "font-size": Math.min(cell * 0.62, 10.5) };
      numbers.push(svg("text", { class: "lane", ...place }, other === undefined ? `${lane}` : "+"));
    }
  }
  const paint = ([key, d]: [number, string]): SVGElement => {
    const owner = Math.floor(key / SHADES);
    if (owner === MARKED) return svg("path", { class: "overlap", d });
    const [wave, shaded] = [map.waves[owner], { d, "fill-opacity": opacityOf(key - owner * SHADES) }];
    return wave ? inWaveColour(svg("path", shaded), wave.wave) : svg("path", { class: "several", ...shaded });
  };
  return [...Array.from(paths, paint), ...numbers];
}

/** A row for each wave and a cell for each lane. It is the key to the colours, and shows which lanes are active. */
function laneGrid(map: LdsMap, height: number, point: (lane?: Lane) => void): [SVGElement, (lanes: Lane[]) => void] {
  const [left, width, pitch] = [50, 192 / map.waveSize, Math.min(Math.floor((height - OVERVIEW) / map.waves.length), LARGEST_CELL)];
  const cellOf = ([index, lane]: Lane): string => box(left + lane * width, OVERVIEW + index * pitch, width, pitch - 1);
  const rows = map.waves.flatMap(({ wave, lanes }, index) => [
    svg("text", { class: "address", x: left - 6, y: OVERVIEW + (index + 0.5) * pitch }, pitch >= 10 || index % 4 === 0 ? `wave ${wave}` : ""),
    svg("path", { class: "unused", d: box(left, OVERVIEW + index * pitch, 192, pitch - 1) }),
    ...Array.from({ length: SHADES }, (_, shade) => {
      const own = new Set(lanes.map(([lane]) => lane).filter((lane) => shadeOf(lane, map) === shade));
      return inWaveColour(svg("path", { d: Array.from(own, (lane) => cellOf([index, lane])).join(""), "fill-opacity": opacityOf(shade) }), wave);
    }),
  ]);
  const pointed = svg("path", { class: "pointed-at" });
  const heads = [svg("text", { class: "address from", x: left, y: 8 }, "lane 0"), svg("text", { class: "address", x: left + 192, y: 8 }, `${map.waveSize - 1}`)];
  const grid = svg("svg", { class: "lanes", width: left + 194, height, "aria-hidden": "true" }, ...heads, ...rows, pointed);
  grid.onpointermove = ({ clientX, clientY }) => {
    const { x, y } = grid.getBoundingClientRect();
    const [index, lane] = [Math.floor((clientY - y - OVERVIEW) / pitch), Math.floor((clientX - x - left) / width)];
    point(map.waves[index] && lane >= 0 && lane < map.waveSize ? [index, lane] : undefined);
  };
  grid.onpointerleave = () => point();
  return [grid, (lanes) => pointed.setAttribute("d", lanes.map(cellOf).join(""))];
}

const bytesInWords = (start: number, end: number): string => (end - start === 1 ? `byte ${start}` : `bytes ${start} to ${end - 1}`);

function whoInWords({ waves }: LdsMap, word: number, lanes: Lane[]): string {
  const touches = ([start, end]: [number, number]): boolean => start < (word + 1) * WORD && word * WORD < end;
  const parts = waves.flatMap(({ wave, ranges }, index) => {
    const own = [...new Set(lanes.filter((lane) => lane[0] === index).map((lane) => lane[1]))];
    const which = own.length > 4 ? `${own.length} lanes of ` : own.length > 0 ? `lane${own.length > 1 ? "s" : ""} ${own.join(", ")} of ` : "";
    return ranges.some(touches) ? [`${which}wave ${wave}`] : [];
  });
  return parts.length > 3 ? `${parts.length} waves` : parts.join(" and ") || "not touched";
}

export interface MapOptions {
  /** For those who cannot see it. */
  label: string;
  /** Stands under the map, until something is pointed at. */
  caption: (Node | string)[];
  showsLanes: boolean;
}

export function ldsMap(map: LdsMap, { label, caption, showsLanes }: MapOptions): HTMLElement {
  const [canvas, readout] = [element("div", "canvas"), element("p", "readout", ...caption)];
  const words = ownersOf(map);
  const draw = (room: number, height: number): void => {
    const hasGrid = showsLanes && room > 640 && map.waves.some((wave) => wave.lanes.length > 0);
    const layout = layOut(map, hasGrid ? room - 260 : room, height - OVERVIEW);
    const width = Math.ceil(layout.rows.length / layout.rowsInBlock) * (GUTTER + COLUMNS * layout.cell);
    const [[under, rules], pointed] = [blocks(layout), svg("path", { class: "pointed-at" })];
    const parts = [...overview(map, layout, width), ...under, ...touched(map, layout, words), ...rules, pointed];
    const drawing = svg("svg", { width: width + 2, height, role: "img", "aria-label": label }, ...parts);
    const show = (shown: number[], lanes: Lane[], text?: string): void => {
      pointed.setAttribute("d", shown.map((word) => box(...placeOf(word, layout), layout.cell - 0.5, layout.cell - 0.5)).join(""));
      markLanes(lanes);
      readout.replaceChildren(...(text ? [text] : caption));
    };
    const [grid, markLanes] = laneGrid(map, height, (at) => {
      const wave = at && map.waves[at[0]];
      const own = wave?.lanes.filter(([lane]) => lane === at?.[1]) ?? [];
      const what = own.map(([, start, end]) => bytesInWords(start, end)).join(" and ") || "inactive";
      show(own.flatMap(([, start, end]) => wordsOf(start, end)), at ? [at] : [], wave && `Lane ${at[1]} of wave ${wave.wave}: ${what}`);
    });
    drawing.onpointermove = ({ clientX, clientY }) => {
      const { x, y } = drawing.getBoundingClientRect();
      const word = wordAt(clientX - x, clientY - y, layout);
      if (word === undefined) {
        show([], []);
        return;
      }
      const lanes = words.lanes.get(word) ?? [];
      show([word], lanes, `Bytes ${word * WORD} to ${word * WORD + WORD - 1}: ${whoInWords(map, word, lanes)}`);
    };
    drawing.onpointerleave = () => show([], []);
    canvas.replaceChildren(drawing, ...(hasGrid ? [grid] : []));
  };
  const observer = new ResizeObserver(() => {
    if (!canvas.isConnected) observer.disconnect();
    else if (canvas.clientWidth > 2 * GUTTER && canvas.clientHeight > 2 * OVERVIEW) draw(canvas.clientWidth - 2, canvas.clientHeight);
  });
  observer.observe(canvas);
  return element("div", "lds-map", canvas, readout);
}
