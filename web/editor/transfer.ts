// Posts a message between the page and the worker, and hands its large buffers over.

/** Handing over fewer costs more than copying them. */
const FEWEST_BYTES_HANDED_OVER = 1 << 16;

function buffersOf(value: unknown): ArrayBuffer[] {
  if (value instanceof Uint8Array) return value.length < FEWEST_BYTES_HANDED_OVER ? [] : [value.buffer as ArrayBuffer];
  return typeof value === "object" && value ? Object.values(value).flatMap(buffersOf) : [];
}

export function postTo(port: { postMessage: (message: unknown, options: StructuredSerializeOptions) => void }, message: unknown): void {
  port.postMessage(message, { transfer: buffersOf(message) });
}
