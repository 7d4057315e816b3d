// Reading x back from measured y, as from a calibration curve.

import { Problem } from "../service/api.js";
import { askModel } from "../service/model.js";
import { readTyped } from "../service/typed.js";
import { Latest } from "../state/latest.js";
import { change, state } from "../state/store.js";
import { digitsFor, number, percent, timeInWords, unmistakable } from "../text/numbers.js";
import { byId, element, fill, showText, table, write } from "./dom.js";
import { showOutcome, warningList } from "./outcome.js";
import { asksFor, explainTyped } from "./typing.js";

const DAYS_THAT_HIDE_THE_HOUR = 2; // as the width of an interval
const inverses = new Latest(ask);
const FIELDS = { y: byId("measured"), replicates: byId("replicates") };

asksFor("inverse", byId("inverse-form"));
for (const [name, input] of Object.entries(FIELDS)) {
  input.oninput = () =>
    change({ measured: { ...state.measured, [name]: input.value }, asked: null });
}

export const canInvert = ({ terms, columns }) =>
  Boolean(terms) && columns.length === 1 && columns[0].type !== "category";

export function showInverse({ model, fit, setup, fitted, groups, groupLevels, needsWeight }) {
  write(byId("measured-name"), `Measured ${fit?.response ?? "y"}`);
  for (const [name, input] of Object.entries(FIELDS)) showText(input, state.measured[name]);
  const needsGroup = Boolean(groups) && !groupLevels;
  byId("inverse-hint").hidden = !needsGroup;
  byId("inverse-form").hidden = needsGroup;
  const outcome = inverses.to(
    model &&
      !needsGroup &&
      state.asked === "inverse" && {
        model,
        ...state.measured,
        group: groupLevels,
        weight: needsWeight && state.weight,
        fitted,
        answers: state.answers,
      },
  );
  showOutcome(byId("inverse-outcome"), outcome, "Reading back", explainTyped);
  fill(
    byId("inverse-answer"),
    [outcome.value],
    () => outcome.value && describe(outcome.value, fit, setup?.table),
  );
}

/** Semicolons part the values, and so do spaces, but not that in 3,50 €. */
function valuesIn(typed) {
  return typed.split(";").flatMap((part) => {
    const texts = part.split(/,?\s+(?=[-−+$£€]?[.,]?\d)/).filter((text) => text.trim());
    if (texts.length !== 2 || !/(^|\s)[-−+]?\d{1,3}\s\d{3}\b/.test(part)) return texts;
    throw new Problem({
      detail: `“${part.trim()}” could be one number or two. Put a semicolon between two.`,
    });
  });
}

async function ask({ model, y: typed, replicates, group, weight, ...how }, signal) {
  const read = (name, texts) =>
    readTyped(
      texts.map((text) => ({ name, type: "number", text })),
      how,
      signal,
    );
  const y = await read("Measured value", valuesIn(typed));
  const [ofOne] = await read("Weight", weight ? [weight] : []);
  const query_weights = weight ? y.map(() => ofOne) : undefined;
  const request = { y, replicates: Number(replicates), query_weights, group };
  const answer = await askModel(model, "predict/inverse", request, signal);
  return { ...answer, texts: y.map(unmistakable) };
}

/** As far as a preview shows. A kept model has none. */
function hasDatesOnly(preview, { name }) {
  const at = preview?.columns.findIndex((column) => column.name === name) ?? -1;
  if (at < 0) return false;
  const { min, max } = preview.columns[at];
  const times = [min, max, ...preview.rows.map((row) => row[at])];
  return times.every((time) => !time || time.endsWith("T00:00:00Z"));
}

function describe(
  { texts, warnings, times, ...found },
  { columns: [column], response = "y", level },
  preview,
) {
  const rows = texts.map((text, at) => {
    const width = found.upper[at] - found.lower[at];
    const isDate = times && (width >= DAYS_THAT_HIDE_THE_HOUR || hasDatesOnly(preview, column));
    const time = (iso) => (iso ? timeInWords(iso.replace(isDate ? /T.*/ : /\.\d+/, "")) : "–");
    const [x, lower, upper] = ["x", "lower", "upper"].map((key) =>
      times ? time(times[key][at]) : number(found[key][at], digitsFor(found.x[at], width)),
    );
    return [text, element("b", {}, x), found.lower[at] === null ? "–" : `${lower} to ${upper}`];
  });
  const name = column.type === "number" || times ? column.name : `${column.name}, in days`;
  return [
    table([response, name, `${percent(level)} interval`], rows, () => true),
    warningList(
      warnings,
      texts.length > 1 && ((at) => `For ${at.map((row) => texts[row]).join("; ")}.`),
    ),
  ];
}
