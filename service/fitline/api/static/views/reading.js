// The table as it was read.

import { change, state } from "../state/store.js";
import { dataRows } from "../text/messages.js";
import { cellText, count } from "../text/numbers.js";
import { byId, fill, noted, table, write } from "./dom.js";
import { showOutcome, warningList } from "./outcome.js";
import { ReadOptions } from "./read-options.js";
import { chooseFile } from "./sources.js";

const SHOWN_ROWS = 3;
const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces" };

// A pinned fit read the table in the earlier way, so its rows would not be these.
export const readOptions = new ReadOptions(
  byId("source"),
  () => state,
  (read) => change({ read, pinned: null }),
  chooseFile,
);

export function showReading({ reading, outcome, isLibrary }) {
  byId("source").hidden = !state.source;
  write(byId("source-name"), state.source?.name);
  showOutcome(byId("data-outcome"), reading, "Reading", readOptions.explain);
  readOptions.show(reading, reading.error ?? (isLibrary ? null : outcome.error));
  const read = reading.value;
  write(byId("reading"), read && describe(read));
  fill(byId("preview"), [read], () => read && firstRows(read));
  fill(
    byId("data-warnings"),
    [read],
    () =>
      read &&
      warningList(
        read.warnings.filter(({ code }) => code !== "undetermined"),
        dataRows,
      ),
  );
}

const firstRows = ({ columns, rows }) =>
  table(
    columns.map(({ name, type, n_missing, problem }) => {
      const kind = problem ? "unreadable" : type + (n_missing ? `, ${n_missing} missing` : "");
      return noted(name, kind);
    }),
    rows.slice(0, SHOWN_ROWS).map((row) => row.map((cell, i) => cellText(cell, columns[i].type))),
    (index) => columns[index].type !== "number",
  );

export const describe = ({ n_rows, columns, reading }) =>
  `${count(n_rows, "row")} and ${count(columns.length, "column")}. ${describeFormat(reading)}`;

function describeFormat({ format, encoding, delimiter, header_line, sheet }) {
  if (format === "parquet") return "Parquet.";
  if (format === "arrow") return "Arrow.";
  const parts = [format === "xlsx" ? `Sheet “${sheet}”` : `Text in ${encoding.toUpperCase()}`];
  if (delimiter) parts.push(`split at ${DELIMITERS[delimiter] ?? `“${delimiter}”`}`);
  parts.push(header_line ? `with names on line ${header_line}` : "with no line of names");
  return `${parts.join(", ")}.`;
}
