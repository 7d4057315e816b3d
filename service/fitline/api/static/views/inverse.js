// Reading x back from measured y, as from a calibration curve.

import { Problem, callForJson } from "../service/api.js";
import { Latest } from "../state/latest.js";
import { change, state } from "../state/store.js";
import { cellText, digitsFor, number, percent } from "../text/numbers.js";
import { typedNumber } from "../text/typed.js";
import { byId, element, fill, onSubmit, showText, table, write } from "./dom.js";
import { showOutcome, warningList } from "./outcome.js";

const inverses = new Latest(ask);
const FIELDS = { y: byId("measured"), replicates: byId("replicates") };

onSubmit(byId("inverse-form"), () => change({ asked: "inverse" }));
for (const [name, input] of Object.entries(FIELDS)) {
  input.oninput = () =>
    change({ measured: { ...state.measured, [name]: input.value }, asked: null });
}

export const canInvert = ({ terms, columns }) =>
  Boolean(terms) && columns.length === 1 && columns[0].type !== "category";

export function showInverse({ model, fit, setup, groups, groupLevels, needsWeight }) {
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
        decimal: setup && state.read.decimal,
      },
  );
  showOutcome(byId("inverse-outcome"), outcome, "Reading back");
  fill(
    byId("inverse-answer"),
    [outcome.value],
    () => outcome.value && describe(outcome.value, fit),
  );
}

async function ask({ model, y: typed, replicates, group, weight, decimal }, signal) {
  const texts = typed.split(/,?\s+|;/).filter(Boolean);
  if (/(^|\s)\d{1,3} \d{3}\b/.test(typed) && texts.length === 2) {
    throw new Problem({
      detail: `“${typed}” could be one number or two. Put a semicolon between two.`,
    });
  }
  const y = texts.map((text) => typedNumber(text, "Measured value", decimal));
  const query_weights = weight ? y.map(() => typedNumber(weight, "Weight", decimal)) : undefined;
  const request = { y, replicates: Number(replicates), query_weights, group };
  const answer = await model.use(
    (model_id) =>
      callForJson("POST", "predict/inverse", { json: { model_id, ...request }, signal }),
    signal,
  );
  return { ...answer, texts };
}

function describe(
  { texts, warnings, times, ...found },
  { columns: [column], response = "y", level },
) {
  const rows = texts.map((text, at) => {
    const digits = digitsFor(found.x[at], found.upper[at] - found.lower[at]);
    const [x, lower, upper] = ["x", "lower", "upper"].map((key) =>
      times
        ? cellText(times[key][at]?.replace(/\.\d+/, "") ?? "–", "time")
        : number(found[key][at], digits),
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
