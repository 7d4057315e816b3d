// How a table was read, and what to set when it could be read in two ways.

import { button, byId, clear, element, setInvalid, table } from "./dom.js";
import { cellText, count, showError, warningItems } from "./words.js";

const SHOWN_ROWS = 4;
const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces" };
const form = byId("read-options");
const fields = [...form.elements].filter((field) => field.name);

export const readOptions = () =>
  Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

export function onReadOptions(read) {
  form.onsubmit = (event) => {
    event.preventDefault();
    read();
  };
}

export function startSource(name) {
  form.reset();
  byId("read-details").open = false;
  byId("source-name").textContent = name;
  byId("source").hidden = false;
}

export function clearReading() {
  clear("reading", "preview", "data-warnings", "data-error", "remedies");
  for (const field of fields) setInvalid(field, false);
}

export function showReading({ columns, rows, n_rows, reading, warnings }) {
  byId("reading").textContent =
    `${count(n_rows, "row")} and ${count(columns.length, "column")}. ${describe(reading)}`;
  byId("preview").replaceChildren(table(
    columns.map(({ name, type, n_missing, problem }) => {
      const kind = problem ? "unreadable" : type + (n_missing ? `, ${n_missing} missing` : "");
      return [name, element("small", {}, kind)];
    }),
    rows.slice(0, SHOWN_ROWS).map((row) => row.map((cell, i) => cellText(cell, columns[i].type))),
    (index) => columns[index].type !== "number",
  ));
  const problems = columns.map(({ problem }) => problem).filter(Boolean);
  const others = warnings.filter(({ message }) => !problems.includes(message));
  byId("data-warnings").replaceChildren(...warningItems(others));
  if (problems.length) showReadError(new Error(problems.slice(0, 3).join("\n")));
}

/** The service names the options that would help, as `decimal`. Those are offered. */
export function showReadError(error, retry) {
  showError(byId("data-error"), error, retry);
  const named = fields.filter(({ name }) =>
    error.message.includes(`\`${name}\``) || error.pointer === `/${name}`);
  for (const field of fields) setInvalid(field, named.includes(field));
  const remedies = named.flatMap((field) =>
    choicesFor(field.name, error.message).map(([label, value]) => button(label, () => {
      field.value = value;
      byId("read-details").firstElementChild.focus(); // this button is about to go
      form.requestSubmit();
    })));
  byId("remedies").replaceChildren(...remedies);
  if (named.length && !remedies.length) byId("read-details").open = true;
}

function choicesFor(option, message) {
  if (option === "decimal") return [["1.5 is a decimal", "."], ["1,5 is a decimal", ","]];
  if (option === "header" && message.includes("names or data")) {
    return [["It is names", "true"], ["It is data", "false"]];
  }
  const formats = /(%d.%m.%Y) or (%m.%d.%Y)/.exec(message);
  const hasClock = /\d:\d\d/.test(message); // then the format needs more than we can guess
  if (option === "date_format" && formats && !hasClock) {
    return [["Day first", formats[1]], ["Month first", formats[2]]];
  }
  return [];
}

function describe({ format, encoding, delimiter, header_line, sheet }) {
  if (format === "parquet") return "Parquet.";
  if (format === "arrow") return "Arrow.";
  const parts = [format === "xlsx" ? `Sheet “${sheet}”` : `Text in ${encoding.toUpperCase()}`];
  if (delimiter) parts.push(`split at ${DELIMITERS[delimiter] ?? `“${delimiter}”`}`);
  parts.push(header_line ? `with names on line ${header_line}` : "with no line of names");
  return `${parts.join(", ")}.`;
}
