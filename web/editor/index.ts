// The app reaches this bundle as the global `editor`: see web/src/bin/app/editor.rs.

import { adoptEditorStyles } from "./adopted-styles";
import { startFrame } from "./frame";
import { convertTexts } from "./long-texts";
import { finishPastesInTime } from "./pasting";
import { startWorkerEarly } from "./worker";

export { drawCost, showCostOf } from "./cost";
export { copy, download, inclusionsOf, pickFiles, watchDrops } from "./files";
export { switchTheme } from "./frame";
export { showInclude } from "./included";
export { drawLds } from "./lds";
export { textFrom, wholeOf } from "./pane";
export { Panes } from "./panes";
export { reportedOutput } from "./report";
export { revealCurrent, SecondPane } from "./second";
export { makeSplitter } from "./splitter";
export { postQuery, startReader, startWorker } from "./worker";

startFrame("index");
startWorkerEarly(convertTexts);
finishPastesInTime();
adoptEditorStyles();
