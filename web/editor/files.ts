// Text on its way into the page and out of it: files and the clipboard.

import type { Text } from "@codemirror/state";

import { element } from "./dom";
import { inTasks, splitting } from "./long-texts";

/** A file's text, as it was and as the editor holds it. */
export interface Content {
  text: string;
  doc: Text;
}

/** `ReadFiles` in web/src/bin/app/editor.rs. */
interface ReadFiles {
  files: { name: string; inclusions: string; content: Content }[];
  refusals: string[];
  isForSecond?: boolean;
}

/** UTF-16 by its mark, else UTF-8, else Windows-1252. */
function decode(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

async function textOf(file: File, mostBytes: number): Promise<string> {
  if (file.size > mostBytes) throw new Error(`it is over the limit of ${mostBytes >> 20} MiB.`);
  const text = decode(new Uint8Array(await file.arrayBuffer()));
  if (text.includes("\0")) {
    throw new Error("it is not text. Use llvm-dis on bitcode, or llvm-objdump -d on a code object.");
  }
  return text;
}

/** The lines by which a text includes files. */
export function inclusionsOf(text: Text): string {
  const lines: string[] = [];
  for (const line of text.iter()) if (line.includes(".include")) lines.push(line);
  return lines.join("\n");
}

async function read(files: File[], mostBytes: number): Promise<ReadFiles> {
  const result: ReadFiles = { files: [], refusals: [] };
  for (const file of files) {
    try {
      const text = await textOf(file, mostBytes);
      const inclusions = text.match(/\.include.*/g)?.join("\n") ?? "";
      result.files.push({ name: file.name, inclusions, content: { text, doc: await inTasks(splitting(text)) } });
    } catch (error) {
      result.refusals.push(`${file.name} was not opened: ${error instanceof Error ? error.message : ""}`);
    }
  }
  return result;
}

export function pickFiles(multiple: boolean, mostBytes: number, onRead: (read: ReadFiles) => void): void {
  const input = Object.assign(element("input", ""), { type: "file", multiple });
  input.onchange = () => void read([...(input.files ?? [])], mostBytes).then(onRead);
  input.click();
}

export function watchDrops(mostBytes: number, onRead: (read: ReadFiles) => void): void {
  const hasFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes("Files") ?? false;
  const mark = (isOver: boolean): boolean => document.body.classList.toggle("dropping", isOver);
  document.addEventListener("dragover", (event) => {
    if (mark(hasFiles(event))) event.preventDefault();
  });
  document.addEventListener("dragleave", () => mark(false));
  document.addEventListener("drop", (event) => {
    mark(false);
    if (!hasFiles(event)) return;
    event.preventDefault();
    const isForSecond = event.target instanceof Element && event.target.closest(".second") !== null;
    void read([...(event.dataTransfer?.files ?? [])], mostBytes).then((result) => onRead({ ...result, isForSecond }));
  });
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(element("a", ""), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A page that is served over plain HTTP has no clipboard, and any page may be denied it. */
export async function copy(text: string, onDone: (isCopied: boolean) => void): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    onDone(true);
  } catch {
    onDone(false);
  }
}
