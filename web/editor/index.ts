// The app reaches this bundle as the global `editor`: see web/src/bin/app/editor.rs.

import { adoptEditorStyles } from "./adopted-styles";
import { convertTexts } from "./long-texts";
import { closeMenusWhenLeft } from "./menus";
import { finishPastesInTime } from "./pasting";
import { startPage } from "./programs";
import { restoreTheme } from "./theme";
import { startWorkerEarly } from "./worker";

export { copy, download, inclusionsOf, pickFiles, watchDrops } from "./files";
export { wholeOf } from "./pane";
export { Panes } from "./panes";
export { reportedOutput } from "./report";
export { revealCurrent, SecondPane } from "./second";
export { makeSplitter } from "./splitter";
export { switchTheme } from "./theme";
export { postQuery, startWorker } from "./worker";

// This runs before the first paint, so a dark page never starts light.
restoreTheme();
startPage();
startWorkerEarly(convertTexts);
finishPastesInTime();
adoptEditorStyles();
closeMenusWhenLeft();
