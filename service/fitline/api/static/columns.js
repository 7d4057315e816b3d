// Which column to predict, and from which.

import { byId, element } from "./dom.js";

let columns = [];
let boxes = [];

export function offerColumns(preview) {
  columns = preview.columns;
  const numeric = [...columns.keys()].filter((index) =>
    columns[index].type === "number" && !columns[index].left_out);
  const options = numeric.map((index) => new Option(columns[index].name, index));
  byId("y").replaceChildren(...options);
  byId("y").selectedIndex = options.length - 1;
  boxes = columns.map((column, index) => {
    const checked = isLikelyPredictor(column, preview.rows.map((row) => row[index]));
    return element("input", { type: "checkbox", checked });
  });
  byId("x").replaceChildren(...columns.map(({ name, type }, index) =>
    element("label", { className: "choice" }, boxes[index],
      element("span", {}, name, " ", element("small", {}, type === "number" ? "" : type)))));
  byId("drop-choice").hidden = !columns.some((column) => column.n_missing);
  hideResponse();
}

/** Text that never repeats is a label, and would give each row a coefficient of its own. */
function isLikelyPredictor({ type, problem, left_out }, cells) {
  if (left_out || cells.every((cell) => cell === null)) return false;
  return type !== "category" || (!problem && new Set(cells).size < cells.length);
}

function hideResponse() {
  boxes.forEach((box, index) => {
    box.parentElement.hidden = String(index) === byId("y").value;
  });
}

export function onColumns(changed) {
  byId("columns").onchange = () => {
    hideResponse();
    changed();
  };
}

export function chosenColumns() {
  const x = columns.filter((_, i) => boxes[i].checked && !boxes[i].parentElement.hidden);
  const drops = !byId("drop-choice").hidden && byId("drop-missing").checked;
  return {
    y: columns[byId("y").value]?.name,
    x: x.map(({ name }) => name),
    categorical: x.filter(({ type }) => type === "category").map(({ name }) => name),
    ...(drops && { missing: "drop" }),
  };
}
