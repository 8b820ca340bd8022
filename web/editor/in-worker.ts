// The script of the worker. web/src/bin/worker.rs reaches it as the global `host`.
//
// The engine comes in two parts. The first holds the code that a first visit runs, and calling any other traps. So
// only the first query is tried without the rest, and is run again from the start if it needs more.

import type { Glue } from "./programs";
import { postTo } from "./transfer";

/** web/scripts/finish-site.ts puts this first. */
declare const GLUE: Glue;

/** The first message. Another that is a module is the rest of the engine, and all others are queries. */
export interface Start {
  module: WebAssembly.Module;
  isWhole: boolean;
}

/** The message with which this asks for the rest. */
export type Request = "rest";

/** So that the download does not slow the drawing of the first result. */
const REST_AFTER_MS = 200;

let answer: (query: unknown) => unknown;
let ready: unknown;

export function serve(readyMessage: unknown, answerer: typeof answer): void {
  [ready, answer] = [readyMessage, answerer];
}

export function post(message: unknown): void {
  postTo(self, message);
}

let takeRest: (module: WebAssembly.Module) => void;
const rest = new Promise<WebAssembly.Module>((resolve) => (takeRest = resolve));
const askForRest = (): void => postMessage("rest" satisfies Request);

const inbox = new ReadableStream<unknown>({
  start(queue) {
    onmessage = ({ data }) => (data instanceof WebAssembly.Module ? takeRest(data) : queue.enqueue(data));
  },
}).getReader();

const next = async (): Promise<unknown> => (await inbox.read()).value;

async function run(): Promise<never> {
  const { module, isWhole } = (await next()) as Start;
  const instantiate = (): Promise<WebAssembly.Exports> => GLUE()({ module_or_path: module });
  let primary = await instantiate();
  post(ready);
  let query = await next();
  if (!isWhole) {
    try {
      post(answer(query));
      query = undefined;
      setTimeout(askForRest, REST_AFTER_MS);
    } catch {
      askForRest();
      primary = await instantiate();
    }
    await WebAssembly.instantiate(await rest, { primary });
  }
  for (query ??= await next(); ; query = await next()) post(answer(query));
}

// A rejected promise in a worker is not reported to the page, and an error is.
run().catch(reportError);
