// Models that the page has in the store while a person tries things. Each goes with its last user.

import { call } from "./api.js";

const LIFE_SECONDS = 600; // a closed tab deletes nothing
const open = new Map(); // by request

/** The caller must `release` it. */
export async function openPreview(request, signal) {
  const key = JSON.stringify(request);
  const preview = open.get(key) ?? new Preview(request, await fitPreview(request, signal));
  open.set(key, preview);
  return preview.retain();
}

class Preview {
  #users = 0;

  constructor(request, fit) {
    Object.assign(this, { request, fit });
  }

  toJSON() {
    return this.request;
  }

  retain() {
    this.#users += 1;
    return this;
  }

  release() {
    this.#users -= 1;
    if (this.#users) return;
    open.delete(JSON.stringify(this.request));
    call("DELETE", `models/${this.fit.model_id}`).catch(() => {}); // it expires anyway
  }

  /** Resolves to `use(id)`. A preview that has expired is fitted again first. */
  async use(use, signal) {
    this.retain();
    try {
      return await use(this.fit.model_id);
    } catch (error) {
      if (error.code !== "model_not_found") throw error;
      this.fit = await fitPreview(this.request, signal);
      return await use(this.fit.model_id);
    } finally {
      this.release();
    }
  }
}

const fitPreview = async ({ source, query }, signal) =>
  (await source.post("fit/table", { ...query, ttl_seconds: LIFE_SECONDS }, { signal })).json();
