// Building elements. Text goes in as text, so a column called <b> is only a name.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick) => element("button", { type: "button", onclick }, label);

export const checkedValue = (name) => document.querySelector(`[name=${name}]:checked`).value;

/** `isWords` says which columns hold words rather than numbers. */
export function table(headings, rows, isWords) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, index) =>
      element(tag, { className: isWords(index) ? "words" : "" }, ...[cell].flat())));
  return element("table", {},
    element("thead", {}, line("th", headings)),
    element("tbody", {}, ...rows.map((cells) => line("td", cells))));
}

export function clear(...ids) {
  for (const id of ids) byId(id).replaceChildren();
}

export function setInvalid(field, isInvalid) {
  field.setAttribute("aria-invalid", isInvalid);
}
