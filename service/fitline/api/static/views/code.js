// A block of code with a button that copies it.

import { change } from "../state/store.js";
import { write } from "./dom.js";

const SHOWN_CHARACTERS = 5000;
let copied = null; // {text, isSelected}

/** `block` holds a <pre>, a button and a status. "Copied" lasts only as long as the text does. */
export function showCode(block, text) {
  const pre = block.querySelector("pre");
  const { isSelected } = copied?.text === text ? copied : {};
  write(
    pre,
    text.length > SHOWN_CHARACTERS && !isSelected ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text,
  );
  const status = isSelected ? "Selected: copy it with your keyboard" : "Copied";
  write(block.querySelector("[role=status]"), isSelected === undefined ? "" : status);
  block.querySelector("button").onclick = async () => {
    // Over plain HTTP, away from localhost, a page has no clipboard.
    const isDone = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    copied = { text, isSelected: !isDone };
    change();
    if (!isDone) getSelection().selectAllChildren(pre);
  };
}
