// Run by Trunk after each build. Trunk gives the worker's files fixed names, so a browser's cache could pair a
// new page with an old worker. This names them by their content, and makes the script start its wasm.

import { createHash } from "node:crypto";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";

process.chdir(process.env.TRUNK_STAGING_DIR ?? "dist");
const glue = readFileSync("worker.js", "utf8");
const hash = createHash("sha256").update(glue).update(readFileSync("worker_bg.wasm")).digest("hex");
const name = `worker-${hash.slice(0, 16)}`;

// A rejected promise in a worker is not reported to the page, and a thrown error is.
const start = `wasm_bindgen({ module_or_path: "${name}.wasm" }).catch(reportError);`;
writeFileSync(`${name}.js`, `${glue}\n${start}\n`);
rmSync("worker.js");
renameSync("worker_bg.wasm", `${name}.wasm`);
writeFileSync("index.html", readFileSync("index.html", "utf8").replace('"worker.js"', `"${name}.js"`));
