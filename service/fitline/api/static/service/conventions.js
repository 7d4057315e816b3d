// Reading new cells as the fitted table's were read. A preview does not name the decimal mark or
// the order of dates that it found, so each is tried: the rules for cells stay in the service.
//
// `fitted` and `given` are `{source, read}`. A kept model has no `fitted`.

import { isSame } from "../state/store.js";
import { formatsIn } from "../text/remedies.js";
import { previewTable } from "./source.js";

export const MARKS = [".", ","];
const known = new WeakMap(); // by source, then by read options

/** By name, each with its first `cells`. There are none if these options refuse the file. */
export async function columnsOf({ source, read }, options, signal) {
  if (!known.has(source)) known.set(source, new Map());
  const [readings, tried] = [known.get(source), { ...read, ...options }];
  const key = JSON.stringify(tried);
  if (!readings.has(key)) {
    const { columns, rows } = await previewTable({ source, read: tried }, signal).catch((error) => {
      if (error.code !== "unreadable_table") throw error;
      return { columns: [] };
    });
    const withCells = (column, at) => ({ ...column, cells: rows.map((row) => row[at]) });
    readings.set(key, new Map(columns.map((column, at) => [column.name, withCells(column, at)])));
  }
  return readings.get(key);
}

export const isReadAs = (type, column) => column?.type === type && !column.problem;

/** The option as it was set, or else the only one of `values` that reads the table the same. */
export async function conventionOf(fitted, option, values, signal) {
  if (!fitted) return undefined;
  if (fitted.read[option]) return fitted.read[option];
  const readable = [...(await columnsOf(fitted, {}, signal)).values()].filter(
    ({ type, problem }) => type !== "category" && !problem,
  );
  const agreeing = [];
  for (const value of values) {
    const tried = await columnsOf(fitted, { [option]: value }, signal);
    if (readable.every((column) => isSame(column, tried.get(column.name)))) agreeing.push(value);
  }
  return agreeing.length === 1 ? agreeing[0] : undefined;
}

/** The fitted table's `date_format`, if it reads these columns of times and durations. */
export async function dateFormatFor(given, wanted, fitted, signal) {
  if (given.read.date_format || !wanted.length) return given.read.date_format;
  const found = await columnsOf(given, {}, signal);
  const offered = wanted.flatMap(({ name }) => formatsIn(found.get(name)?.problem ?? ""));
  const date_format = await conventionOf(fitted, "date_format", [...new Set(offered)], signal);
  const tried = await columnsOf(given, { date_format }, signal);
  const readsAll = wanted.every(({ name, type }) => isReadAs(type, tried.get(name)));
  return readsAll ? date_format : undefined;
}
