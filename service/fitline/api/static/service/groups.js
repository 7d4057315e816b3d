// The groups of a model, beyond the first that come with its fit.

import { fetchPart } from "./model.js";

export const MOST_LISTED = 1000;

export async function listGroups({ model }, signal) {
  const response = await fetchPart(model, "groups", { query: { limit: MOST_LISTED }, signal });
  return (await response.json()).groups;
}

export const groupsAsCsv = async ({ model }, signal) =>
  (await fetchPart(model, "groups", { headers: { Accept: "text/csv" }, signal })).blob();
