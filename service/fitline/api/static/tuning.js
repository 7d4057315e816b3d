// The kind of model, and the slider for its degree, k or span.

import { byId, checkedValue } from "./dom.js";
import { number } from "./words.js";

const [slider, automatic, robust] = ["slider", "automatic", "robust"].map(byId);
const STEPS_PER_DOUBLING = 6;
const PARAMETERS = {
  linear: { name: "degree", label: "Degree", min: 1, max: 20, step: 1, start: 1 },
  lwlr: { name: "k", label: "Width k", min: -30, max: 30, step: 1, start: 0 },
  loess: { name: "span", label: "Span", min: 0.02, max: 1, step: 0.01, start: 0.75 },
};

// k is in the units of x, so its slider scales the automatic choice: `{k, unit}` once known.
let baseWidth = null;
// The lowest degree for which the service found too few distinct values.
let refusedDegree = Infinity;

const model = () => checkedValue("model");

export function onTuning(changed) {
  byId("kinds").onchange = () => {
    resetSlider();
    changed();
  };
  slider.oninput = () => {
    automatic.checked = false;
    refresh();
    changed();
  };
  automatic.onchange = robust.onchange = () => {
    refresh();
    changed();
  };
}

export function startTuning(kind = "linear") {
  document.querySelector(`[name=model][value=${kind}]`).checked = true;
  robust.checked = false;
  resetSlider();
}

function resetSlider() {
  const { label, min, max, step, start } = PARAMETERS[model()];
  Object.assign(slider, { min, max, step, value: start });
  byId("slider-name").textContent = label;
  automatic.checked = false;
  forgetRange();
}

/** Other columns have other units, and allow other degrees. */
export function forgetRange() {
  baseWidth = null;
  refusedDegree = Infinity;
  slider.max = PARAMETERS[model()].max;
  refresh();
}

export function chosenModel() {
  const resistance = model() === "linear" ? { loss: "huber" } : { robust: true };
  return {
    model: model(),
    [PARAMETERS[model()].name]: automatic.checked ? "auto" : sliderValue(),
    ...(robust.checked && resistance),
  };
}

/** End the slider at the last degree that leaves a row to spare. */
export function limitDegree(fit) {
  if (fit.model !== "linear" || model() !== "linear") return;
  let highest = fit.degree;
  const ceiling = Math.min(PARAMETERS.linear.max, refusedDegree - 1);
  while (highest < ceiling && countTerms(fit.columns, highest + 1) < fit.n_used) highest += 1;
  slider.max = highest;
  if (!automatic.checked) refresh();
}

/** Numbers have powers. A category multiplies the other columns, but not itself. */
function countTerms(columns, degree) {
  const ofDegree = Array.from({ length: degree + 1 }, (_, d) => (d ? 0 : 1));
  for (const { levels } of columns) {
    const before = [...ofDegree];
    for (let d = 1; d <= degree; d += 1) {
      ofDegree[d] += levels ? (levels.length - 1) * before[d - 1] : ofDegree[d - 1];
    }
  }
  return ofDegree.reduce((sum, terms) => sum + terms);
}

/** Replicates allow fewer degrees than their rows suggest, which only a refusal shows. */
export function retreatFrom(degree) {
  if (model() !== "linear" || !(degree > 1)) return false;
  refusedDegree = Math.min(refusedDegree, degree);
  slider.max = Math.min(slider.max, degree - 1);
  refresh();
  return true;
}

/** Move the slider to what the service chose. */
export function followChoice(fit) {
  if (!automatic.checked || fit.model !== model() || !fit.selection) return;
  if (fit.model === "lwlr") {
    const isTime = fit.columns.length === 1 && fit.columns[0].type === "time";
    baseWidth = { k: [fit.k].flat(), unit: isTime ? " days" : "" };
    Object.assign(slider, widthRange(fit.selection), { value: 0 });
  } else {
    slider.value = fit.span ?? fit.degree;
  }
  refresh();
  showValue(fit[PARAMETERS[fit.model].name]);
}

/** As far as the service searched, within reason, and always some way to each side. */
function widthRange({ candidates, loo_mse }) {
  const errors = loo_mse.map((error) => error ?? Infinity);
  const chosen = candidates[errors.lastIndexOf(Math.min(...errors))];
  const steps = (ratio, fewest, most) =>
    Math.round(STEPS_PER_DOUBLING * Math.min(Math.max(Math.log2(ratio), fewest), most));
  return {
    min: -steps(chosen / candidates[0], 3, 12),
    max: steps(candidates.at(-1) / chosen, 1, 6),
  };
}

function sliderValue() {
  if (model() !== "lwlr") return slider.valueAsNumber;
  const factor = 2 ** (slider.valueAsNumber / STEPS_PER_DOUBLING);
  return baseWidth.k.map((k) => Number((k * factor).toPrecision(3)));
}

function refresh() {
  const needsChoice = model() === "lwlr" && !baseWidth;
  const cannotChoose = model() === "linear" && robust.checked; // "auto" needs the squared loss
  slider.disabled = needsChoice;
  automatic.disabled = needsChoice || cannotChoose;
  if (automatic.disabled) automatic.checked = needsChoice;
  showValue(automatic.checked ? [] : sliderValue());
}

function showValue(value) {
  const values = [value].flat();
  const unit = model() === "lwlr" && values.length ? baseWidth.unit : "";
  const text = values.length ? number(values[0], 3) + (values.length > 1 ? ", …" : unit) : "…";
  byId("slider-value").textContent = text;
  slider.setAttribute("aria-valuetext", text);
}
