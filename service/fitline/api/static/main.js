// The path from a table to a model: read it, fit it whenever a choice changes, show the result.

import { Problem, previewTable } from "./api.js";
import { chosenColumns, offerColumns, onColumns } from "./columns.js";
import { byId, clear } from "./dom.js";
import { forgetKept, showCommand } from "./keeping.js";
import { Lane } from "./lane.js";
import { hidePlot, onPlotChange, preparePlot } from "./plot.js";
import { forgetPrediction, offerPrediction } from "./predicting.js";
import { hold, release } from "./previews.js";
import {
  clearReading, onReadOptions, readOptions, showReadError, showReading, startSource,
} from "./reading.js";
import { showReport } from "./report.js";
import { onSource } from "./sources.js";
import {
  chosenModel, followChoice, forgetRange, limitDegree, onTuning, retreatFrom, startTuning,
} from "./tuning.js";
import { showError } from "./words.js";

const reading = new Lane(byId("data-progress"), (error) => showReadError(error, read));
const fitting = new Lane(byId("fit-progress"), showFitError);
let source = null;
let table = null; // once the source is read: {body, options, preview}

function read() {
  const [asked, options] = [source, readOptions()];
  setTable(null);
  reading.submit("Reading", async (signal) => {
    const preview = await previewTable(asked.body, options, signal);
    if (asked !== source) return;
    clearReading();
    showReading(preview);
    offerColumns(preview);
    forgetRange();
    setTable({ body: asked.body, options, preview });
    fit();
  });
}

function setTable(next) {
  table = next;
  byId("empty").hidden = Boolean(table);
  byId("model-section").hidden = byId("fit-section").hidden = !table;
  if (table) return;
  clearReading();
  withdrawResult();
  forgetPrediction();
}

function fit() {
  const asked = table;
  fitting.submit("Fitting", async (signal) => {
    if (asked !== table) return;
    const columns = chosenColumns();
    const query = { ...table.options, ...requireColumns(columns), ...chosenModel() };
    const isWanted = () =>
      asked === table && JSON.stringify(columns) === JSON.stringify(chosenColumns());
    const answer = await hold(asked.body, query, signal).catch((error) => {
      const isTooHigh = error.code === "singular" && error.message.includes("Lower the degree");
      if (!(isTooHigh && isWanted() && retreatFrom(query.degree))) throw error;
      fit();
    });
    if (!answer || !isWanted()) return;
    limitDegree(answer);
    followChoice(answer);
    const showPlot = await preparePlot(answer, signal, fit);
    if (!isWanted()) return;
    // A result that the slider has just passed is still shown: that is what makes it live.
    clearFitErrors();
    showPlot();
    showReport(answer, query.y);
    offerPrediction(answer, query, asked.preview);
    showCommand();
    byId("report").hidden = byId("uses").hidden = false;
  });
}

function requireColumns(columns) {
  if (columns.y !== undefined && columns.x.length) return columns;
  const detail = columns.y === undefined
    ? "No column holds numbers, so there is nothing to predict."
    : "Choose at least one column to predict from.";
  throw new Problem({ detail, errors: [{ pointer: "/x" }] });
}

function clearFitErrors() {
  clear("columns-error", "slider-error", "fit-error");
  byId("no-fit").hidden = true;
}

/** Numbers from an earlier choice must not pass for those of the present one. */
function withdrawResult() {
  clearFitErrors();
  hidePlot();
  release();
  byId("report").hidden = byId("uses").hidden = true;
}

function showFitError(error) {
  withdrawResult();
  if (!table) return;
  const slot = slotFor(error);
  if (slot === "data-error") showReadError(error);
  else showError(byId(slot), error, fit);
  byId("to-cause").href = `#${slot}`;
  byId("no-fit").hidden = byId("fit-section").contains(byId(slot));
}

function slotFor({ code, pointer = "", message }) {
  if (code === "unreadable_table") return "data-error";
  if (/^\/(degree|k|span)\b/.test(pointer)) return "slider-error";
  if (/Lower the degree|fewer terms|terms at degree/.test(message)) return "slider-error";
  return /^\/(x|y|categorical|\d)/.test(pointer) ? "columns-error" : "fit-error";
}

onSource((next) => {
  source = next;
  startSource(source.name);
  startTuning(source.model);
  forgetKept();
  read();
});
onReadOptions(read);
onColumns(() => {
  forgetRange();
  fit();
});
onTuning(fit);
onPlotChange(fit);
