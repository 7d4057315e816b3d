// The one model that the page holds in the store while a person tries things.

import { deleteModel, fitTable } from "./api.js";

const LIFE_SECONDS = 600; // a closed tab deletes nothing

let held = null; // {body, query, fit}

export const heldRequest = () => held && { body: held.body, query: held.query };

/** The answer of /fit for this request. It takes the place of the last one. */
export async function hold(body, query, signal) {
  if (held?.body === body && JSON.stringify(held.query) === JSON.stringify(query)) return held.fit;
  const fit = await fitPreview(body, query, signal);
  release();
  held = { body, query, fit };
  return fit;
}

export function release() {
  if (held) deleteModel(held.fit.model_id).catch(() => {}); // it expires anyway
  held = null;
}

/** Call `use(id)`. A preview that has expired is fitted again first. */
export async function withPreview(use, signal) {
  const preview = held;
  try {
    return await use(preview.fit.model_id);
  } catch (error) {
    if (error.code !== "model_not_found" || preview !== held) throw error;
    preview.fit = await fitPreview(preview.body, preview.query, signal);
    return use(preview.fit.model_id);
  }
}

const fitPreview = (body, query, signal) =>
  fitTable(body, { ...query, ttl_seconds: LIFE_SECONDS }, signal);
