// A prediction for typed values. Once asked for, it follows the model as that changes.

import { callForJson } from "../service/api.js";
import { Latest } from "../state/latest.js";
import { change, own, state } from "../state/store.js";
import { plain } from "../text/messages.js";
import { cellText, digitsFor, number, percent } from "../text/numbers.js";
import { typedNumber } from "../text/typed.js";
import { byId, element, field, fill, hint, onSubmit, showOptions, showText } from "./dom.js";
import { showOutcome, warningList } from "./outcome.js";

const EXAMPLES = { time: "2024-01-31", duration: "1:30:00" };
const OTHER_WAYS = { time: "2024-01-31 09:30", duration: "a number of days" };
const predictions = new Latest(ask);

onSubmit(byId("predict-form"), () => change({ asked: "predict" }));

export function showPrediction(now) {
  const { model, fit, setup, needsWeight, hasInterval } = now;
  const columns = now.groups ? inputsOfGroups(now) : (fit?.columns ?? []);
  const cells = columns.map((column) => ({ ...column, text: textFor(column, setup?.table) }));
  const weight = needsWeight ? state.weight.trim() : "";
  const outcome = predictions.to(
    model &&
      state.asked === "predict" && {
        model,
        cells,
        weight,
        decimal: setup && state.read.decimal,
        interval: hasInterval && (!needsWeight || weight) ? "prediction" : undefined,
      },
  );
  if (fit) showFields(cells, outcome.error);
  showOutcome(byId("predict-outcome"), outcome, "Predicting", (error) => [inWords(error, cells)]);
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
  const first = cellText(
    table?.rows.map((row) => row[at]).find((cell) => cell !== null),
    type,
  );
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
    if (levels)
      showOptions(
        control,
        levels.map((level) => [level, level]),
        text,
      );
    else showText(control, text);
    control.setAttribute("aria-invalid", Boolean(error) && cells[at] === cellAtFault(error, cells));
  });
}

async function ask({ model, cells, weight, interval, decimal }, signal) {
  const row = cells.map(({ name, type, text }) => {
    const isNumber = type === "number" || (type === "duration" && !text.includes(":"));
    return [name, isNumber ? typedNumber(text, name, decimal) : text.trim()];
  });
  const query_weights = interval && weight ? [typedNumber(weight, "Weight", decimal)] : undefined;
  const request = { x: [Object.fromEntries(row)], interval, query_weights };
  return model.use(
    (model_id) => callForJson("POST", "predict", { json: { model_id, ...request }, signal }),
    signal,
  );
}

const cellAtFault = ({ pointer, field: name }, cells) =>
  cells.find(
    (cell) =>
      cell.name === name ||
      pointer === `/x/0/${cell.name.replaceAll("~", "~0").replaceAll("/", "~1")}`,
  );

function inWords(error, cells) {
  const cell = cellAtFault(error, cells);
  if (EXAMPLES[cell?.type])
    return `${cell.name}: write it as ${EXAMPLES[cell.type]}, or as ${OTHER_WAYS[cell.type]}.`;
  return plain(error.message).replace(/^At x\[0\]\S*, /, () => (cell ? `${cell.name}: ` : ""));
}

function describe({ predictions: [value], warnings, ...bounds }, { response = "y", level }) {
  const [lower, upper] = [bounds.lower?.[0] ?? null, bounds.upper?.[0] ?? null];
  const format = (figure) => number(figure, digitsFor(value, upper - lower));
  return [
    element(
      "div",
      {},
      element("b", {}, value === null ? "No answer" : `${response} = ${format(value)}`),
      lower !== null &&
        upper !== null &&
        hint(
          `Expect a new observation between ${format(lower)} and ${format(upper)} (${percent(level)} interval).`,
        ),
    ),
    warningList(warnings),
  ];
}
