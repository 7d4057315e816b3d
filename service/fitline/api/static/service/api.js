// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";

export class Problem extends Error {
  constructor({ code, detail, errors }) {
    super(detail);
    this.code = code;
    this.pointer = errors?.[0]?.pointer ?? "";
  }
}

/** A list becomes a repeated parameter, and what is undefined is left out. */
export function address(path, query = {}) {
  const url = new URL(path, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url.href;
}

export async function call(method, path, { query, body, json, headers, signal } = {}) {
  for (;;) {
    const key = storedKey();
    const response = await fetch(address(path, query), {
      method,
      headers: { ...headers, ...(key && { Authorization: `Bearer ${key}` }) },
      body: json ? JSON.stringify(json) : body,
      signal,
    }).catch(() => {
      const detail = "The service did not answer. Check that it is running.";
      throw new Problem({ code: "unreachable", detail });
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await problemIn(response);
    if (!(await askForKey(key))) {
      throw new Problem({ code: "unauthorized", detail: "This service needs its API key." });
    }
  }
}

export const callForJson = async (...parts) => (await call(...parts)).json();

async function problemIn(response) {
  const answer = await response.json().catch(() => null); // a proxy may answer in HTML
  const detail = `The service answered with status ${response.status}.`;
  return new Problem(answer?.detail ? answer : { code: "unreachable", detail });
}
