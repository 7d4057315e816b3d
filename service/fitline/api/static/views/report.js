// A fit in plain words: its warnings, metrics and coefficients.

import { linkOf } from "../choices/formula.js";
import { clocksOf, meaningsOf, unitOf } from "../text/meanings.js";
import { dataRows } from "../text/messages.js";
import { digitsFor, number, pValue, percent, share } from "../text/numbers.js";
import { byId, element, fill, noted, table, write } from "./dom.js";
import { noiseRemedy, showNoise } from "./noise.js";
import { markOutdated, warningList } from "./outcome.js";

export function showReport({ setup, shown, model, groups, group }) {
  byId("report").hidden = !shown;
  markOutdated(byId("report"), !model);
  const whole = shown?.fit;
  const fit = whole?.groups ? group : whole;
  const part = (id, build) => fill(byId(id), [fit], () => fit && build());
  const general = whole?.warnings.filter(({ code }) => code !== "groups_failed") ?? [];
  const remedy = noiseRemedy(setup, [...general, ...(group?.warnings ?? [])]);
  const inputs = [whole, group, setup?.isClassical, setup?.canBeClassical];
  fill(byId("warnings"), inputs, () => whole && warningList(general, dataRows, remedy));
  fill(
    byId("group-warnings"),
    inputs,
    () =>
      group && warningList(group.warnings, (rows) => dataRows(rows, "The group’s row"), remedy),
  );
  showNoise(setup);
  part("metrics", () =>
    metricsOf(fit).map(([name, value, meaning]) =>
      element(
        "div",
        {},
        element("dt", {}, name),
        element("dd", {}, element("b", {}, value), element("small", {}, meaning)),
      ),
    ),
  );
  part("coefficients", () => fit.terms && coefficients(fit));
  // Each group counts from its own first time.
  const { terms, columns } = fit ?? groups?.find(({ error }) => !error) ?? {};
  const clocks = terms ? clocksOf(fit ? columns : columns.map(({ origin, ...rest }) => rest)) : "";
  write(byId("clocks"), clocks);
  byId("clocks").hidden = !clocks;
  part("effects", () => fit.effects?.some(({ df }) => df > 1) && effects(fit));
  part("equation", () => fit.equation);
  byId("equation-details").hidden = !fit?.equation;
}

/** What a miss is measured in, where that is not plainly the response; or "". */
export function scaleOf(fit) {
  const isWeighted = (fit.weights ?? "none") !== "none";
  return [linkOf(fit) && `in ${fittedOf(fit)}`, isWeighted && "weighted"]
    .filter(Boolean)
    .join(", ");
}

function fittedOf(fit) {
  const [link, response] = [linkOf(fit), fit.response ?? "y"];
  return link ? `${link}(${response})` : response;
}

/** A list of `[name, value as text, meaning, scale]`. */
export function metricsOf(fit) {
  const {
    metrics: { r_squared, rmse, loo_rmse },
    n_used,
  } = fit;
  const scale = scaleOf(fit);
  const scaled = (meaning) => [scale ? `${meaning}, ${scale}` : meaning, scale];
  return [
    ["R²", r_squared, share, `share of the variation in ${fittedOf(fit)} explained`, scale],
    ["Typical miss", rmse, number, ...scaled("on the rows fitted (RMSE)")],
    ["Miss on new rows", loo_rmse, number, ...scaled("leaving out each in turn")],
    ["Rows", n_used, number, "used in the fit"],
  ]
    .filter(([, value]) => value !== undefined)
    .map(([name, value, format, ...words]) => [name, format(value), ...words]);
}

function coefficients(fit) {
  const meanings = meaningsOf(fit);
  const hasMeanings = meanings.some(Boolean);
  const rows = fit.terms.map((term, index) => {
    const digits = digitsFor(term.estimate, term.std_error);
    const range = [term.lower, term.upper].map((end) => number(end, digits)).join(" to ");
    const cells = [
      term.name,
      noted(number(term.estimate, digits), unitOf(term.name, fit.columns)),
      (term.lower ?? null) === null ? "–" : range,
    ];
    return [...cells, pValue(term.p_value), ...(hasMeanings ? [meanings[index]] : [])];
  });
  const headings = ["Term", "Estimate", `${percent(fit.level)} interval`, "p-value"];
  return table(
    [...headings, ...(hasMeanings ? ["Meaning"] : [])],
    rows,
    (index) => index === 0 || index === 4,
  );
}

/** Where one column has several terms, only this says whether it matters. */
const effects = (fit) =>
  table(
    ["Taken as a whole", "Terms", "F", "p-value"],
    fit.effects.map(({ name, df, f, p_value }) => [
      name,
      number(df),
      number(f, 3),
      pValue(p_value),
    ]),
    (index) => index === 0,
  );
