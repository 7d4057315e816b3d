// The API's messages in the page's terms. They speak of options and routes, and it has controls.

import { count } from "./numbers.js";

// A warning whose message is already plain has no headline, which would only repeat it.
const HEADLINES = {
  constant_y: "Nothing to explain.",
  correlated_residuals: "The misses follow a pattern.",
  exact_fit: "The fit is exact.",
  extrapolation: "Beyond the data.",
  lack_of_fit: "The model misses a shape.",
  ones_column: "A column of ones.",
  overflow: "Too large to compute.",
  rows_rejected: "Outliers set aside.",
  thin_support: "Few points nearby.",
  undersmoothed: "The curve may be following noise.",
  unequal_noise: "Uneven noise.",
};

// About a row that was typed, where the API speaks of a list of rows.
const OF_ONE_ROW = {
  extrapolation: "This lies outside what the model was fitted on.",
  thin_support: "Too few points are near this, so the answer rests on the nearest few.",
};

const PHRASES = [
  [
    /list its text in `missing_values`|make it null or empty if it is missing|send null/,
    "treat it as missing",
  ],
  [
    /, with a year of four digits, or set `date_format`[^\n]*?\.(?= [A-Z]|$)/,
    ", with a year of four digits.",
  ],
  [/`date_format`(?=\. Correct)/, "the date format"],
  [/`decimal` asks for/, "was chosen"],
  [
    /set missing to "drop" to leave out the ([\d,]+) incomplete row\(s\)/,
    "leave out the rows with missing values ($1)",
  ],
  [/or set missing to "drop"\./, "or leave out the rows with missing values."],
  [
    /Leave that row out, or list a weight for each row in \w+/,
    "Leave that row out, or take the weights from a column",
  ],
  [/List a weight for each row/, "Take the weights from a column"],
  [
    /Send at least (\d+) rows, [^.]*/,
    "Lower the degree or use fewer columns, or give at least $1 rows",
  ],
  [
    /x has (\d+) usable row\(s\)/,
    (_, rows) => `the data have ${count(Number(rows), "usable row")}`,
  ],
  [
    /Leave those out, or use another transform: a log needs values above 0, and log1p takes 0/,
    "A log needs values above 0; in the formula, log1p also takes 0",
  ],
  [/(the range of )?float64/g, "what can be computed"],
  [/These x lie/, "The answer lies"],
  [/these (x|y)\b/g, "this $1"],
  [/Send delimited text, xlsx, Parquet or Arrow[^.]*/, "Choose a CSV, xlsx or Parquet file"],
  [/Correct `encoding`, or/, "Choose its encoding, or"],
  [/, and write a quote inside a quoted cell as ""/, ", and double any quote inside the cell"],
  [/lower and upper are null/, "it has no interval"],
  [/(?<=^| )(lwlr|loess)\b/g, (kind) => kind.toUpperCase()],
  [/where it is monotone/, "over which the curve only rises or only falls"],
  [/Send more rows/, "It needs more rows"],
  [/the standard errors are \w+, and not the classical ones/, "the intervals allow for that"],
  [/, and the standard errors are hc3/, ", as do those of the coefficients"],
  [/set leave_out to "blocks", or give a wider bandwidth/, "widen the bandwidth"],
  [/turn robust off/, "stop resisting outliers"],
  [/use a local model/, "choose LWLR or LOESS"],
  [/(the )?bandwidth/g, "k or span"],
  [
    /The interval is null: its formula is not valid for loss "\w+"/,
    "A fit that resists outliers gives no interval",
  ],
  [
    /loo_rmse is over the other rows, and hc3 errors[^.]*/,
    "The miss on new rows is that of the others",
  ],
  [/Undefined, and so null: [^.]*/, "Some figures cannot be worked out"],
  [/\bloo_rmse\b/g, "the miss on new rows"],
  [/\br_squared\b/g, "R²"],
  [/\bresidual_std\b/g, "the size of the noise"],
  [/\bnull\b/g, "unknown"],
];
const SPEAKS_OF_THE_API = /[`"]|\b[a-z]+_[a-z]+\b|\b(GET|POST|hc3|ar1|curl)\b| \/[a-z]/;
const QUOTED = /(?<=^|[\s([])'[^]*?'(?=$|[\s.,:;)\]])/g;
const NAMES_A_PLACE = /\b(line|row)s? \d/; // a second numbering of the same rows would confuse

/** The cause stays. Advice that needs the API goes, and what a user wrote is never touched. */
export function plain(message) {
  const quotes = [];
  let text = message.replace(QUOTED, (quote) => `\u{E000}${quotes.push(quote) - 1}\u{E000}`);
  for (const [phrase, replacement] of PHRASES) text = text.replace(phrase, replacement);
  const [cause, ...rest] = text.split(/(?<=\.) (?=[A-Z`\u{E000}\d])/u);
  const kept = [cause.replace(/`(\w+)`/g, "$1"), ...rest.filter((s) => !SPEAKS_OF_THE_API.test(s))];
  return kept.join(" ").replace(/\u{E000}(\d+)\u{E000}/gu, (_, at) => quotes[at]);
}

/** `[headline, text]`. `list(rows)` names its rows; without that, it is about one typed row. */
export function warningInWords({ code, message, rows }, list) {
  const text = (!list && OF_ONE_ROW[code]) || plain(message);
  const listsRows = list && rows?.length && !NAMES_A_PLACE.test(message);
  return [HEADLINES[code] ?? "", listsRows ? `${text} ${list(rows)}` : text];
}

export function dataRows(rows, word = "Data row") {
  const shown = rows
    .slice(0, 8)
    .map((row) => row + 1)
    .join(", ");
  const rest = rows.length > 8 ? ` and ${(rows.length - 8).toLocaleString("en")} more` : "";
  return `${word}${rows.length === 1 ? "" : "s"} ${shown}${rest}.`;
}
