// Predictions for each row of a file, to download.

import { problemOfColumns } from "../choices/setup.js";
import { previewScored } from "../service/scored.js";
import { Latest } from "../state/latest.js";
import { change, state } from "../state/store.js";
import { dataRows } from "../text/messages.js";
import { MARK_NAMES, count, number, share } from "../text/numbers.js";
import { byId, element, fill, hint, revokeUrl, showOptions, withUrl, write } from "./dom.js";
import { showOutcome, warningList } from "./outcome.js";
import { ReadOptions } from "./read-options.js";
import { describe } from "./reading.js";
import { filePicker, score } from "./sources.js";

const readings = new Latest(previewScored);
const scores = new Latest(ask, ({ file }) => revokeUrl(file));
const set = (patch) => change({ scoring: { ...state.scoring, ...patch } });
const chooseFile = filePicker(byId("score-file"), score);
const readOptions = new ReadOptions(
  byId("score-source"),
  () => state.scoring,
  (read) => set({ read }),
  chooseFile,
);

byId("choose-scored").onclick = chooseFile;
byId("score-weights").onchange = ({ target }) => set({ weights: target.value });

export function showScoring({ model, fit, fitted, needsWeight, hasInterval }) {
  const { source, read } = state.scoring ?? {};
  const quantities = fit?.columns?.filter(({ type }) => type !== "category") ?? [];
  const numbers = [fit?.response, state.scoring?.weights].map((name) => ({ name, type: "number" }));
  const reading = readings.to(
    source && fit && { source, read, fitted, wanted: [...quantities, ...numbers] },
    (before) => before.source === source,
  );
  const columns = reading.value?.columns ?? [];
  const named = (name) => columns.find((column) => column.name === name);
  const weights = needsWeight && hasInterval ? named(state.scoring?.weights) : undefined;
  const truth = named(fit?.response);
  const fault = problemOfColumns([...quantities.map(({ name }) => named(name)), weights]);
  const scored = scores.to(
    model &&
      reading.value &&
      !fault && {
        model,
        source,
        query: {
          ...read,
          ...reading.value.inherited,
          unknown: "null",
          query_weights: weights?.name,
          interval: hasInterval && (weights || !needsWeight) ? "prediction" : undefined,
        },
        y: truth?.n_distinct && truth.type !== "category" ? truth.name : undefined,
      },
  );
  const outcome = reading.value ? (fault ? { error: fault } : scored) : reading;

  byId("score-source").hidden = !source;
  showOutcome(byId("score-outcome"), outcome, "Scoring", readOptions.explain);
  fill(byId("scored"), [scored.value], () => scored.value && result(scored.value, source));
  if (!source) return;
  write(byId("score-name"), source.name);
  write(byId("score-reading"), reading.value && howRead(reading.value));
  readOptions.show(reading, outcome.error);
  const numeric = columns.filter(({ type }) => type === "number").map(({ name }) => [name, name]);
  showOptions(
    byId("score-weights"),
    [["", "None, and no intervals"], ...numeric],
    weights?.name ?? "",
  );
  byId("score-weights").parentElement.hidden = !(needsWeight && hasInterval);
}

function howRead(table) {
  const { decimal, date_format } = table.inherited;
  const ways = [decimal && `a decimal ${MARK_NAMES[decimal]}`, date_format && "its form of dates"];
  const taken = ways.filter(Boolean).join(" and ");
  return describe(table) + (taken && ` Read like the fitted table, with ${taken}.`);
}

/** The table itself comes with only the codes of its warnings, so their rows are asked for too. */
function ask({ model, source, query, y }, signal) {
  return model.use(async (model_id) => {
    const post = (more, headers) =>
      source.post("predict/table", { ...query, ...more, model_id }, { headers, signal });
    const { predictions, metrics, warnings } = await (await post({ y })).json();
    const file = withUrl(await (await post({}, { Accept: "text/csv" })).blob());
    return {
      file,
      metrics,
      warnings,
      y,
      answered: predictions.filter((value) => value !== null).length,
    };
  }, signal);
}

function result({ file, metrics, warnings, y, answered }, source) {
  const download = `${source.name.replace(/(\.\w{1,7})?(\.gz)?$/, "")}-scored.csv`;
  return [
    warningList(warnings, dataRows),
    element(
      "div",
      { className: "heading" },
      element(
        "div",
        {},
        `${count(answered, "row")} predicted.`,
        metrics &&
          hint(
            `Against its own ${y}: R² ${share(metrics.r_squared)}, typical miss ${number(metrics.rmse)}.`,
          ),
      ),
      element("a", { className: "button primary", href: file.url, download }, "Download CSV"),
    ),
  ];
}
