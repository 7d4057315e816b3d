// The formula that the controls amount to.

import { SEASONS } from "./setup.js";

const HARMONICS = 3;

/** At a higher degree it spans what `degree` does: every product of the columns up to that. */
export function formulaOf({ y, isLogged, x, kind }, degree) {
  const top = kind === "linear" ? degree : 1;
  const parts = x.map(partOf);
  const alone = parts.map(({ text, most }) =>
    Math.min(top, most) > 1 ? `poly(${text}, ${Math.min(top, most)})` : text,
  );
  const mixed = top > 1 ? products(parts, top).filter((factors) => factors.length > 1) : [];
  const seasons = x
    .filter(({ form }) => SEASONS[form])
    .map(({ name, form }) => `season(${quoted(name)}, "${SEASONS[form]}", ${HARMONICS})`);
  const terms = [...alone, ...mixed.map((factors) => factors.join(":")), ...seasons];
  return `${isLogged ? `log(${quoted(y.name)})` : quoted(y.name)} ~ ${terms.join(" + ")}`;
}

/** `most` is the highest power that its distinct values can carry. */
function partOf({ name, form, column }) {
  const text = quoted(name);
  if (form === "category")
    return { text: column.type === "category" ? text : `factor(${text})`, most: 1 };
  const most = column.n_distinct === 2 ? 1 : Infinity;
  return { text: form === "log" ? `log(${text})` : text, most };
}

function products(parts, degree) {
  if (!parts.length || !degree) return [[]];
  const [{ text, most }, ...others] = parts;
  const found = [];
  for (let power = Math.min(degree, most); power >= 0; power -= 1) {
    const factor = power > 1 ? [`I(${text}^${power})`] : Array(power).fill(text);
    for (const rest of products(others, degree - power)) found.push([...factor, ...rest]);
  }
  return found;
}

export const inBackticks = (name) => `\`${name.replaceAll("`", "``")}\``;

const quoted = (name) => (/^\p{L}[\p{L}0-9_]*$/u.test(name) ? name : inBackticks(name));

/** The transform of the response in a fit's formula, such as "log"; or undefined. */
export const linkOf = ({ formula = "" }) => /^[\s(]*(log\w*|sqrt)\s*\(/.exec(formula)?.[1];
