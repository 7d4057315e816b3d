// From a refusal of a file to the read options that would settle it.

import { MARK_NAMES, count, unmistakable } from "./numbers.js";

const LONGEST_MISSING_TEXT = 100;
const MAY_BE_MISSING = /its text in `missing_values`|if it is missing/;
const CLOCKS = { "%H:%M": "Hours and minutes", "%M:%S": "Minutes and seconds" };
const ORDERS = {
  d: "Day first",
  m: "Month first",
  y: "Year first",
  Y: "Year first",
  b: "Month first",
};

/**
 * A list of `{message, columns, remedies}`, in which columns with the same trouble go together.
 * A remedy is `[label, read options]`.
 */
export function troublesIn({ message, columns, remedies }, read) {
  if (!columns) return [{ message, columns: [], remedies: remedies ?? offeredIn(message, read) }];
  const alike = new Map();
  for (const column of columns) {
    const offered = offeredIn(column.problem, read);
    const options = JSON.stringify(offered.map(([, each]) => each));
    const kind = MAY_BE_MISSING.test(column.problem) || (offered.length ? options : column);
    alike.set(kind, [...(alike.get(kind) ?? []), column]);
  }
  return [...alike.values()].map((group) => ({
    message: group[0].problem,
    columns: group,
    remedies: [...offeredIn(group[0].problem, read), ...asMissing(group, read)],
  }));
}

/** The read options that it names, which may need more than a button. */
export const optionsNamedIn = ({ message, pointer = "" }) =>
  [...message.matchAll(/`(\w+)`/g)].map(([, name]) => name).concat(pointer.slice(1));

export function sheetsIn(error) {
  const [, listed] = /(?:hold a table: |Set `sheet` to one of )'(.*)'/.exec(error?.message) ?? [];
  return listed?.split("', '") ?? [];
}

export const formatsIn = (message) =>
  [...message.matchAll(/`date_format` to (%.*?)\.(?: [A-Z]|$)/g)].flatMap(([, list]) =>
    list.split(" or "),
  );

/** Each says what a cell such as 1.000 becomes. */
export function decimalRemedies(cell = "") {
  const [written, whole, sign, rest] = /(-?\d+)([.,])(\d{3})/.exec(cell.replace("−", "-")) ?? [];
  return Object.entries(MARK_NAMES).map(([decimal, name]) => {
    const value = Number(`${whole}${sign === decimal ? "." : ""}${rest}`);
    const example = written ? `${written} is ${unmistakable(value)}` : `1${decimal}5`;
    return [`Decimal ${name}: ${example}`, { decimal }];
  });
}

/** The read option by which these texts are missing too. */
export const withMissing = (read, ...texts) => ({
  missing_values: [...(read.missing_values ?? []), ...texts],
});

export function offeredIn(message, read) {
  const after = (pattern) => [...message.matchAll(pattern)].map(([, value]) => value);
  const [doubtful] = after(/'([^']*)' has two readings/g);
  const [leaving, keeping] = after(/`lines` to (\d+-\d*)/g);
  const isTotal = message.includes("is an observation, set `lines`");
  const [names] = after(/`header` to (?:false or to )?(\d+)/g);
  const [delimiter] = after(/`delimiter` to (\w+) for several/g);
  const [code] = after(/`missing_values` to (.+?) if it is one/g);
  return [
    ...sheetsIn({ message }).map((sheet) => [`Sheet “${sheet}”`, { sheet }]),
    ...formatsIn(message).map((format) => [labelOf(format), { date_format: format }]),
    ...(message.includes("Set `decimal`") ? decimalRemedies(doubtful) : []),
    message.includes("`header` to true") && ["It is names", { header: "true" }],
    /`header` to (true or )?false/.test(message) && ["It is not names", { header: "false" }],
    names && ["It is names", { header: names }],
    leaving && (keeping || !isTotal) && [inWords(leaving, isTotal), { lines: leaving }],
    isTotal && leaving && ["It is an observation", { lines: keeping ?? leaving }],
    delimiter && ["Several columns", { delimiter }],
    delimiter && ["One column", { delimiter: "semicolon" }],
    code && [`${code} means missing`, withMissing(read, code)],
    code && ["It is a real value", withMissing(read, "")],
  ].filter(Boolean);
}

function labelOf(format) {
  const [, year] = /%y\((\d+)\)/.exec(format) ?? [];
  return year ? `Years from ${year}` : (CLOCKS[format] ?? ORDERS[format[1]] ?? format);
}

function inWords(lines, isTotal) {
  const [first, last] = lines.split("-");
  return last && isTotal ? `Stop after line ${last}` : `Start at line ${first}`;
}

function asMissing(columns, read) {
  const cells = columns
    .filter(({ problem }) => MAY_BE_MISSING.test(problem))
    .flatMap(({ bad_cells }) => bad_cells.map(({ text }) => text));
  const texts = [...new Set(cells)].filter((text) => text.length <= LONGEST_MISSING_TEXT);
  if (!texts.length) return [];
  const what =
    texts.length > 2
      ? `these ${count(texts.length, "text")}`
      : texts.map((text) => `“${text}”`).join(" and ");
  return [[`Treat ${what} as missing`, withMissing(read, ...texts)]];
}
