// The columns that a person expects a fit to start with.

const MOST_LEVELS = 60;
const MOST_MISSING = 0.25; // of the rows
const ID_WORDS = /(^| )(id|uuid|guid)$|^id /;
// These number the rows only where no value repeats: "sample" may also be a batch, "n" a count.
const SERIAL_WORDS =
  /(^| )(no|nr|nummer|number|#|index|idx|key)$|^(row|rowid|obs|case|record|sample|probe|subject|patient|participant)$/;
const NOTE_WORDS = /(^| )(notes?|comments?|remarks?|notiz(en)?|kommentare?|bemerkung(en)?)$/;

export const isEmpty = (column, table) => column.n_missing === table.n_rows;

export const canBeResponse = ({ type }) => type === "number" || type === "duration";

/** Why a column is not used unless it is asked for, or "". */
export function whyUnused(column, table) {
  const { type, n_missing = 0, n_distinct, problem } = column;
  const words = wordsOf(column.name);
  const filled = table.n_rows - n_missing;
  const isSerial = n_distinct === filled && type === "number" && countsRows(column, table);
  if (column.left_out || ID_WORDS.test(words) || (isSerial && SERIAL_WORDS.test(words))) {
    return "an ID";
  }
  if (type === "category" && NOTE_WORDS.test(words)) return "free text";
  if (n_missing > MOST_MISSING * table.n_rows)
    return `${Math.round((100 * n_missing) / table.n_rows)}% missing`;
  if (n_distinct === 1) return "one value";
  if (type !== "category") return "";
  if (problem) return "unreadable";
  // Text that hardly repeats would give each row a coefficient of its own.
  return n_distinct > Math.min(MOST_LEVELS, filled / 2)
    ? `${n_distinct.toLocaleString("en")} labels`
    : "";
}

/** The last column that can be, and if possible one that holds measurements. */
export function defaultResponse(columns, table) {
  const numeric = columns.filter(canBeResponse);
  const measured = numeric.filter((column) => whyUnused(column, table) !== "an ID");
  const usable = measured.filter((column) => !whyUnused(column, table));
  // With a single usable column, that is the predictor of a sparse one after it.
  const hasPredictor = columns.filter((column) => !whyUnused(column, table)).length > 1;
  return (hasPredictor ? usable.at(-1) : null) ?? measured.at(-1) ?? numeric.at(-1);
}

/** If every column has something against it, the fullest that is not text. */
export function defaultPredictors(columns, table) {
  const usable = columns.filter((column) => !whyUnused(column, table));
  if (usable.length) return usable;
  const rank = (column) => (whyUnused(column, table) === "an ID" ? table.n_rows : column.n_missing);
  return columns
    .filter(({ type, n_distinct }) => type !== "category" && n_distinct > 1)
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, 1);
}

/** The first cells are whole numbers that rise. */
function countsRows(column, table) {
  const cells = table.rows.map((row) => row[table.columns.indexOf(column)]);
  return cells.every((cell, at) => Number.isInteger(cell) && (!at || cell > cells[at - 1]));
}

const wordsOf = (name) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/[\s_.-]+/g, " ")
    .trim();
