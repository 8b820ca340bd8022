// Serves dist/ and finds the browser, for the tests, the benchmark and the screenshot.

import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
};

/** As on many hosts, wasm has no type of its own. */
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
};

export interface Site {
  url: string;
  close: () => void;
}

/** Serves the site under `folder`, and nothing outside it, on a free port of this machine. */
export async function serve(folder = "/"): Promise<Site> {
  const server = createServer(({ url = "" }, response) => {
    const name = url === folder ? "index.html" : basename(url);
    const refuse = (): void => void response.writeHead(404).end();
    if (url !== folder && url !== folder + name) {
      refuse();
      return;
    }
    const headers = { "content-type": TYPES[extname(name)] ?? "application/octet-stream" };
    readFile(join(ROOT, "dist", name)).then((body) => response.writeHead(200, headers).end(body), refuse);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = (): void => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${folder}`, close };
}
