// What a coefficient says, where it says something by itself.

import { cellText, number } from "./numbers.js";

/** A power, a product or a transform changes what every term means, so then none is given. */
export function meaningOf(term, fit) {
  const { terms, columns, response = "y" } = fit;
  const columnOf = ({ name }) => columns.find((column) => (column.levels
    ? column.levels.some((level) => name === `${column.name}[${level}]`)
    : name === column.name));
  if (!terms.slice(1).every(columnOf) || columnOf(terms[0]) || /^\w+\(.*\) *~/.test(fit.formula ?? "")) return "";
  const { estimate, std_error } = term;
  if (term === terms[0]) return `${response} at ${baseline(columns)}`;
  if (estimate === null || (estimate === 0 && std_error === null)) return "";
  const change = `${response} is ${number(Math.abs(estimate), 3)} ${estimate < 0 ? "lower" : "higher"}`;
  const { name, type, levels } = columnOf(term);
  if (levels) return `${change} than in ${levels[0]}`;
  return `${change} for each ${type === "number" ? `unit of ${name}` : "day"}`;
}

function baseline(columns) {
  if (columns.length > 3) return "the baseline";
  return columns.map(({ name, origin, levels }) =>
    levels?.[0] ?? (origin ? cellText(origin, "time") : `${name} 0`)).join(", ");
}
