// Text on its way into the page and out of it: files and the clipboard.

import type { Text } from "@codemirror/state";

import { element } from "./dom";
import { inTasks, splitting } from "./long-texts";

/** A file's text, as it was and as the editor holds it. */
interface Content {
  text: string;
  doc: Text;
  /** The text again, if it has a CR, so that the app need not copy one that has none. */
  withReturns: string;
  /** A name of web/src/document/encoding.rs. */
  encoding: string;
}

/** `ReadFiles` in web/src/bin/app/editor.rs. */
interface ReadFiles {
  files: { name: string; start: string; inclusions: string; hasFunction: boolean; content: Content }[];
  others: { name: string; start: number[]; size: number; file: File }[];
  refusals: string[];
  isForSecond?: boolean;
}

/** A file, with the folders that it was dropped in. */
type Found = [path: string, file: File];

const MOST_FILES = 1000;
/** Every kind of binary has a zero among its first bytes. */
const BYTES_LOOKED_AT = 512;

export function withReturns(text: string): string {
  return text.includes("\r") ? text : "";
}

const startsWith = (bytes: Uint8Array, ...mark: number[]): boolean => mark.every((byte, index) => bytes[index] === byte);

function encodingByMark(bytes: Uint8Array): string {
  return startsWith(bytes, 0xff, 0xfe) ? "utf-16le" : startsWith(bytes, 0xfe, 0xff) ? "utf-16be" : "utf-8";
}

/** UTF-16 by its mark, else UTF-8, else Windows-1252. Each can be encoded to the same bytes again. */
function decode(bytes: Uint8Array): [text: string, encoding: string] {
  const encoding = encodingByMark(bytes);
  try {
    return [new TextDecoder(encoding, { fatal: true }).decode(bytes), startsWith(bytes, 0xef, 0xbb, 0xbf) ? "utf-8-bom" : encoding];
  } catch {
    if (encoding !== "utf-8") throw new Error("its UTF-16 is damaged.");
    return [new TextDecoder("windows-1252").decode(bytes), "windows-1252"];
  }
}

async function contentOf(file: File, mostBytes: number): Promise<Content> {
  if (file.size > mostBytes) throw new Error(`it is over the limit of ${mostBytes >> 20} MiB.`);
  const [text, encoding] = decode(new Uint8Array(await file.arrayBuffer()));
  if (text.includes("\0")) throw new Error("it is not text.");
  return { text, encoding, withReturns: withReturns(text), doc: await inTasks(splitting(text)) };
}

/** The lines by which a text includes files. */
export function inclusionsOf(text: Text): string {
  const lines: string[] = [];
  for (const line of text.iter()) if (line.includes(".include")) lines.push(line);
  return lines.join("\n");
}

async function read(files: Found[], mostBytes: number): Promise<ReadFiles> {
  if (files.length > MOST_FILES) return { files: [], others: [], refusals: [`Nothing was opened: the limit is ${MOST_FILES} files.`] };
  const result: ReadFiles = { files: [], others: [], refusals: [] };
  for (const [name, file] of files) {
    try {
      const start = new Uint8Array(await file.slice(0, BYTES_LOOKED_AT).arrayBuffer());
      if (start.includes(0) && encodingByMark(start) === "utf-8") {
        result.others.push({ name, start: [...start.subarray(0, 32)], size: file.size, file });
        continue;
      }
      const content = await contentOf(file, mostBytes);
      const { text } = content;
      const [inclusions, hasFunction] = [text.match(/\.include.*/g)?.join("\n") ?? "", /s_endpgm|s_set_?pc|^define /m.test(text)];
      result.files.push({ name, start: text.slice(0, 64), inclusions, hasFunction, content });
    } catch (error) {
      result.refusals.push(`${name} was not opened: ${error instanceof Error ? error.message : ""}`);
    }
  }
  return result;
}

/** Adds a file, or those of a folder but the hidden ones. */
async function walk(entry: FileSystemEntry, found: Found[]): Promise<void> {
  if (entry.isFile) {
    found.push([entry.fullPath.slice(1), await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))]);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const next = (): Promise<FileSystemEntry[]> => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await next(); batch.length > 0; batch = await next()) {
    for (const child of batch) if (!child.name.startsWith(".") && found.length <= MOST_FILES) await walk(child, found);
  }
}

async function readDropped({ items }: DataTransfer, mostBytes: number): Promise<ReadFiles> {
  // The items are gone once the event is over.
  const dropped = [...items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()] as const);
  const found: Found[] = [];
  for (const [entry, file] of dropped) {
    try {
      if (entry?.isDirectory) await walk(entry, found);
      else if (file) found.push([file.name, file]);
    } catch {
      return { files: [], others: [], refusals: [`Nothing was opened: the folder ${entry?.name} could not be read.`] };
    }
  }
  return read(found, mostBytes);
}

export function pickFiles(multiple: boolean, mostBytes: number, onRead: (read: ReadFiles) => void): void {
  const input = Object.assign(element("input", ""), { type: "file", multiple });
  input.onchange = () => void read(Array.from(input.files ?? [], (file): Found => [file.name, file]), mostBytes).then(onRead);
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
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    const isForSecond = event.target instanceof Element && event.target.closest(".second") !== null;
    void readDropped(event.dataTransfer, mostBytes).then((result) => onRead({ ...result, isForSecond }));
  });
}

export function download(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([bytes.slice()], { type: "application/octet-stream" }));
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
