// The ways in which a table arrives: chosen, dropped, pasted, or one of the examples.

import { button, byId } from "./dom.js";
import { EXAMPLES } from "./examples.js";

/** Calls back with `{name, body, model?}`, where the body is a File or text. */
export function onSource(take) {
  const takeFile = (file) => file && take({ name: file.name, body: file });
  const takeText = (text) => take({ name: "Pasted table", body: text.replace(/\r\n?/g, "\n") });

  byId("choose-file").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    takeFile(target.files[0]);
    target.value = ""; // so that the same file can be chosen again once it is mended
  };

  // A file dropped anywhere counts: beside the zone, the browser would leave the page for it.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      byId("drop-zone").classList.toggle("ready", type === "dragover");
      if (type === "drop") takeFile(event.dataTransfer.files[0]);
    });
  }

  byId("paste-form").onsubmit = (event) => {
    event.preventDefault();
    takeText(byId("pasted").value);
  };
  document.addEventListener("paste", ({ target, clipboardData }) => {
    if (target.matches?.("textarea, .field input")) return;
    // A spreadsheet copies its cells both as text and as a picture.
    const text = clipboardData.getData("text/plain");
    if (text.trim().includes("\n")) takeText(text);
    else takeFile(clipboardData.files[0]);
  });

  for (const { name, model, text } of EXAMPLES) {
    byId("examples").append(button(name, () => take({ name, model, body: text() })));
  }
}
