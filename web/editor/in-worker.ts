// The script of each worker. Its program reaches it as the global `host`.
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
  /** The address of each family's table. */
  tables: Record<string, string>;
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

let tables: Start["tables"] = {};

/** The decoder asks in the middle of a query, so this waits. It gives nothing where the request fails. */
export function table(family: string): Uint8Array {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", tables[family] ?? "", false);
    request.responseType = "arraybuffer";
    request.send();
    return new Uint8Array(request.response as ArrayBuffer);
  } catch {
    return new Uint8Array();
  }
}

declare const FileReaderSync: new () => { readAsArrayBuffer: (blob: Blob) => ArrayBuffer };

/** Returns whether it could. */
export function readFile(file: File, start: number, into: Uint8Array): boolean {
  try {
    into.set(new Uint8Array(new FileReaderSync().readAsArrayBuffer(file.slice(start, start + into.length))));
    return true;
  } catch {
    return false;
  }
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
  const start = (await next()) as Start;
  const { module, isWhole } = start;
  tables = start.tables;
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
