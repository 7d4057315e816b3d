// The options of /fit/table that a setup amounts to.

import { withMissing } from "../text/remedies.js";
import { formulaOf } from "./formula.js";

export function fitQuery(setup, read) {
  const { kind, robust, weightColumn, weightRule, by, hasGaps, dropsMissing, matchCase } = setup;
  return {
    ...read,
    // The API leaves out a row only for a missing value.
    ...(setup.dropsZeros && withMissing(read, "0")),
    ...columnOptions(setup),
    ...(kind === "linear" ? { loss: robust ? "huber" : undefined } : localOptions(setup)),
    weights: weightColumn?.name ?? weightRule,
    standard_errors: setup.isClassical ? "classical" : undefined,
    by: by?.name,
    missing: hasGaps && dropsMissing ? "drop" : undefined,
    match_case: matchCase,
  };
}

function columnOptions(setup) {
  const { isPlain, formula, y, x, kind, degree } = setup;
  if (!isPlain) return { formula: formula ?? formulaOf(setup, degree) };
  return {
    y: y.name,
    x: x.map(({ name }) => name),
    categorical: x.filter(({ form }) => form === "category").map(({ name }) => name),
    degree: kind === "linear" ? degree : undefined,
  };
}

function localOptions({ kind, span, k, robust }) {
  const width = k === "auto" ? { k } : { k: k.widths, neighbours: k.base.neighbours };
  return { model: kind, ...(kind === "loess" ? { span } : width), robust: robust || undefined };
}
