// A file to score, read as the fitted table was wherever its own cells leave a doubt.

import { isSame } from "../state/store.js";
import { decimalRemedies } from "../text/remedies.js";
import { Problem } from "./api.js";
import { MARKS, columnsOf, conventionOf, dateFormatFor, isReadAs } from "./conventions.js";
import { previewTable } from "./source.js";

/** Its preview, with the options that it `inherited`. `wanted` are the columns in use. */
export async function previewScored({ source, read, wanted, fitted }, signal) {
  const given = { source, read };
  const table = await previewTable(given, signal);
  const present = wanted.filter(({ name }) => table.columns.some((each) => each.name === name));
  const times = present.filter(({ type }) => type !== "number");
  const found = {
    decimal: read.decimal ?? (await markFor(given, table, present, fitted, signal)),
    date_format: await dateFormatFor(given, times, fitted, signal),
  };
  const inherited = Object.fromEntries(
    Object.entries(found).filter(([option, value]) => value && !read[option]),
  );
  if (isSame(inherited, {})) return { ...table, inherited };
  const again = await previewTable({ source, read: { ...read, ...inherited } }, signal);
  return { ...again, inherited };
}

/** Alone, the service takes 2.500 for 2.5 in a file that gives it no cause for doubt. */
async function markFor(given, table, wanted, fitted, signal) {
  const tried = [];
  for (const decimal of MARKS) tried.push(await columnsOf(given, { decimal }, signal));
  const readings = ({ name }) => tried.map((columns) => columns.get(name));
  const doubtful = wanted
    .map(readings)
    .find((both) => both.every((column) => isReadAs("number", column)) && !isSame(...both));
  if (!doubtful) return undefined;

  const possible = MARKS.filter((_, at) =>
    table.columns.map(readings).every((both) => {
      const reads = both.map((column) => isReadAs("number", column));
      return reads[at] || !reads.some(Boolean);
    }),
  );
  const mark = await conventionOf(fitted, "decimal", MARKS, signal);
  if (possible.includes(mark) && !hintsAgainst(mark, table)) return mark;
  if (possible.length < 2) return undefined; // its other columns decide
  throw question(...doubtful);
}

/** Those who write a decimal comma do not split their cells at commas. */
const hintsAgainst = (mark, { columns, reading }) =>
  columns.length > 1 && reading.delimiter === (mark === "," ? "," : ";");

/** The preview has only the values, so a cell with two readings is worked out from those. */
function question(withPoint, withComma) {
  const values = ({ cells, min, max }) => [...cells, min, max];
  const cell = values(withPoint)
    .map((point, at) => [point, values(withComma)[at]])
    .filter(([point, comma]) => Math.abs(point) >= 1 && Math.abs(comma) >= 1 && point !== comma)
    .map(([point, comma]) =>
      Math.abs(point) < Math.abs(comma) ? point.toFixed(3) : comma.toFixed(3).replace(".", ","),
    )[0];
  const detail = `The numbers in column '${withPoint.name}' have two readings.`;
  return Object.assign(new Problem({ detail }), { remedies: decimalRemedies(cell) });
}
