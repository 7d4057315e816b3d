// Numbers as a person types them, in the one form that JSON takes.

import { Problem } from "../service/api.js";

const PLAIN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const LIKE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** `decimal` is the table's read option, if it is set. A refusal has the name as its `field`. */
export function typedNumber(typed, name, decimal) {
  const text = typed.trim().replace("−", "-");
  const refusal = (words) =>
    Object.assign(new Problem({ detail: `${name}: “${typed.trim()}” ${words}` }), { field: name });
  const [asDecimal, asThousands] = [text.replace(",", "."), text.replace(",", "")];
  if (LIKE_THOUSANDS.test(text) && decimal !== ",") {
    if (decimal === ".") return asThousands;
    throw refusal(`has two readings. Write ${asDecimal} or ${asThousands}.`);
  }
  if (PLAIN.test(asDecimal)) return asDecimal;
  throw refusal("is not a number. Write it as 2.5 or 2,5, with no unit or thousands separator.");
}
