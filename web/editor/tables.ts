// The decoder's tables: one for each family of processors, compressed by zlib. None is fetched before it is needed.

export interface Tables {
  /** By family: a file's name, or else `data:`. */
  addresses: Record<string, string>;
  /** By processor. */
  families: Record<string, string>;
}

/** web/scripts/finish-site.ts puts this before a page's script. */
declare const TABLES: Tables;

/** For a worker, whose own address is a Blob's. */
export function tableAddresses(): Record<string, string> {
  return Object.fromEntries(Object.entries(TABLES.addresses).map(([family, address]) => [family, new URL(address, location.href).href]));
}

const loaded = new Map<string, string>();

export function hasTable(processor: string): boolean {
  return loaded.has(TABLES.families[processor] ?? "");
}

export function loadedTable(family: string): string {
  return loaded.get(family) ?? "";
}

/** For a page's own thread, which must not wait. `hasTable` tells `onDone` how it went. */
export async function loadTable(processor: string, onDone: () => void): Promise<void> {
  const family = TABLES.families[processor] ?? "";
  try {
    const { body } = await fetch(TABLES.addresses[family] ?? "");
    if (body) loaded.set(family, await new Response(body.pipeThrough(new DecompressionStream("deflate"))).text());
  } catch {
    // The host did not answer, or gave a page in its place.
  }
  onDone();
}
