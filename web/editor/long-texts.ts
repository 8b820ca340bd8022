// The editor takes a tenth of a second to split ten megabytes into lines. A long listing is built a slice a task.

import { Text } from "@codemirror/state";

import type { OutputChange, PanesView } from "./protocol";

const SLICE_BYTES = 1 << 20;
const LINE_FEED = 10;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function textOf(text: OutputChange["text"]): Text {
  return text instanceof Text ? text : Text.of(decoder.decode(text).split("\n"));
}

/** Unlike a timer's, a message's task is not put off in a hidden tab. */
function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve));
}

async function build(change: OutputChange, bytes: Uint8Array): Promise<void> {
  let text = Text.empty;
  for (let start = 0, end; start < bytes.length; start = end) {
    end = bytes.indexOf(LINE_FEED, start + SLICE_BYTES) + 1 || bytes.length;
    text = text.append(textOf(bytes.subarray(start, end)));
    await nextTask();
  }
  change.text = text;
}

/** Gives nothing where the worker's message has no long text. */
export function buildLongTexts(message: unknown): Promise<unknown> | undefined {
  const changes = (message as { Analyzed?: { view: PanesView } }).Analyzed?.view.output?.changes ?? [];
  const builds = changes.flatMap((change) =>
    change.text instanceof Uint8Array && change.text.length > SLICE_BYTES ? [build(change, change.text)] : [],
  );
  return builds.length > 0 ? Promise.all(builds) : undefined;
}
