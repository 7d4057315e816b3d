// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";

export class Problem extends Error {
  constructor({ code, detail, errors }) {
    super(detail);
    this.code = code;
    this.pointer = errors?.[0]?.pointer ?? "";
  }
}

/** A list becomes a repeated parameter. */
export function address(path, query = {}) {
  const url = new URL(path, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) url.searchParams.append(name, value);
  }
  return url.href;
}

async function call(method, url, body, signal) {
  for (;;) {
    const key = storedKey();
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(url, { method, headers, body, signal }).catch((error) => {
      if (signal?.aborted) throw error;
      const detail = body instanceof File
        ? "The service did not answer, or the file has changed since you chose it."
        : "The service did not answer. Check that it is running.";
      throw new Problem({ code: "unreachable", detail });
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await problemIn(response);
    if (!(await askForKey(key))) {
      throw new Problem({ code: "unauthorized", detail: "This service needs its API key." });
    }
  }
}

async function problemIn(response) {
  const answer = await response.json().catch(() => null); // a proxy may answer in HTML
  const detail = `The service answered with status ${response.status}.`;
  return new Problem(answer?.detail ? answer : { code: "unreachable", detail });
}

async function post(url, body, signal) {
  return (await call("POST", url, body, signal)).json();
}

export const previewTable = (file, options, signal) =>
  post(address("tables/preview", options), file, signal);

export const fitTable = (file, query, signal) => post(address("fit/table", query), file, signal);

export const predict = (request) => post(address("predict"), JSON.stringify(request));

export const deleteModel = (id) => call("DELETE", address(`models/${id}`));

export async function plotModel(id, query, signal) {
  return (await call("GET", address(`models/${id}/plot`, query), undefined, signal)).blob();
}
