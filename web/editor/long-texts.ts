// Splitting ten megabytes into lines, or joining them, takes a tenth of a second. Here each is done a slice a task.

import { Text } from "@codemirror/state";

import type { LineChange, OutputChange, Query, Reply, Variants } from "./protocol";

/** A text of more characters is a long one. */
export const SLICE = 1 << 18;

/** It yields after each slice. */
export type Work<Result = void> = Generator<void, Result>;

/** Unlike a timer's, a message's task is not put off in a hidden tab. */
export function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve));
}

/** The first slice is done at once. */
export async function inTasks<Result>(work: Work<Result>): Promise<Result> {
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await nextTask();
  }
}

/** Each ends with a line. `lineFeed` finds the next from a place on. */
function* slices(length: number, lineFeed: (from: number) => number): Generator<[number, number]> {
  for (let start = 0, end; start < length; start = end) {
    end = lineFeed(start + SLICE) + 1 || length;
    yield [start, end];
  }
}

/** Takes any line ends, as the editor does. */
export function* splitting(whole: string): Work<Text> {
  let text = Text.empty;
  for (const [start, end] of slices(whole.length, (from) => whole.indexOf("\n", from))) {
    text = text.append(Text.of(whole.slice(start, end).split(/\r\n?|\n/)));
    if (whole.length > SLICE) yield;
  }
  return text;
}

const LINE_FEED = 10;
const MOST_BYTES_OF_UNIT = 3;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function textOf(text: OutputChange["text"]): Text {
  return text instanceof Text ? text : Text.of(decoder.decode(text).split("\n"));
}

function* decoding(change: OutputChange, bytes: Uint8Array): Work {
  let text = Text.empty;
  for (const [start, end] of slices(bytes.length, (from) => bytes.indexOf(LINE_FEED, from))) {
    // A listing has few different lines, and a string for each of millions would hold up the garbage collector.
    const known = new Map<string, string>();
    const shared = (line: string): string => known.get(line) ?? (known.set(line, line), line);
    text = text.append(Text.of(decoder.decode(bytes.subarray(start, end)).split("\n").map(shared)));
    yield;
  }
  change.text = text;
}

function* encoding(change: LineChange, text: Text): Work {
  // The part that is never written takes no memory.
  const [bytes, encoder] = [new Uint8Array(MOST_BYTES_OF_UNIT * text.length), new TextEncoder()];
  let length = 0;
  for (const [start, end] of slices(text.length, (from) => (from < text.length ? text.lineAt(from).to : -1))) {
    length += encoder.encodeInto(text.sliceString(start, end), bytes.subarray(length)).written;
    yield;
  }
  change.text = bytes.subarray(0, length);
}

function* inTurn(works: Work[]): Work {
  for (const work of works) yield* work;
}

/** Joins the texts of a query, and splits the long ones of a reply. Gives nothing where that is done already. */
export function convertTexts(message: unknown): Promise<unknown> | undefined {
  const { Analyze, Diff, ReadTrace, Encode, Analyzed } = message as Variants<Query<LineChange> | Reply>;
  const works: Work[] = [];
  for (const change of [Analyze?.change, Diff, ReadTrace, ...(Encode?.texts ?? [])]) {
    if (!(change?.text instanceof Text)) continue;
    if (change.text.length > SLICE) works.push(encoding(change, change.text));
    else change.text = change.text.toString();
  }
  for (const change of Analyzed?.view.output?.changes ?? []) {
    if (change.text instanceof Uint8Array && change.text.length > SLICE) works.push(decoding(change, change.text));
  }
  return works.length > 0 ? nextTask().then(() => inTasks(inTurn(works))) : undefined;
}
