// The frame around the model on show: its title, and why there is none.

import { problemOfColumns } from "../choices/setup.js";
import { choose, state } from "../state/store.js";
import { plain } from "../text/messages.js";
import { button, byId, write } from "./dom.js";
import { buttons, showOutcome } from "./outcome.js";
import { readOptions } from "./reading.js";

let greeted = state.source;

export function showResult({ isLibrary, keptId, setup, outcome, model }) {
  const hasResult = Boolean(isLibrary ? keptId : setup);
  byId("fit-section").hidden = !hasResult;
  byId("empty").hidden = hasResult;
  write(byId("empty-title"), isLibrary ? "Open a model to use it" : "The fit appears here");
  write(
    byId("empty-hint"),
    isLibrary
      ? "See its plot and report, predict, score a file, or export it as code."
      : "Give a table with one row for each observation, or try an example.",
  );
  write(byId("fit-title"), isLibrary ? (model?.fit.name ?? "Kept model") : "Result");
  showOutcome(byId("fit-outcome"), outcome, isLibrary ? "Opening" : "Fitting", (error) =>
    explain(error, setup),
  );
  byId("stage").classList.toggle("refused", Boolean(outcome.error));
  if (setup && !outcome.isPending && greeted !== state.source) {
    greeted = state.source;
    bringIntoView(byId("fit-section"));
  }
}

/** On a phone the result is below the controls that brought it. */
function bringIntoView(section) {
  if (section.getBoundingClientRect().top > innerHeight / 2) section.scrollIntoView();
}

function explain(error, setup) {
  if (error.pointer === "/formula") return [error.message];
  if (error.message.includes("`match_case`")) {
    return [
      plain(error.message),
      buttons([
        button("Keep them apart", () => choose({ matchCase: true })),
        button("Merge them", () => choose({ matchCase: false })),
      ]),
    ];
  }
  if (error.message.includes('missing to "drop"')) {
    return [
      plain(error.message),
      buttons([button("Leave them out", () => choose({ dropsMissing: true }))]),
    ];
  }
  // Only the service knows which columns an edited formula uses. Its pointer is /row/column.
  const column = setup?.table.columns[error.pointer.split("/")[2]];
  if (error.message.includes("need x above 0")) {
    const isBlank = column?.min <= 0 && error.message.includes(" is 0. Leave");
    const dropZeros = () => choose({ dropsZeros: true, dropsMissing: true });
    return [
      plain(error.message),
      buttons([
        ...(isBlank ? [button("Leave out rows with a 0", dropZeros)] : []),
        button("Use equal weights", () => choose({ weights: {} })),
      ]),
    ];
  }
  if (error.code !== "unreadable_table") return [plain(error.message)];
  return readOptions.explain(problemOfColumns([column]) ?? error);
}
