// Keeping the model under a name, here or with curl.

import { fitTable } from "./api.js";
import { curlCommand } from "./curl.js";
import { byId, clear, element } from "./dom.js";
import { Lane } from "./lane.js";
import { heldRequest } from "./previews.js";
import { showError } from "./words.js";

const SHOWN_CHARACTERS = 5000;
const lane = new Lane(byId("keep-progress"), (error) => showError(byId("keep-error"), error));

function namedRequest() {
  const { body, query } = heldRequest();
  const name = byId("name").value.trim();
  return { body, query: name ? { ...query, name } : query };
}

export function showCommand() {
  const command = curlCommand(namedRequest());
  const isLong = command.length > SHOWN_CHARACTERS;
  byId("curl").textContent = isLong ? `${command.slice(0, SHOWN_CHARACTERS)}…` : command;
  clear("copied");
}

export function forgetKept() {
  byId("keep-form").reset();
  clear("kept", "keep-error");
}

byId("name").oninput = showCommand;

byId("keep-form").onsubmit = (event) => {
  event.preventDefault();
  if (lane.isBusy) return; // a double click should not keep two
  const { body, query } = namedRequest();
  clear("kept", "keep-error");
  lane.submit("Keeping", async (signal) => {
    const { name, model_id } = await fitTable(body, query, signal);
    const kept = name ? `Kept “${name}”.` : "Kept.";
    byId("kept").append(`${kept} Its ID is `, element("code", {}, model_id));
  });
};

byId("copy").onclick = async () => {
  const command = curlCommand(namedRequest());
  try {
    await navigator.clipboard.writeText(command);
    byId("copied").textContent = "Copied";
  } catch {
    // Over plain HTTP, away from localhost, a page has no clipboard.
    byId("curl").textContent = command;
    getSelection().selectAllChildren(byId("curl"));
    byId("copied").textContent = "Selected: copy it with your keyboard";
  }
};
