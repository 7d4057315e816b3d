// Numbers, times and models, as a person would like to read them.

const UNITS_OF_TIME = [
  [1, "days"],
  [1 / 24, "hours"],
  [1 / 1440, "minutes"],
  [1 / 86_400, "seconds"],
];
export const KINDS = { linear: "Linear", lwlr: "LWLR", loess: "LOESS" };
export const MARK_NAMES = { ".": "point", ",": "comma" };

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function number(value, digits = 4) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const text =
    size !== 0 && (size < 1e-4 || size >= 1e15)
      ? Number(value.toPrecision(digits)).toExponential().replace("+", "")
      : value.toLocaleString("en", {
          maximumSignificantDigits: Math.max(digits, Math.ceil(Math.log10(size || 1))),
          useGrouping: "min2",
        });
  return text.replaceAll("-", "−");
}

/** With every digit, and never in a form such as 1.234, which some read as thousands. */
export const unmistakable = (value) => String(value).replace(/^-?[1-9]\d{0,2}\.\d{3}$/, "$&0");

/** Enough digits to tell values apart that differ by `gap`. */
export function digitsFor(value, gap) {
  const needed = Math.ceil(Math.log10(Math.abs(value / gap))) + 2;
  return Number.isFinite(needed) ? Math.min(Math.max(needed, 4), 15) : 6;
}

export const cellText = (cell, type) =>
  type === "time" ? String(cell ?? "").replace(/T00:00:00Z?$/, "") : String(cell ?? "");

/** An ISO time, in UTC or by a local clock. Midnight is a plain date. */
export const timeInWords = (time) =>
  cellText(time, "time")
    .replace(/T(\d+:\d+)(?::00|(:[\d.]+))(Z?)$/, " $1$2$3")
    .replace(/Z$/, " UTC");

/** `[days in the unit, its name]`, for the largest unit of which there are at least two. */
export const daysInWords = (days) =>
  UNITS_OF_TIME.find(([unit]) => days >= 2 * unit) ?? UNITS_OF_TIME.at(-1);

export const percent = (level = 0.95) => `${number(100 * level, 6)}%`;

/** Calibration curves differ in the fifth decimal. Only a perfect fit shows as 1. */
export function share(value) {
  if (value === null || value === undefined) return "–";
  const text = value.toFixed(5).replace("-", "−");
  if (text !== "1.00000") return text;
  return value < 1 ? "> 0.99999" : "1";
}

export const pValue = (p) => (p !== null && p < 0.001 ? "< 0.001" : number(p, 2));
