// The app reaches this bundle as the global `editor`: see web/src/bin/app/editor.rs.

import { closeMenusWhenLeft } from "./menus";
import { restoreTheme } from "./theme";

export { copy, download, pickFiles, watchDrops } from "./files";
export { Panes } from "./panes";
export { reportedOutput } from "./report";
export { revealCurrent, SecondPane } from "./second";
export { makeSplitter } from "./splitter";
export { switchTheme } from "./theme";
export { startWorker } from "./worker";

// This runs before the first paint, so a dark page never starts light.
restoreTheme();
closeMenusWhenLeft();
