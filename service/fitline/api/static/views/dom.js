// Building and updating elements. Text goes in as text, so a column called <b> is only a name.

import { isSame } from "../state/store.js";

const SAVING_MS = 60_000; // a browser may first ask where to save
const built = new WeakMap(); // what each element was last made from

export const byId = (id) => document.getElementById(id);

/** A child that is false, or the like, is left out. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, properties) =>
  element("button", { type: "button", onclick, ...properties }, label);

export const hint = (...children) => element("p", { className: "hint" }, ...children);

/** For a cell of a table: a text with a small one below it, if there is one. */
export const noted = (text, note) => (note ? [text, element("small", {}, note)] : text);

export const field = (label, control) => element("label", { className: "field" }, label, control);

/** `isWords` says which columns hold words rather than numbers. */
export function table(headings, rows, isWords) {
  const line = (tag, cells) =>
    element(
      "tr",
      {},
      ...cells.map((cell, index) =>
        element(tag, { className: isWords(index) ? "words" : "" }, ...[cell].flat()),
      ),
    );
  return element(
    "table",
    {},
    element("thead", {}, line("th", headings)),
    element("tbody", {}, ...rows.map((cells) => line("td", cells))),
  );
}

/** Rebuild the children only if an input is another one, so that focus and selection stay. */
export function fill(slot, inputs, build) {
  if (built.get(slot)?.every((input, at) => input === inputs[at])) return;
  built.set(slot, inputs);
  slot.replaceChildren(...[build()].flat().filter(Boolean));
}

export const write = (slot, text) => fill(slot, [text], () => text);

// A field with no `oninput` reaches the state only when it is done with. Until then it is left alone.
let halfTyped = null;
document.addEventListener(
  "input",
  ({ target }) => (halfTyped = target.oninput ? null : target),
  true,
);
for (const type of ["change", "focusout"])
  document.addEventListener(type, () => (halfTyped = null), true);

export function showText(input, text) {
  if (input === halfTyped || input.value === text) return;
  input.value = text;
  // Or digits about to be typed would be added to a number that has just arrived.
  if (input.type === "number" && input === document.activeElement) input.select();
}

/** For `showOptions`: each text is its own label. */
export const asOptions = (texts) => texts.map((text) => [text, text]);

/** `options` is a list of `[value, label]`. */
export function showOptions(select, options, value) {
  if (
    !isSame(
      options,
      [...select.options].map((option) => [option.value, option.textContent]),
    )
  ) {
    select.replaceChildren(...options.map(([key, label]) => new Option(label, key)));
  }
  if (select.value !== value) select.value = value;
}

/** Radio buttons, of which only those `offered` can be seen. */
export function showTabs(group, value, offered) {
  for (const radio of group.querySelectorAll("input")) {
    radio.checked = radio.value === value;
    radio.parentElement.hidden = Boolean(offered) && !offered.includes(radio.value);
  }
}

export function onSubmit(form, handle) {
  form.onsubmit = (event) => {
    event.preventDefault();
    handle();
  };
}

/** Its owner must call `revokeUrl`. */
export const withUrl = (blob) => Object.assign(blob, { url: URL.createObjectURL(blob) });

export const revokeUrl = (blob) => URL.revokeObjectURL(blob.url);

export function save(blob, download) {
  element("a", { href: withUrl(blob).url, download }).click();
  setTimeout(() => revokeUrl(blob), SAVING_MS);
}
