// A fit in plain words: its warnings, metrics and coefficients.

import { byId, element, table } from "./dom.js";
import { digitsFor, number, warningItems } from "./words.js";

export function showReport(fit, response) {
  byId("warnings").replaceChildren(...warningItems(fit.warnings));
  byId("metrics").replaceChildren(...metrics(fit, response).map(([name, value, meaning]) =>
    element("div", {},
      element("dt", {}, name),
      element("dd", {}, element("b", {}, value), element("small", {}, meaning)))));
  byId("coefficients").replaceChildren(...(fit.terms ? [coefficients(fit, response)] : []));
  byId("equation").textContent = fit.equation ?? "";
  byId("equation-details").hidden = !fit.equation;
}

function metrics({ metrics: { r_squared, rmse, loo_rmse }, n_used }, response) {
  return [
    ["R²", r_squared, share, `share of the variation in ${response} explained`],
    ["Typical miss", rmse, number, "on the rows fitted (RMSE)"],
    ["Miss on new rows", loo_rmse, number, "leaving out each in turn"],
    ["Rows", n_used, number, "used in the fit"],
  ]
    .filter(([, value]) => value !== undefined)
    .map(([name, value, format, meaning]) => [name, value === null ? "–" : format(value), meaning]);
}

/** Calibration curves differ in the fifth decimal. Only a perfect fit shows as 1. */
function share(value) {
  const text = value.toFixed(5).replace("-", "−");
  if (text !== "1.00000") return text;
  return value < 1 ? "> 0.99999" : "1";
}

function coefficients(fit, response) {
  const isPlain = fit.degree === 1; // a power or a product has no meaning by itself
  const rows = fit.terms.map((term, index) => {
    const digits = digitsFor(term.estimate, term.std_error);
    const range = [term.lower, term.upper].map((end) => number(end, digits)).join(" to ");
    const cells = [term.name, number(term.estimate, digits), term.lower === null ? "–" : range];
    cells.push(term.p_value !== null && term.p_value < 0.001 ? "< 0.001" : number(term.p_value, 2));
    return isPlain ? [...cells, index ? effect(term, fit, response) : base(fit, response)] : cells;
  });
  const headings = ["Term", "Estimate", "95% interval", "p-value", ...(isPlain ? ["Meaning"] : [])];
  return table(headings, rows, (index) => index === 0 || index === 4);
}

function base({ columns }, response) {
  const starts = columns.map(({ name, type, origin, levels }) => {
    if (type === "category") return levels[0];
    return type === "time" ? origin.replace("T00:00:00Z", "") : `${name} 0`;
  });
  return `${response} at ${starts.length > 3 ? "the baseline" : starts.join(", ")}`;
}

function effect({ name, estimate, std_error }, { columns }, response) {
  if (estimate === null || (estimate === 0 && std_error === null)) return "";
  const direction = estimate < 0 ? "lower" : "higher";
  const change = `${response} is ${number(Math.abs(estimate), 3)} ${direction}`;
  const column = columns.find((candidate) => candidate.name === name);
  if (column) return `${change} for each ${column.type !== "number" ? "day" : `unit of ${name}`}`;
  const category = columns.find((candidate) => name.startsWith(`${candidate.name}[`));
  return category ? `${change} than in ${category.levels[0]}` : "";
}
