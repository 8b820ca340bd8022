// The app reaches this bundle as the global `editor`: see web/src/bin/app/editor.rs.

import { adoptEditorStyles } from "./adopted-styles";
import { buildLongTexts } from "./long-texts";
import { closeMenusWhenLeft } from "./menus";
import { startPage } from "./programs";
import { restoreTheme } from "./theme";
import { startWorkerEarly } from "./worker";

export { copy, download, pickFiles, watchDrops } from "./files";
export { Panes } from "./panes";
export { reportedOutput } from "./report";
export { revealCurrent, SecondPane } from "./second";
export { makeSplitter } from "./splitter";
export { switchTheme } from "./theme";
export { startWorker } from "./worker";

// This runs before the first paint, so a dark page never starts light.
restoreTheme();
startPage();
startWorkerEarly(buildLongTexts);
adoptEditorStyles();
closeMenusWhenLeft();
