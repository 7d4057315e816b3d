// Numbers and the API's messages, as a person would like to read them.

import { button, element } from "./dom.js";

const WORTH_RETRYING = [
  "busy", "job_failed", "stopped", "store_unavailable", "unauthorized", "unreachable",
];

// A warning whose message is already plain has no headline, which would only repeat it.
const HEADLINES = {
  constant_y: "Nothing to explain.",
  correlated_residuals: "The misses follow a pattern.",
  exact_fit: "The fit is exact.",
  extrapolation: "Beyond the data.",
  ones_column: "A column of ones.",
  overflow: "Too large to compute.",
  thin_support: "Few points nearby.",
  undersmoothed: "The curve may be following noise.",
  undetermined: "Part of the answer is unknown.",
};

// The API speaks of lists of rows and of options that this page does not have.
const FOR_THIS_PAGE = {
  correlated_residuals: "Neighbouring points miss on the same side, so the intervals are too " +
    "narrow. If the data curve, raise the degree, or choose LWLR or LOESS.",
  extrapolation: "This lies outside the range that the model was fitted on.",
  thin_support: "This is far from every point, so the answer rests on the nearest few.",
};

const NAMES_A_PLACE = /\b(line|row)s? \d/; // a second numbering of the same rows would confuse

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function number(value, digits = 4) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const text = size !== 0 && (size < 1e-4 || size >= 1e15)
    ? Number(value.toPrecision(digits)).toExponential().replace("+", "")
    : value.toLocaleString("en", {
      maximumSignificantDigits: Math.max(digits, Math.ceil(Math.log10(size || 1))),
      useGrouping: "min2",
    });
  return text.replaceAll("-", "−");
}

/** Enough digits to tell values apart that differ by `gap`. */
export function digitsFor(value, gap) {
  const needed = Math.ceil(Math.log10(Math.abs(value / gap))) + 2;
  return Number.isFinite(needed) ? Math.min(Math.max(needed, 4), 15) : 6;
}

export const cellText = (cell, type) =>
  type === "time" ? String(cell ?? "").replace("T00:00:00Z", "") : String(cell ?? "");

export function warningItems(warnings, { withRows = true } = {}) {
  return warnings.map(({ code, message, rows }) =>
    element("li", {},
      ...(HEADLINES[code] ? [element("strong", {}, HEADLINES[code]), " "] : []),
      `${FOR_THIS_PAGE[code] ?? message}${rows && withRows && !NAMES_A_PLACE.test(message) ? rowList(rows) : ""}`));
}

function rowList(rows) {
  const shown = rows.slice(0, 8).map((row) => row + 1).join(", ");
  const rest = rows.length > 8 ? ` and ${(rows.length - 8).toLocaleString("en")} more` : "";
  return ` Data row${rows.length === 1 ? "" : "s"} ${shown}${rest}.`;
}

/** Offers `retry` where the same request might succeed later. */
export function showError(slot, error, retry) {
  slot.replaceChildren(error.message.replace(/`(\w+)`/g, "$1"));
  if (retry && WORTH_RETRYING.includes(error.code)) slot.append(button("Try again", retry));
}
