// A prediction for typed values. Once asked for, it follows the model as that changes.

import { askModel } from "../service/model.js";
import { readTyped } from "../service/typed.js";
import { Latest } from "../state/latest.js";
import { change, own, state } from "../state/store.js";
import {
  cellText,
  digitsFor,
  number,
  percent,
  timeInWords,
  unmistakable,
} from "../text/numbers.js";
import { asOptions, byId, element, field, fill, hint, showOptions, showText } from "./dom.js";
import { showOutcome, warningList } from "./outcome.js";
import { asksFor, explainTyped } from "./typing.js";

const EXAMPLES = { time: "2024-01-31", duration: "1:30:00" };
const predictions = new Latest(ask);

asksFor("predict", byId("predict-form"));

export function showPrediction(now) {
  const { model, fit, setup, fitted, needsWeight, hasInterval } = now;
  const columns = now.groups ? inputsOfGroups(now) : (fit?.columns ?? []);
  const cells = columns.map((column) => ({ ...column, text: textFor(column, setup?.table) }));
  const weight = needsWeight ? state.weight.trim() : "";
  const outcome = predictions.to(
    model &&
      state.asked === "predict" && {
        model,
        cells,
        weight,
        fitted,
        answers: state.answers,
        interval: hasInterval && (!needsWeight || weight) ? "prediction" : undefined,
      },
  );
  if (fit) showFields(cells, outcome.error);
  showOutcome(byId("predict-outcome"), outcome, "Predicting", (error) => explain(error, cells));
  fill(byId("prediction"), [outcome.value], () => outcome.value && describe(outcome.value, fit));
}

/** A row also says which group it is in. Where not all are listed, it is typed. */
function inputsOfGroups({ shown, groups, group, fit }) {
  const { by, n_groups } = shown.fit;
  const fitted = group ? [group] : groups.filter(({ error }) => !error);
  const category = (name, levelsOf) => ({
    name,
    type: "category",
    levels:
      group || n_groups === groups.length ? [...new Set(fitted.flatMap(levelsOf))] : undefined,
  });
  return [
    ...by.map((name) => category(name, ({ key }) => key[name])),
    ...(fit.columns ?? []).map((column, at) =>
      column.levels ? category(column.name, ({ columns }) => columns[at].levels) : column,
    ),
  ];
}

/** A field starts with the table's first value, which shows how to write one. */
function textFor({ name, type, levels }, table) {
  const at = table?.columns.findIndex((column) => column.name === name);
  const cell = table?.rows.map((row) => row[at]).find((each) => each !== null);
  const first = typeof cell === "number" && !levels ? unmistakable(cell) : cellText(cell, type);
  const offers = [own(state.typed, name), first, levels?.[0]];
  return offers.find((text) => text !== undefined && (!levels || levels.includes(text)));
}

function showFields(cells, error) {
  const slot = byId("predict-fields");
  fill(slot, [JSON.stringify(cells.map(({ name, type, levels }) => [name, type, !levels]))], () =>
    cells.map(({ name, type, levels }) =>
      field(
        name,
        element(levels ? "select" : "input", {
          required: true,
          ...(!levels && { type: "text", autocomplete: "off", placeholder: EXAMPLES[type] ?? "" }),
          oninput: ({ target }) =>
            change({ typed: { ...state.typed, [name]: target.value }, asked: null }),
        }),
      ),
    ),
  );
  cells.forEach(({ levels, text }, at) => {
    const control = slot.children[at].lastElementChild;
    if (levels) showOptions(control, asOptions(levels), text);
    else showText(control, text);
    control.setAttribute("aria-invalid", Boolean(error) && cells[at] === cellAtFault(error, cells));
  });
}

async function ask({ model, cells, weight, interval, ...how }, signal) {
  const weights = interval && weight ? [{ name: "Weight", type: "number", text: weight }] : [];
  const values = await readTyped([...cells, ...weights], how, signal);
  const request = {
    x: [Object.fromEntries(cells.map(({ name }, at) => [name, values[at]]))],
    interval,
    query_weights: weights.length ? values.slice(-1) : undefined,
  };
  const answer = await askModel(model, "predict", request, signal);
  const understood = [...cells, ...weights].map((cell, at) => echo(cell, values[at]));
  return { ...answer, understood };
}

function echo({ name, type }, value) {
  const format = { category: String, time: timeInWords }[type] ?? unmistakable;
  return `${name} = ${format(value)}${type === "duration" ? " days" : ""}`;
}

const cellAtFault = ({ pointer, field: name }, cells) =>
  cells.find(
    (cell) =>
      cell.name === name ||
      pointer === `/x/0/${cell.name.replaceAll("~", "~0").replaceAll("/", "~1")}`,
  );

function explain(error, cells) {
  const cell = cellAtFault(error, cells);
  const [words, remedies] = explainTyped(error);
  return [words.replace(/^At x\[0\]\S*, /, () => (cell ? `${cell.name}: ` : "")), remedies];
}

function describe(
  { predictions: [value], warnings, understood, ...bounds },
  { response = "y", level },
) {
  const [lower, upper] = [bounds.lower?.[0] ?? null, bounds.upper?.[0] ?? null];
  const format = (figure) => number(figure, digitsFor(value, upper - lower));
  return [
    element(
      "div",
      {},
      element("b", {}, value === null ? "No answer" : `${response} = ${format(value)}`),
      hint(`For ${understood.join("; ")}.`),
      lower !== null &&
        upper !== null &&
        hint(
          `Expect a new observation between ${format(lower)} and ${format(upper)} (${percent(level)} interval).`,
        ),
    ),
    warningList(warnings),
  ];
}
