// Starts the workers: the engine, and the reader of machine code. One that is made from a Blob is under the page's content security policy.

import type { Request, Start } from "./in-worker";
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

const scriptAddresses = new Map<string, string>();

function start({ script, address, restAddress }: Engine): Started {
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
  const send = (part: string, messageOf: (module: WebAssembly.Module) => unknown): Promise<void> =>
    moduleOf(part).then(
      (module) => worker.postMessage(messageOf(module)),
      () => tell(new Event("error")),
    );
  const sendRest = (part: string): void => {
    const timer = setInterval(() => tell(new MessageEvent("message", { data: "Loading" satisfies Reply })), SIGN_OF_LIFE_MS);
    void send(part, (module) => module).then(() => clearInterval(timer));
  };
  worker.onerror = (event): void => {
    event.preventDefault();
    tell(event);
  };
  worker.onmessage = (event): void => {
    if (restAddress && event.data === ("rest" satisfies Request)) sendRest(restAddress);
    else if (!prepare?.(event.data)?.then(() => tell(event))) tell(event);
  };
  void send(address, (module): Start => ({ module, isWhole: !restAddress, tables: tableAddresses() }));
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
