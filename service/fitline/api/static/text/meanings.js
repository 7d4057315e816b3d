// What a coefficient says, where it says something by itself.

import { inBackticks, linkOf } from "../choices/formula.js";
import { cellText, number, timeInWords } from "./numbers.js";

const isWave = (term) => /^(sin|cos)\([^()]*\)$/.test(term.replace(/`[^`]*`/g, ""));

/**
 * One for each term. A power or a product changes what every term means, so then there are none.
 * A season does not: it has none of its own, and leaves the trend as it is.
 */
export function meaningsOf(fit) {
  const {
    terms: [first, ...others],
    columns,
    response = "y",
  } = fit;
  const steps = others.map(({ name }) => stepOf(name, columns) ?? (isWave(name) && {}));
  const link = linkOf(fit);
  if (first.name !== "intercept" || !steps.every(Boolean) || (link && link !== "log")) return [];
  const hasZero = !link && steps.every(({ size }) => size === 1);
  return [
    hasZero ? `${response} at ${baseline(columns)}` : "",
    ...others.map(({ estimate, std_error }, at) => {
      if (!steps[at].size || estimate === null || (estimate === 0 && !std_error)) return "";
      const change = estimate * steps[at].size;
      const amount = link
        ? `${number(100 * Math.abs(Math.expm1(change)), 3)}%`
        : number(Math.abs(change), 3);
      return `${response} is ${amount} ${change < 0 ? "lower" : "higher"} ${steps[at].words}`;
    }),
  ];
}

const isTime = ({ type }) => type === "time" || type === "duration";

const spellingsOf = (name) => [name, inBackticks(name)];

/** "per day" for the slope of a time, whatever its column is called; or "". */
export const unitOf = (term, columns) =>
  columns.some((column) => isTime(column) && spellingsOf(column.name).includes(term))
    ? "per day"
    : "";

/** What the times stand for in any term or equation; or "". */
export const clocksOf = (columns) =>
  columns
    .filter(isTime)
    .map(({ name, origin }) => {
      const since = origin ? ` since ${timeInWords(origin)}` : "";
      return `In the terms, “${name}” is counted in days${since}.`;
    })
    .join(" ");

/** The change in a column that this term speaks of, and what it adds to the term. */
function stepOf(term, columns) {
  for (const { name, type, levels } of columns) {
    const isWritten = (...forms) =>
      spellingsOf(name).some((text) => forms.some((form) => form(text) === term));
    if (
      levels?.some((level) =>
        isWritten(
          (text) => `${text}[${level}]`,
          (text) => `factor(${text})[${level}]`,
        ),
      )
    ) {
      return { size: 1, words: `than in ${levels[0]}` };
    }
    if (isWritten(String))
      return { size: 1, words: `for each ${type === "number" ? `unit of ${name}` : "day"}` };
    if (isWritten((text) => `log(${text})`))
      return { size: Math.LN2, words: `for each doubling of ${name}` };
  }
  return null;
}

function baseline(columns) {
  if (columns.length > 3) return "the baseline";
  return columns
    .map(
      ({ name, origin, levels }) =>
        levels?.[0] ?? (origin ? cellText(origin, "time") : `${name} 0`),
    )
    .join(", ");
}
