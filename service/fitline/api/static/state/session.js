// The work in hand survives a reload, or a visit to another page, in the tab's session storage.

import { Source } from "../service/source.js";
import { state, workOf } from "./store.js";

const [TABLE, WORK] = ["fitline-table-1", "fitline-work-1"];
const MOST_BYTES = 2 ** 21;
let saved = { source: null, isStored: true };

export function saveWork() {
  const { source, ...work } = workOf(state);
  if (!source) return;
  try {
    if (source !== saved.source) {
      saved = { source, isStored: false };
      sessionStorage.removeItem(TABLE);
      if (source.bytes.length > MOST_BYTES) return;
      const { name, isFile, bytes } = source;
      sessionStorage.setItem(TABLE, JSON.stringify({ name, isFile, bytes: btoa(asText(bytes)) }));
      saved.isStored = true;
    }
    sessionStorage.setItem(WORK, JSON.stringify(work));
  } catch {
    saved.isStored = false; // the storage is full
  }
}

export function savedWork() {
  const [table, work] = [TABLE, WORK].map((slot) => JSON.parse(sessionStorage.getItem(slot)));
  if (!table || !work) return {};
  const bytes = Uint8Array.from(atob(table.bytes), (character) => character.charCodeAt(0));
  saved = { source: new Source(table.name, bytes, table.isFile), isStored: true };
  return { ...work, source: saved.source };
}

window.addEventListener("beforeunload", (event) => {
  if (!saved.isStored) event.preventDefault();
});

function asText(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192) {
    text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  }
  return text;
}
