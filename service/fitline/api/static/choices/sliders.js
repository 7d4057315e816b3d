// The slider of each kind of model: its range and value, and the choice that a move makes.
//
// A slider is {label, unit, isAutomatic, canBeAutomatic, min, max, position, value, at, of, automatic}.
// `at(position)` and `of(value)` give choices. The value is undefined until the service has chosen.

import { daysInWords } from "../text/numbers.js";

const STEPS_PER_DOUBLING = 6;
const HIGHEST_DEGREE = 20;
const MOST_TERMS = 1000;
const FEWEST_NEIGHBOURS = 4;

const stepsTo = (ratio) => Math.round(STEPS_PER_DOUBLING * Math.log2(ratio));
const ratioAt = (steps) => 2 ** (steps / STEPS_PER_DOUBLING);
const rounded = (value) => Number(value.toPrecision(3));

/** `fit` is the one for this setup, if it has arrived. An edited formula has its own degrees. */
export function sliderFor(setup, fit) {
  if (setup.kind === "linear" && setup.formula) return null;
  const make = { linear: degreeSlider, lwlr: widthSlider, loess: spanSlider }[setup.kind];
  const slider = { unit: "", canBeAutomatic: true, ...make(setup, fit) };
  const { min, max, position = min } = slider;
  return { ...slider, min: Math.min(min, position), max: Math.max(max, position) };
}

function degreeSlider(setup, fit) {
  const isAutomatic = setup.degree === "auto";
  const value = isAutomatic ? fit?.degree : setup.degree;
  const of = (degree) => ({ degree: Math.min(Math.max(Math.round(degree), 1), HIGHEST_DEGREE) });
  return {
    label: "Degree",
    min: 1,
    max: highestDegree(setup),
    position: value,
    value,
    at: of,
    of,
    isAutomatic,
    canBeAutomatic: setup.canChooseDegree,
    automatic: { degree: "auto" },
  };
}

/** The last that the distinct values can carry, and that leaves a row to spare. */
function highestDegree({ x, y, by, table }) {
  const gaps = Math.max(y?.n_missing ?? 0, ...x.map(({ column }) => column.n_missing ?? 0));
  const rows = (table.n_rows - gaps) / (by?.n_distinct ?? 1);
  const powers = x.map(({ form, column }) =>
    form === "category" ? 1 : (column.n_distinct ?? 2) - 1,
  );
  const ceiling = Math.min(
    HIGHEST_DEGREE,
    powers.reduce((sum, power) => sum + power, 0),
  );
  let degree = 1;
  while (degree < ceiling && countTerms(x, powers, degree + 1) < Math.min(rows, MOST_TERMS))
    degree += 1;
  return degree;
}

/** Numbers have powers. A category multiplies the other columns, but not itself. */
function countTerms(x, powers, degree) {
  let ofDegree = Array.from({ length: degree + 1 }, (_, d) => (d ? 0 : 1));
  x.forEach(({ form, column }, at) => {
    const width = form === "category" ? (column.n_distinct ?? 2) - 1 : 1;
    ofDegree = ofDegree.map((terms, d, before) =>
      before
        .slice(Math.max(d - powers[at], 0), d)
        .reduce((sum, lower) => sum + width * lower, terms),
    );
  });
  return ofDegree.reduce((sum, terms) => sum + terms);
}

function spanSlider({ span, table }, fit) {
  const isAutomatic = span === "auto";
  const value = isAutomatic ? fit?.span : span;
  return {
    label: "Span",
    min: stepsTo(Math.min(FEWEST_NEIGHBOURS / table.n_rows, 0.5)),
    max: 0,
    position: value && stepsTo(value),
    value,
    isAutomatic,
    automatic: { span: "auto" },
    at: (position) => ({ span: rounded(ratioAt(position)) }),
    of: (typed) => ({ span: typed }),
  };
}

/** It scales the automatic widths together, or a guess at them where the service gave none. */
function widthSlider(setup, fit) {
  const { k, scope, x } = setup;
  const isAutomatic = k === "auto";
  const base = isAutomatic ? (chosenWidths(fit) ?? guessedWidths(x)) : k.base;
  const first = isAutomatic ? fit?.k && base.widths[0] : k.widths[0];
  const isSingle = base.widths.length === 1;
  const isTime =
    isSingle && ["time", "duration"].includes((x[0]?.column ?? fit?.columns?.[0])?.type);
  const [daysPerUnit, unit] = isTime ? daysInWords(first ?? base.widths[0]) : [1, ""];
  const scale = isSingle ? daysPerUnit : base.widths[0];
  const times = (ratio, round) => ({
    k: { scope, base, widths: base.widths.map((width) => round(width * ratio)) },
  });
  return {
    label: "Width k",
    unit: isSingle ? unit : "× each column’s own",
    min: base.min,
    max: base.max,
    position: first && stepsTo(first / base.widths[0]),
    value: first && first / scale,
    isAutomatic,
    automatic: { k: undefined },
    at: (position) => times(ratioAt(position), position ? rounded : Number),
    of: (typed) =>
      times((typed * scale) / base.widths[0], (width) => Number(width.toPrecision(12))),
  };
}

/** The range is as far as the service searched, within reason, and some way to each side. */
function chosenWidths(fit) {
  if (!fit?.selection) return null;
  const { candidates, loo_mse } = fit.selection;
  const errors = loo_mse.map((error) => error ?? Infinity);
  const best = candidates[errors.lastIndexOf(Math.min(...errors))];
  const steps = (ratio, least, most) => stepsTo(Math.min(Math.max(ratio, least), most));
  return {
    widths: [fit.k].flat(),
    neighbours: fit.neighbours,
    min: -steps(best / candidates[0], 8, 4096),
    max: steps(candidates.at(-1) / best, 2, 64),
  };
}

function guessedWidths(x) {
  const widths = x.map(({ form, column: { type, min, max } }) => {
    const days = (Date.parse(max) - Date.parse(min)) / 86_400_000;
    const range = type === "time" ? days : form === "log" ? Math.log(max / min) : max - min;
    return form !== "category" && range > 0 && range < Infinity ? rounded(range / 20) : 0.5;
  });
  return { widths: widths.length ? widths : [1], min: -stepsTo(256), max: stepsTo(32) };
}
