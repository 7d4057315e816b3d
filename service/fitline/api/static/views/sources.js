// The ways in which a table arrives: chosen, dropped, pasted, or one of the examples.

import { Source } from "../service/source.js";
import { NEW_WORK, change, state, workOf } from "../state/store.js";
import { button, byId, onSubmit, write } from "./dom.js";
import { EXAMPLES } from "./examples.js";

function take(source, choices = {}) {
  // A mended file keeps its choices, but its lines may have moved.
  const { lines, header, ...read } = state.read;
  const isMended = source.isFile && state.source?.isFile && source.name === state.source.name;
  const work = isMended ? { ...workOf(state), read, pinned: null } : { ...NEW_WORK, choices };
  byId("paste").open = false;
  if (location.hash) location.hash = "";
  change({
    ...work,
    source,
    route: "",
    asked: null,
    plot: "fit",
    group: null,
    scoring: null,
    replaced: isMended ? state.replaced : state.source && workOf(state),
  });
}

/** `use(source)` gets each file that is chosen. Gives the function that asks for one. */
export function filePicker(input, use) {
  input.onchange = async () => {
    const [file] = input.files;
    if (file) await readFile(file, use);
    input.value = ""; // so that the same file can be chosen again once it is mended
  };
  return () => input.click();
}

async function readFile(file, use) {
  const source = await Source.ofFile(file).catch(() => null);
  if (source) use(source);
  else alert(`“${file.name}” cannot be opened. It may be a folder, or have been moved.`);
}

export const chooseFile = filePicker(byId("file"), take);
byId("choose-file").onclick = chooseFile;

// A file dropped anywhere counts: beside the zone, the browser would leave the page for it.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop-zone").classList.toggle("ready", type === "dragover");
    if (type !== "drop") return;
    const isToScore =
      !byId("uses").hidden && !byId("score").hidden && byId("uses").contains(event.target);
    readFile(event.dataTransfer.files[0], isToScore ? score : take);
  });
}

export const score = (source) => change({ scoring: { source, read: {} } });

const takePasted = (text) => take(Source.ofText("Pasted table", text));
onSubmit(byId("paste-form"), () => takePasted(byId("pasted").value));

document.addEventListener("paste", (event) => {
  const { target, clipboardData } = event;
  if (
    target.matches?.(
      "textarea, input:is([type=text], [type=search], [type=number], [type=password])",
    )
  )
    return;
  if (byId("data").hidden) return;
  // A spreadsheet copies its cells both as text and as a picture.
  const text = clipboardData.getData("text/plain");
  if (!text.trim().includes("\n")) {
    if (!state.source && clipboardData.files.length) readFile(clipboardData.files[0], take);
    return;
  }
  event.preventDefault();
  byId("pasted").value = text;
  if (!state.source) return takePasted(text);
  byId("paste").open = true; // it may be a slip, so it waits for a yes
  byId("read-pasted").focus();
});

for (const { name, choices, text } of EXAMPLES) {
  byId("examples").append(button(name, () => take(Source.ofText(name, text()), choices)));
}

byId("go-back").onclick = () => change({ ...state.replaced, replaced: workOf(state), asked: null });

export function showSources() {
  const { source } = state;
  byId("drop-zone").classList.toggle("compact", Boolean(source));
  byId("examples").hidden = Boolean(source) && !EXAMPLES.some(({ name }) => name === source.name);
  byId("go-back").hidden = !state.replaced;
  write(byId("go-back"), `Back to “${state.replaced?.source.name}”`);
}
