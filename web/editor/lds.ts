// The picture of LDS at the cursor: a tab for each race that the line has a part in, and one for the map of its access.

import { element } from "./dom";
import { inWaveColour, ldsMap } from "./lds-map";
import { timeline, VERBS } from "./lds-timeline";
import type { LdsAccess, LdsPicture, LdsRace } from "./protocol";

/** `WorkgroupAction` in web/src/bin/app/app/workgroup.rs. */
type Emit = (action: { goTo: number } | { choose: { access: number; trip: number } }) => void;

/** The tab that the user chose, which lasts until the cursor comes to other races. */
const chosen = new WeakMap<HTMLElement, { witnesses: string; tab: string }>();

type Tab = [name: string, draw: () => [head: Node[], body: HTMLElement]];

function stepper(noun: string, index: number, count: number, choose: (index: number) => void): Node[] {
  const button = (sign: string, label: string, by: number): HTMLElement => {
    const made = element("button", "", sign);
    made.ariaLabel = `${label} ${noun}`;
    made.onclick = () => choose((index + by + count) % count);
    return made;
  };
  return count > 1 ? [element("span", "stepper", button("\u2039", "Previous", -1), `${noun} ${index + 1} of ${count}`, button("\u203a", "Next", 1))] : [];
}

function accessTab({ mnemonic, action, index, count, trip, trips, shape, dependsOnData, map }: LdsAccess, emit: Emit): Tab[1] {
  return () => {
    const ranges = map.waves.flatMap((wave) => wave.ranges).sort((a, b) => a[0] - b[0]);
    let [bytes, reached] = [0, 0];
    for (const [start, end] of ranges) [bytes, reached] = [bytes + Math.max(end - Math.max(start, reached), 0), Math.max(end, reached)];
    const what = dependsOnData && bytes === 0 ? "at an address that depends on data" : `${bytes} bytes`;
    const words = ` ${VERBS[action]} ${what}, in ${map.waves.length} wave${map.waves.length === 1 ? "" : "s"} of a workgroup of ${shape}`;
    const head = [
      element("p", "", element("code", "", mnemonic), words),
      ...stepper("access", index, count, (access) => emit({ choose: { access, trip } })),
      ...stepper("trip", trip, trips, (next) => emit({ choose: { access: index, trip: next } })),
    ];
    const caption = ["A cell is a word, with its lane, or + for several. Point at a word or a lane.", key("several", "several waves"), key("gap", "rows left out")];
    return [head, ldsMap(map, { label: `The bytes of LDS that ${mnemonic} ${VERBS[action]}`, caption, showsLanes: true })];
  };
}

const key = (className: string, words: string): HTMLElement => element("span", `key ${className}`, words);

function raceTab(race: LdsRace, emit: Emit): Tab[1] {
  return () => {
    const keys = race.tracks.map(({ wave, culprit }, side) => {
      const action = race.columns[culprit]?.steps[side]?.action ?? "mixed";
      return inWaveColour(key("", `wave ${wave} ${VERBS[action]}`), wave);
    });
    const map = ldsMap(race.map, { label: "The bytes of LDS that the two waves touch", caption: [...keys, key("overlap", "both")], showsLanes: false });
    const body = element("div", `race ${race.isCertain ? "tone-missing" : "tone-warning"}`, timeline(race, (goTo) => emit({ goTo })), map);
    return [[element("p", "", element("b", "", "Witness: "), race.witness)], body];
  };
}

export function drawLds(host: HTMLElement, json: string, emit: Emit): void {
  const { access, races } = JSON.parse(json) as LdsPicture;
  const tabs = races.map((race, index): Tab => {
    const name = race.missingWait ? "In flight" : race.isCertain ? "Race" : "Possible race";
    return [races.length > 1 ? `${name} ${index + 1}` : name, raceTab(race, emit)];
  });
  if (access) tabs.push(["Map", accessTab(access, emit)]);
  const [last, witnesses] = [chosen.get(host), races.map((race) => race.witness).sort().join()];
  const shown = tabs.find(([name]) => last?.witnesses === witnesses && last.tab === name) ?? tabs[0];
  if (!shown) return;
  const buttons = tabs.map(([name]) => {
    const button = element("button", "", name);
    button.ariaPressed = `${name === shown[0]}`;
    button.onclick = () => {
      chosen.set(host, { witnesses, tab: name });
      drawLds(host, json, emit);
    };
    return button;
  });
  const nameOf = (button: Element | null): string | undefined => button?.ariaLabel ?? button?.textContent;
  const focused = host.contains(document.activeElement) ? nameOf(document.activeElement) : undefined;
  const [head, body] = shown[1]();
  host.replaceChildren(element("div", "head", element("div", "stages", ...buttons), ...head), body);
  if (focused) [...host.querySelectorAll("button")].find((button) => nameOf(button) === focused)?.focus();
}
