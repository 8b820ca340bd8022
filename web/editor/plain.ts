// The script of the pages that have no editor. Their programs reach it as the global `editor`, as the app does index.ts.

import { startPage } from "./programs";
import { restoreTheme } from "./theme";

export { postQuery, startWorker } from "./worker";

restoreTheme();
startPage();
