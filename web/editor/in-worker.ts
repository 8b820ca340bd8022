// The script of each worker. Its program reaches it as the global `host`.

import { Parts } from "./engine-parts";
import type { Glue } from "./programs";
import { postTo } from "./transfer";

/** web/scripts/finish-site.ts puts this first. */
declare const GLUE: Glue;

/** The first message. A later one that is a map has the engine's parts, and all others are queries. */
export interface Start {
  module: WebAssembly.Module;
  /** The address of each part of the engine. */
  parts: Record<string, string>;
  /** The address of each family's table. */
  tables: Record<string, string>;
}

/** What this tells web/editor/worker.ts of a part that a query waits for. */
export type Download = "download started" | "download ended" | "download failed";

let answer: (query: unknown) => unknown;
let ready: unknown;

export function serve(readyMessage: unknown, answerer: typeof answer): void {
  [ready, answer] = [readyMessage, answerer];
}

export function post(message: unknown): void {
  postTo(self, message);
}

let tables: Start["tables"] = {};

/** It is asked in the middle of a query, so this waits. It gives nothing where the request fails. */
function bytesAt(address: string): Uint8Array<ArrayBuffer> {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", address, false);
    request.responseType = "arraybuffer";
    request.send();
    return new Uint8Array(request.response as ArrayBuffer);
  } catch {
    return new Uint8Array();
  }
}

export function table(family: string): Uint8Array {
  return bytesAt(tables[family] ?? "");
}

/** Bytes that are no module end the query, and the worker with it. */
function downloadPart(address: string): WebAssembly.Module {
  const tell = (state: Download): void => postMessage(state);
  tell("download started");
  try {
    const module = new WebAssembly.Module(bytesAt(address));
    tell("download ended");
    return module;
  } catch (error) {
    tell("download failed");
    throw error;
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

const inbox = new ReadableStream<unknown>({
  start(queue) {
    onmessage = ({ data }) => queue.enqueue(data);
  },
}).getReader();

const next = async (): Promise<unknown> => (await inbox.read()).value;

async function run(): Promise<never> {
  const start = (await next()) as Start;
  tables = start.tables;
  const parts = new Parts(start.parts, downloadPart);
  parts.primary = await GLUE(parts.placeholders())({ module_or_path: start.module });
  post(ready);
  for (;;) {
    const message = await next();
    if (message instanceof Map) message.forEach((module: WebAssembly.Module, name: string) => parts.add(name, module));
    else post(answer(message));
  }
}

// A rejected promise in a worker is not reported to the page, and an error is.
run().catch(reportError);
