// Starts the workers: the engine, and the reader of machine code. One that is made from a Blob is under the page's content security policy.

import type { Download, Start } from "./in-worker";
import { type Engine, moduleOf } from "./programs";
import type { Reply } from "./protocol";
import { tableAddresses } from "./tables";
import { postTo } from "./transfer";

/** web/scripts/finish-site.ts puts these before a page's script. */
declare const ENGINE: Engine, READER: Engine;

/** Makes a message ready for the app or the worker, where that takes several tasks. */
type Preparation = (message: unknown) => Promise<unknown> | undefined;

let prepare: Preparation | undefined;

interface Started {
  worker: Worker;
  /** What it has said before the app came to listen. */
  unheard: Event[];
  listener?: (event: Event) => void;
}

/** The app takes a silent worker to have hung, and a slow download is no hang. */
const SIGN_OF_LIFE_MS = 2000;

/** So that the download of the other parts does not slow the drawing of the first result. */
const PARTS_AFTER_MS = 200;

/** A query waits for its parts one after another. Past this many it is quicker to ask for all at once. */
const MOST_PARTS_IN_TURN = 8;

const scriptAddresses = new Map<string, string>();

/** The engine's parts, once all have come. A later worker starts with them. */
let loadedParts: Map<string, WebAssembly.Module> | undefined;

async function loadParts(parts: Engine["parts"]): Promise<typeof loadedParts> {
  const load = async ([name, address]: [string, string]): Promise<[string, WebAssembly.Module]> => [name, await moduleOf(address)];
  return (loadedParts = new Map(await Promise.all(Object.entries(parts).map(load))));
}

function start({ script, address, parts }: Engine): Started {
  const scriptAddress = scriptAddresses.get(address) ?? URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  scriptAddresses.set(address, scriptAddress);
  const worker = new Worker(scriptAddress);
  const started: Started = { worker, unheard: [] };
  const tell = (event: Event): void => {
    // The app has ended this worker.
    if (!worker.onmessage) return;
    if (started.listener) started.listener(event);
    else started.unheard.push(event);
  };
  let [lacksParts, downloads] = [Object.keys(parts).length > 0, 0];
  const sendPartsAfter = (delay: number): void => {
    // A part that does not come now is asked for again by the query that needs it.
    const send = (): void => void loadParts(parts).then((modules) => worker.postMessage(modules), () => undefined);
    if (lacksParts) setTimeout(send, delay);
    lacksParts = false;
  };
  let signOfLife: number | undefined;
  const noteDownload = (state: Download): void => {
    const tellLoading = (): void => {
      if (worker.onmessage) tell(new MessageEvent("message", { data: "Loading" satisfies Reply }));
      else clearInterval(signOfLife);
    };
    clearInterval(signOfLife);
    if (state === "download started") signOfLife = setInterval(tellLoading, SIGN_OF_LIFE_MS);
    else if (state === "download ended") tellLoading();
    else tell(new Event("error"));
    if (state === "download started" && ++downloads > MOST_PARTS_IN_TURN) sendPartsAfter(0);
  };
  worker.onerror = (event): void => {
    event.preventDefault();
    tell(event);
  };
  worker.onmessage = (event): void => {
    const data: unknown = event.data;
    if (typeof data === "string" && data.startsWith("download ")) {
      noteDownload(data as Download);
      return;
    }
    if (data !== ("Ready" satisfies Reply)) sendPartsAfter(PARTS_AFTER_MS);
    if (!prepare?.(data)?.then(() => tell(event))) tell(event);
  };
  const absolute = Object.entries(parts).map(([name, part]) => [name, new URL(part, location.href).href] as const);
  const begin = (module: WebAssembly.Module): void => {
    worker.postMessage({ module, parts: Object.fromEntries(absolute), tables: tableAddresses() } satisfies Start);
    if (!lacksParts || !loadedParts) return;
    worker.postMessage(loadedParts);
    lacksParts = false;
  };
  moduleOf(address).then(begin, () => tell(new Event("error")));
  return started;
}

/** The app sends no other query until this one is answered. */
export function postQuery(worker: Worker, query: unknown): void {
  const post = (): void => {
    try {
      postTo(worker, query);
    } catch {
      worker.dispatchEvent(new ErrorEvent("error", { message: "the text could not be passed to it" }));
    }
  };
  if (!prepare?.(query)?.then(post)) post();
}

let early: Started | undefined;

/** So that it loads while the page's own program does. */
export function startWorkerEarly(preparation: Preparation): void {
  prepare = preparation;
  early = start(ENGINE);
}

/** `listener` is given each of its messages and errors. */
export function startWorker(listener: (event: Event) => void): Worker {
  const started = early ?? start(ENGINE);
  early = undefined;
  started.listener = listener;
  started.unheard.forEach(listener);
  return started.worker;
}

export function startReader(listener: (event: Event) => void): Worker {
  return Object.assign(start(READER), { listener }).worker;
}
