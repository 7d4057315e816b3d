// Which column to predict, from which and in what form; the weights, the groups and the formula.

import { whyUnused } from "../choices/defaults.js";
import { formulaOf } from "../choices/formula.js";
import { WEIGHT_RULES } from "../choices/setup.js";
import { choose, own, state } from "../state/store.js";
import { asOptions, byId, element, fill, showOptions, showText, write } from "./dom.js";

const FORMS = {
  plain: "as it is",
  log: "its log",
  category: "as a category",
  year: "yearly season",
  week: "weekly season",
  day: "daily season",
};
const byName = (columns) => asOptions(columns.map(({ name }) => name));

byId("y").onchange = ({ target }) => choose({ y: target.value });
byId("log-y").onchange = ({ target }) => choose({ logY: target.checked });
byId("drop-missing").onchange = ({ target }) => choose({ dropsMissing: target.checked });
byId("drop-zeros").onchange = ({ target }) => choose({ dropsZeros: target.checked });
byId("match-case").onchange = ({ target }) => choose({ matchCase: target.checked });
byId("by").onchange = ({ target }) => choose({ by: target.value });
byId("weights").onchange = ({ target: { value } }) =>
  choose({
    weights: value.startsWith("=") ? { column: value.slice(1) } : { rule: value || undefined },
  });
byId("formula").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  event.target.dispatchEvent(new Event("change"));
};
byId("drop-formula").onclick = () => choose({ formula: null });

// In one column these controls go just below the plot, so that a tap and its effect show together.
const narrow = matchMedia("(max-width: 56rem)");
narrow.onchange = () => byId(narrow.matches ? "stage" : "data").after(byId("model-section"));
narrow.onchange();

export function showColumns({ setup, model, outcome }) {
  byId("model-section").hidden = !setup;
  if (!setup) return;
  const { formula, responses, y, x, weightColumn, weightRule, groupings, by } = setup;
  byId("columns").hidden = Boolean(formula);
  byId("drop-formula").hidden = !formula;
  showOptions(byId("y"), byName(responses), y?.name ?? "");
  byId("log-y").checked = setup.isLogged;
  showCandidates(setup);

  const rules = setup.takesRule ? WEIGHT_RULES.map((rule) => [rule, rule.replace("^2", "²")]) : [];
  const columns = setup.weightings.map(({ name }) => [`=${name}`, `Column ${name}`]);
  showOptions(
    byId("weights"),
    [["", "Equal"], ...rules, ...columns],
    weightColumn ? `=${weightColumn.name}` : (weightRule ?? ""),
  );
  byId("weights-hint").hidden = !weightColumn;
  showOptions(byId("by"), [["", "No groups"], ...byName(groupings)], by?.name ?? "");
  byId("by").parentElement.hidden = !groupings.length;

  byId("drop-zeros").checked = setup.dropsZeros;
  byId("drop-zeros").parentElement.hidden = !weightRule || state.choices.dropsZeros === undefined;
  byId("drop-missing").checked = setup.dropsMissing;
  byId("drop-missing").parentElement.hidden = !setup.hasGaps;
  byId("match-case").checked = Boolean(setup.matchCase);
  byId("match-case").parentElement.hidden =
    setup.matchCase === undefined &&
    !model?.fit.warnings.some(({ code }) => code === "levels_merged");

  const degree = setup.degree === "auto" ? model?.fit.degree : setup.degree;
  const isKnown = y && x.length && (degree || setup.kind !== "linear");
  const text = formula ?? (isKnown ? formulaOf(setup, degree) : "");
  showText(byId("formula"), text);
  byId("formula").onchange = ({ target: { value } }) =>
    choose(value.trim() === text ? {} : { formula: value.trim() || null });
  // The result, which has the refusal too, may be out of sight from here.
  const refusal = formula && outcome.error?.pointer === "/formula" ? outcome.error.message : "";
  write(byId("formula-error"), refusal);
  byId("formula").setAttribute("aria-invalid", Boolean(refusal));
}

function showCandidates({ table, candidates }) {
  const names = JSON.stringify(candidates.map(({ name }) => name));
  fill(byId("x"), [table, names], () => candidates.map(candidateRow));
  candidates.forEach(({ column, isUsed, forms, form }, at) => {
    const [box, note, select] = byId("x").children[at].querySelectorAll("input, small, select");
    box.checked = isUsed;
    select.hidden = !isUsed || forms.length < 2;
    showOptions(
      select,
      forms.map((key) => [key, FORMS[key]]),
      form,
    );
    const type = column.type === "number" || !select.hidden ? "" : column.type;
    note.textContent = (!isUsed && whyUnused(column, table)) || type;
  });
}

function candidateRow({ name }) {
  const set = (patch) => {
    const { columns } = state.choices;
    choose({ columns: { ...columns, [name]: { ...own(columns, name), ...patch } } });
  };
  return element(
    "div",
    {},
    element(
      "label",
      { className: "choice" },
      element("input", {
        type: "checkbox",
        onchange: ({ target }) => set({ isUsed: target.checked }),
      }),
      element("span", {}, name, " ", element("small", {})),
    ),
    element("select", {
      ariaLabel: `Form of ${name}`,
      onchange: ({ target }) => set({ isUsed: true, form: target.value }),
    }),
  );
}
