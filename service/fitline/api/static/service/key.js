// The API key: asked for when the service wants one, and kept for this tab only.

import { byId, onSubmit } from "../views/dom.js";

const SLOT = "fitline-api-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(SLOT);

/** Resolves to whether there is a new key to try. Calls refused together share one question. */
export async function askForKey(refusedKey) {
  if (storedKey() && storedKey() !== refusedKey) return true;
  sessionStorage.removeItem(SLOT);
  asking ??= new Promise((resolve) => {
    byId("key-error").textContent = refusedKey ? "That key was not accepted." : "";
    byId("key-dialog").onclose = () => {
      asking = null;
      resolve(storedKey() !== null);
    };
    byId("key-dialog").showModal();
  });
  return asking;
}

onSubmit(byId("key-form"), () => {
  const key = byId("key").value.trim();
  if (!/^[ -~]+$/.test(key)) {
    byId("key-error").textContent = "A browser can send only a key of ASCII characters.";
    return;
  }
  sessionStorage.setItem(SLOT, key);
  byId("key-form").reset();
  byId("key-dialog").close();
});
