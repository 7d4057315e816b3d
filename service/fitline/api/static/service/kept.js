// The models that stay in the store, and their aliases.

import { call, callForJson } from "./api.js";

/** It sends the table itself, since a retry must be the same request to the letter. */
export const keep = ({ source, query }, attempt) =>
  callForJson("POST", "fit/table", {
    query,
    body: new Blob([source.bytes]),
    headers: { "Idempotency-Key": attempt },
  });

/** By ID or by alias. */
export async function openKept({ id }, signal) {
  const fit = await callForJson("GET", `models/${id}`, { signal });
  return { fit, use: (use) => use(fit.model_id), toJSON: () => fit.model_id };
}

/** Newest first, each with its `aliases`. What will expire is a preview, and is left out. */
export async function listKept(_, signal) {
  const [models, aliases] = await Promise.all([all("models", signal), all("aliases", signal)]);
  const names = new Map();
  for (const { name, model_id } of aliases)
    names.set(model_id, [...(names.get(model_id) ?? []), name]);
  return models
    .map((model) => ({ ...model, aliases: names.get(model.model_id) ?? [] }))
    .filter((model) => !model.expires_at || model.aliases.length)
    .reverse();
}

async function all(kind, signal) {
  const found = [];
  let cursor;
  do {
    const page = await callForJson("GET", kind, { query: { limit: 1000, cursor }, signal });
    found.push(...page[kind]);
    cursor = page.next_cursor;
  } while (cursor);
  return found;
}

const aliasPath = (name) => `aliases/${encodeURIComponent(name)}`;

export const putAlias = (name, model_id) => call("PUT", aliasPath(name), { json: { model_id } });

export const deleteAlias = (name) => call("DELETE", aliasPath(name));

export const deleteModel = (id) => call("DELETE", `models/${id}`);
