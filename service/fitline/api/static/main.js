// On every change of the state, work out what follows from it, and let each view show its part.

import { present } from "./state/present.js";
import { saveWork, savedWork } from "./state/session.js";
import { change, onChange, state } from "./state/store.js";
import { showColumns } from "./views/columns.js";
import { showComparison } from "./views/comparison.js";
import { byId } from "./views/dom.js";
import { keepingFocus } from "./views/focus.js";
import { showGroups } from "./views/groups.js";
import { showKeeping } from "./views/keeping.js";
import { showLibrary } from "./views/library.js";
import { showManaging } from "./views/managing.js";
import { showPlot } from "./views/plot.js";
import { showReading } from "./views/reading.js";
import { showReport } from "./views/report.js";
import { showResult } from "./views/result.js";
import { showSources } from "./views/sources.js";
import { showTuning } from "./views/tuning.js";
import { showUses } from "./views/uses.js";

const VIEWS = [
  showPlace,
  showSources,
  showReading,
  showColumns,
  showLibrary,
  showTuning,
  showGroups,
  showPlot,
  showComparison,
  showReport,
  showUses,
  showKeeping,
  showManaging,
  showResult,
];

function showPlace({ isLibrary, keptId, model }) {
  byId("data").hidden = isLibrary;
  byId("library").hidden = !isLibrary;
  document.body.dataset.place = keptId ? "model" : isLibrary ? "library" : "fit";
  byId("to-fit").ariaCurrent = isLibrary ? null : "page";
  byId("to-library").ariaCurrent = isLibrary ? "page" : null;
  const subject = isLibrary ? (model?.fit.name ?? "Kept models") : state.source?.name;
  document.title = subject ? `${subject} · fitline` : "fitline";
}

let pending = 0;

// Taking away a field that was being edited fires its events, which must wait for their turn.
onChange(() => {
  pending += 1;
  if (pending > 1) return;
  try {
    for (let done = 0; done < pending;) {
      done = pending;
      const now = present();
      keepingFocus(() => VIEWS.forEach((show) => show(now)));
    }
  } finally {
    pending = 0;
  }
  saveWork();
});

window.addEventListener("hashchange", () => {
  if (location.hash !== state.route) change({ route: location.hash, asked: null, group: null });
});
change(savedWork());
