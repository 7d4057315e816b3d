// All that a person has given or chosen. What the page shows and sends is worked out from this.

/** What belongs to one table. A choice that is absent takes its default. */
export const NEW_WORK = {
  source: null,
  read: {}, // the API's read options
  choices: {},
  pinned: null, // the query of an earlier fit
  typed: {}, // by column, the values to predict for
  measured: { y: "", replicates: "1" },
  weight: "", // of a new reading
  name: "",
};

export let state = {
  ...NEW_WORK,
  replaced: null, // the work on the table before
  route: location.hash,
  plot: "fit",
  plotWidth: 0,
  group: null, // the key of the one on show
  listsMoreGroups: false,
  tabulated: null, // the model whose groups were asked for as a file
  use: "predict",
  asked: null, // the use whose form was sent, and has not been edited since
  answers: {}, // read options for its values that have two readings
  scoring: null, // {source, read, weights}
  search: "",
  listed: 50,
  language: "",
  revision: 0, // of the service's kept models, as far as this page knows
  deeds: {},
};

const listeners = [];

export const onChange = (listener) => listeners.push(listener);

/** With no patch, it says that an answer has arrived. */
export function change(patch = {}) {
  state = { ...state, ...patch };
  for (const listener of listeners) listener();
}

export const choose = (patch) => change({ choices: { ...state.choices, ...patch } });

export const workOf = (whole) =>
  Object.fromEntries(Object.keys(NEW_WORK).map((key) => [key, whole[key]]));

/** A column may be called "constructor". */
export const own = (byName, name) => (Object.hasOwn(byName ?? {}, name) ? byName[name] : undefined);

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
