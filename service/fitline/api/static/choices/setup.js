// The choices as they apply to a table. One that does not fit it gives way to the default, and
// comes back when it fits again.

import { Problem } from "../service/api.js";
import { isSame, own } from "../state/store.js";
import { canBeResponse, defaultPredictors, defaultResponse, isEmpty } from "./defaults.js";

export const SEASONS = { year: "P1Y", week: "P1W", day: "P1D" };
export const WEIGHT_RULES = ["1/x", "1/x^2"];
const FEWEST_IN_A_GROUP = 3; // on average
const MOST_GROUPS = 1000; // of a column of numbers, beyond which it is surely a measurement

export function resolveSetup(table, choices) {
  const { kind = "linear", robust = false, formula = null, matchCase } = choices;
  const filled = table.columns.filter((column) => !isEmpty(column, table));
  const named = (columns, name) => columns.find((column) => column.name === name);
  const without = (...taken) => filled.filter((column) => !taken.includes(column));

  const responses = filled.filter(canBeResponse);
  const y = formula ? null : (named(responses, choices.y) ?? defaultResponse(filled, table));
  const groupings = without(y).filter((column) => canGroup(column, table));
  const by = named(groupings, choices.by);
  const weightings = without(y, by).filter(({ type }) => type === "number");
  const weightColumn = named(weightings, choices.weights?.column);

  const free = formula ? [] : without(y, by, weightColumn);
  const defaults = defaultPredictors(free, table);
  const candidates = free.map((column) => {
    const { isUsed = defaults.includes(column), form } = own(choices.columns, column.name) ?? {};
    const forms = formsOf(column, kind);
    return {
      column,
      name: column.name,
      isUsed,
      forms,
      form: forms.includes(form) ? form : forms[0],
    };
  });
  const x = candidates.filter(({ isUsed }) => isUsed);
  const takesRule =
    formula || (x.length === 1 && x[0].column.type === "number" && x[0].form !== "category");
  const isLogged = Boolean(choices.logY && y);
  const isPlain =
    !formula && !isLogged && x.every(({ form }) => ["plain", "category"].includes(form));
  const canChooseDegree = isPlain && !robust;
  // k is in the units of x, so it holds only for the columns that it was set for.
  const scope = formula ?? x.map(({ name, form }) => [name, form]);

  const weightRule = takesRule ? choices.weights?.rule : undefined;
  // A blank is in the way of a rule only, so it comes back with other weights.
  const dropsZeros = Boolean(weightRule && choices.dropsZeros);

  const canBeClassical = !(kind === "linear" && robust); // the Huber loss has no other errors

  const setup = {
    table,
    kind,
    robust,
    formula,
    matchCase,
    scope,
    responses,
    y,
    isLogged,
    candidates,
    x,
    isPlain,
    groupings,
    by,
    weightings,
    weightColumn,
    takesRule,
    weightRule,
    dropsZeros,
    hasGaps: dropsZeros || filled.some(({ n_missing }) => n_missing !== 0),
    dropsMissing: choices.dropsMissing ?? true,
    canBeClassical,
    isClassical: canBeClassical && Boolean(choices.classical),
    canChooseDegree,
    degree: choices.degree === "auto" && !canChooseDegree ? 1 : (choices.degree ?? 1),
    span: choices.span ?? "auto",
    k: isSame(choices.k?.scope, scope) ? choices.k : "auto",
  };
  return { ...setup, fault: faultOf(setup) };
}

function formsOf({ type }, kind) {
  if (type === "category") return ["category"];
  if (type === "time") return ["plain", ...(kind === "linear" ? Object.keys(SEASONS) : [])];
  return type === "number" ? ["plain", "log", "category"] : ["plain"];
}

function canGroup({ type, n_distinct }, table) {
  if (!(n_distinct > 1 && n_distinct <= table.n_rows / FEWEST_IN_A_GROUP)) return false;
  return type === "category" || (type === "number" && n_distinct <= MOST_GROUPS);
}

/** What keeps a fit from being asked for. The service would name one bad column at a time. */
function faultOf({ formula, y, x, weightColumn }) {
  if (formula) return null;
  const refusal = (detail) => new Problem({ detail });
  if (!y) return refusal("No column holds numbers, so there is nothing to predict.");
  if (!x.length) return refusal("Choose at least one column to predict from.");
  const read = x.filter(({ column, form }) => form !== "category" || column.type === "category");
  return problemOfColumns([...read.map(({ column }) => column), y, weightColumn]);
}

/** One refusal for all of these that cannot be read, with them as its `columns`; or null. */
export function problemOfColumns(used) {
  const columns = used.filter((column) => column?.problem);
  if (!columns.length) return null;
  const detail = columns.map(({ problem }) => problem).join("\n");
  return Object.assign(new Problem({ code: "unreadable_table", detail }), { columns });
}
