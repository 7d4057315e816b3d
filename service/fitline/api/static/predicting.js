// A prediction for typed values. Once asked for, it follows the model as that changes.

import { predict } from "./api.js";
import { byId, clear, element, setInvalid } from "./dom.js";
import { withPreview } from "./previews.js";
import { typedNumber } from "./typed.js";
import { cellText, digitsFor, number, showError, warningItems } from "./words.js";

let shown = null; // {columns, response, hasInterval, decimal}
let fields = [];
let isFollowing = false;
let latest = 0;

byId("predict-form").onsubmit = (event) => {
  event.preventDefault();
  isFollowing = true;
  answer();
};

export function forgetPrediction() {
  shown = null;
  isFollowing = false;
  latest += 1;
  clear("prediction", "predict-error");
}

/** The fields start with the table's first row, which shows how to write each value. */
export function offerPrediction({ columns }, query, preview) {
  if (JSON.stringify([columns, query.y]) !== JSON.stringify([shown?.columns, shown?.response])) {
    forgetPrediction();
    const first = (name) => preview.rows[0][preview.columns.findIndex((c) => c.name === name)];
    fields = columns.map((column) => field(column, cellText(first(column.name), column.type)));
    byId("predict-fields").replaceChildren(...columns.map(({ name }, index) =>
      element("label", { className: "field" }, name, fields[index])));
  }
  shown = { columns, response: query.y, hasInterval: !query.loss, decimal: query.decimal };
  if (isFollowing) answer();
}

function field({ levels }, value) {
  const made = levels
    ? element("select", {}, ...levels.map((level) => new Option(level, level)))
    : element("input", { value, required: true, autocomplete: "off" });
  if (levels?.includes(value)) made.value = value;
  made.setAttribute("aria-describedby", "predict-error");
  return made;
}

async function ask() {
  const row = shown.columns.map(({ name, type }, index) => {
    const text = fields[index].value.trim();
    const isNumber = type === "number" || (type === "duration" && !text.includes(":"));
    return isNumber && text ? typedNumber(text, name, shown.decimal, `/x/0/${index}`) : text;
  });
  const request = { x: [row], ...(shown.hasInterval && { interval: "prediction" }) };
  return withPreview((id) => predict({ model_id: id, ...request }));
}

async function answer() {
  const turn = (latest += 1);
  const outcome = await ask().catch((error) => error);
  if (turn !== latest) return;
  clear("prediction", "predict-error");
  fields.forEach((input, index) => setInvalid(input, outcome.pointer === `/x/0/${index}`));
  if (outcome instanceof Error) {
    const message = outcome.message.replace(/x\[0\]\[(\d+)\]/g, (_, i) => shown.columns[i].name);
    showError(byId("predict-error"), new Error(message));
  } else {
    show(outcome);
  }
}

function show({ predictions: [value], warnings, ...bounds }) {
  const [lower, upper] = [bounds.lower?.[0] ?? null, bounds.upper?.[0] ?? null];
  const format = (figure) => number(figure, digitsFor(value, upper - lower));
  const range = lower === null || upper === null
    ? ""
    : `Expect a new observation between ${format(lower)} and ${format(upper)} (95% interval).`;
  byId("prediction").replaceChildren(
    element("p", {},
      element("b", {}, value === null ? "No answer" : `${shown.response} = ${format(value)}`),
      element("span", { className: "hint" }, range)),
    element("ul", { className: "warnings" }, ...warningItems(warnings, { withRows: false })),
  );
}
