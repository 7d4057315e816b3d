// The groups of a model, beyond the first that come with its fit.

import { call } from "./api.js";

export const MOST_LISTED = 1000;

const ask = (model, options) =>
  model.use((id) => call("GET", `models/${id}/groups`, options), options.signal);

export const listGroups = async ({ model }, signal) =>
  (await (await ask(model, { query: { limit: MOST_LISTED }, signal })).json()).groups;

export const groupsAsCsv = async ({ model }, signal) =>
  (await ask(model, { headers: { Accept: "text/csv" }, signal })).blob();
