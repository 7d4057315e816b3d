// Values as a person types them, read by the service as the cells of a table of one row.

import { decimalRemedies, offeredIn } from "../text/remedies.js";
import { Problem } from "./api.js";
import { MARKS, columnsOf, conventionOf, dateFormatFor, isReadAs } from "./conventions.js";
import { Source } from "./source.js";

const ONE_ROW = { header: "1", lines: "2-2", delimiter: "tab", encoding: "utf-8" };
const NO_COMPACT_DATES = { date_format: "%Y-%m-%d" }; // 202401 is a number here
const WAYS = {
  time: "2024-01-31, or as 2024-01-31 09:30",
  duration: "1:30:00, or as a number of days",
};

/**
 * From a list of `{name, type, text}` to values that JSON takes in one way only. `answers` are the
 * read options chosen for these texts. A refusal has the name as its `field`, and `remedies`.
 */
export async function readTyped(cells, { fitted, answers }, signal) {
  const isNumber = ({ type, text }) =>
    type === "number" || (type === "duration" && !text.includes(":"));
  const numbers = await readNumbers(cells.filter(isNumber), fitted, answers, signal);
  const values = [];
  for (const cell of cells) {
    if (isNumber(cell)) values.push(numbers.shift());
    else if (cell.type === "category") values.push(cell.text.trim());
    else values.push(await readTime(cell, fitted, answers, signal));
  }
  return values;
}

/** A number with one reading needs no mark, so 2.5 and 2,5 are both taken from anybody. */
async function readNumbers(cells, fitted, answers, signal) {
  if (!cells.length) return [];
  const row = asTable(cells, NO_COMPACT_DATES);
  const tables = await Promise.all(MARKS.map((decimal) => columnsOf(row, { decimal }, signal)));
  const values = [];
  for (const [at, cell] of cells.entries()) {
    const readings = tables.map((columns) => valueIn(columns.get(nameAt(at)), "number"));
    const distinct = [...new Set(readings)].filter((value) => value !== null);
    if (!distinct.length)
      throw refusal(cell, "is not a number. Write it as 2.5 or 2,5, with no unit.");
    if (distinct.length === 1) {
      values.push(distinct[0]);
      continue;
    }
    const mark = answers.decimal ?? (await conventionOf(fitted, "decimal", MARKS, signal));
    if (!mark) throw refusal(cell, "has two readings.", decimalRemedies(cell.text.trim()));
    values.push(readings[MARKS.indexOf(mark)]);
  }
  return values;
}

async function readTime(cell, fitted, answers, signal) {
  const [row, name, { type }] = [asTable([cell]), nameAt(0), cell];
  const readWith = async (date_format) => (await columnsOf(row, { date_format }, signal)).get(name);
  const format = await dateFormatFor(row, [{ name, type }], fitted, signal);
  const column = await readWith(format);
  const value = valueIn(column, type) ?? valueIn(await readWith(answers.date_format), type);
  if (value !== null) return value;
  const remedies = column?.type === type ? offeredIn(column.problem ?? "", {}) : [];
  const cause = remedies.length > 1 ? "has more than one reading" : "cannot be read safely";
  throw refusal(cell, `${cause}. Write it as ${WAYS[type]}.`, remedies);
}

const nameAt = (at) => `value ${at}`;

const valueIn = (column, type) => (isReadAs(type, column) ? column.cells[0] : null);

function asTable(cells, read) {
  const names = cells.map((_, at) => nameAt(at));
  const texts = cells.map(({ text }) => `"${text.trim().replaceAll('"', '""')}"`);
  const source = Source.ofText("Typed", `${names.join("\t")}\n${texts.join("\t")}\n`);
  return { source, read: { ...ONE_ROW, ...read } };
}

const refusal = ({ name, text }, words, remedies = []) =>
  Object.assign(new Problem({ detail: `${name}: “${text.trim()}” ${words}` }), {
    field: name,
    remedies,
  });
