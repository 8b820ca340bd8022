// Loads the wasm programs, from the site's files or from the one HTML file that holds them all.

/** Makes what wasm-bindgen wrote to start a program, which gets these imports too. */
export type Glue = (imports?: WebAssembly.Imports) => (wasm: { module_or_path: WebAssembly.Module }) => Promise<WebAssembly.Exports>;

/** An address is a file's name, with a hash of its content, or else `data:`, with gzip. */
export interface Engine {
  /** The worker's whole script. */
  script: string;
  address: string;
  /** The address of each part that is loaded on demand. There are none where the program is in one piece. */
  parts: Record<string, string>;
}

/** web/scripts/finish-site.ts puts this before a page's script. */
declare const PAGE: { address: string; glue: Glue };

/** They are kept, so a worker starts again with no download, even when the host has a newer site. */
const modules = new Map<string, Promise<WebAssembly.Module>>();

async function download(address: string): Promise<WebAssembly.Module> {
  const { ok, status, body } = await fetch(address);
  if (!ok || !body) throw new Error(`the host answered ${status}`);
  const wasm = address.startsWith("data:") ? body.pipeThrough(new DecompressionStream("gzip")) : body;
  // Not every host knows this type.
  return WebAssembly.compileStreaming(new Response(wasm, { headers: { "content-type": "application/wasm" } }));
}

export function moduleOf(address: string): Promise<WebAssembly.Module> {
  const module = modules.get(address) ?? download(address);
  modules.set(address, module);
  module.catch(() => modules.delete(address));
  return module;
}

/** Runs the page's program, once there is a body to draw in. */
export function startPage(): void {
  const module = moduleOf(PAGE.address);
  const fail = (error: unknown): void => {
    const message = `The page could not be loaded (${String(error)}). Reload it to try again.`;
    document.querySelector(".loading")?.replaceChildren(message);
  };
  document.addEventListener("DOMContentLoaded", () => {
    void module.then((compiled) => PAGE.glue()({ module_or_path: compiled }), fail);
  });
}
