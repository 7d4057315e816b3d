// The controls for how a file is read, and its refusals with their remedies.

import { plain } from "../text/messages.js";
import { count } from "../text/numbers.js";
import { optionsNamedIn, sheetsIn, troublesIn } from "../text/remedies.js";
import { asOptions, button, byId, element, hint, showOptions, showText } from "./dom.js";
import { buttons } from "./outcome.js";

const AUTOMATIC = ["", "Automatic"];
const HEADER_LINES = Array.from({ length: 30 }, (_, at) => [`${at + 1}`, `On line ${at + 1}`]);
const CHOICES = {
  header: [["true", "Above the data"], ["false", "None"], ...HEADER_LINES],
  delimiter: asOptions(["comma", "semicolon", "tab", "pipe", "space"]),
  decimal: [
    [".", "Point: 1.5"],
    [",", "Comma: 1,5"],
  ],
  date_format: [
    ["%d/%m/%Y", "31/01/2024"],
    ["%m/%d/%Y", "01/31/2024"],
    ["%d/%m/%y", "31/01/24"],
    ["%m/%d/%y", "01/31/24"],
    ["%d.%m.%y", "31.01.24"],
    ["%d-%m-%Y", "31-01-2024"],
    ["%m-%d-%Y", "01-31-2024"],
    ["%d-%b-%y", "31-Jan-24"],
    ["%Y%m%d", "20240131"],
    ["%Y-%m-%d", "2024-01-31"],
    ["%H:%M", "Hours:minutes"],
    ["%M:%S", "Minutes:seconds"],
  ],
  encoding: [
    ["utf-8", "UTF-8"],
    ["utf-16-le", "UTF-16 LE"],
    ["utf-16-be", "UTF-16 BE"],
    ["cp1252", "Western"],
    ["mac-roman", "Western (Mac)"],
    ["cp1250", "Central European"],
    ["cp1251", "Cyrillic"],
    ["cp1253", "Greek"],
    ["cp1254", "Turkish"],
    ["cp1255", "Hebrew"],
    ["cp1256", "Arabic"],
    ["gb18030", "Chinese (GB)"],
    ["big5", "Chinese (Big5)"],
    ["cp932", "Japanese"],
    ["cp949", "Korean"],
  ],
};
const TYPED = ["header", "lines", "delimiter", "encoding"];
const NOT_FOR = { xlsx: ["delimiter", "encoding"], parquet: TYPED, arrow: TYPED };

export class ReadOptions {
  #details = byId("read-options").content.firstElementChild.cloneNode(true);
  #controls = [...this.#details.querySelectorAll("[name]")];
  #current;
  #onChange;
  #chooseFile;

  /** `current()` gives `{source, read}`. `onChange(read)` takes new options. */
  constructor(slot, current, onChange, chooseFile) {
    [this.#current, this.#onChange, this.#chooseFile] = [current, onChange, chooseFile];
    this.#details.onchange = ({ target }) => this.#set(this.#optionOf(target));
    slot.append(this.#details);
  }

  show(reading, error) {
    const { read } = this.#current();
    const { format, sheets = sheetsIn(reading.error) } =
      (reading.value ?? reading.earlier)?.reading ?? {};
    const choices = { ...CHOICES, sheet: asOptions(sheets) };
    const named = error ? optionsNamedIn(error) : [];
    for (const control of this.#controls) {
      const { name, type } = control;
      const value = read[name] ?? "";
      if (type === "checkbox") control.checked = Boolean(read[name]?.includes(""));
      else if (type === "text") showText(control, [value].flat().filter(Boolean).join("; "));
      else {
        const isListed = !value || choices[name].some(([key]) => key === value);
        showOptions(
          control,
          [AUTOMATIC, ...choices[name], ...(isListed ? [] : [[value, value]])],
          value,
        );
      }
      const applies = name === "sheet" ? sheets.length > 1 : !NOT_FOR[format]?.includes(name);
      control.parentElement.hidden = !applies && !value;
      control.setAttribute("aria-invalid", type !== "checkbox" && named.includes(name));
    }
    const changed = Object.keys(read).length;
    this.#details.querySelector("small").textContent = changed
      ? `(${count(changed, "setting")})`
      : "";
  }

  /** For `showOutcome`. */
  explain = (error) => {
    const { source, read } = this.#current();
    const parts = troublesIn(error, read).map(({ message, columns, remedies }) => {
      const named = this.#controls.find(({ name }) =>
        optionsNamedIn({ ...error, message }).includes(name),
      );
      const offered = remedies.map(([label, options]) => button(label, () => this.#set(options)));
      if (named && !offered.length)
        offered.push(button("Change how it is read", () => this.#open(named)));
      return element(
        "div",
        { className: "stack" },
        element("div", {}, plain(message), ...columns.map(otherCells)),
        buttons(offered),
      );
    });
    const canBeMended = error.code === "unreadable_table" && source.isFile;
    return [
      ...parts,
      canBeMended && button("Choose the mended file", this.#chooseFile, { className: "quiet" }),
    ];
  };

  #open(control) {
    this.#details.open = true;
    control.focus();
  }

  /** An empty entry among the missing values says that suspicious numbers are real. */
  #optionOf({ name, value }) {
    if (name !== "missing_values") return { [name]: name === "sheet" ? value : value.trim() };
    const [texts, areReal] = this.#controls.filter((control) => control.name === name);
    const listed = texts.value
      .split(";")
      .map((text) => text.trim())
      .filter(Boolean);
    return { missing_values: areReal.checked ? [...listed, ""] : listed };
  }

  #set(options) {
    const ofOtherSheet = "sheet" in options && { header: "", lines: "" };
    const read = Object.entries({ ...this.#current().read, ...ofOtherSheet, ...options });
    this.#onChange(Object.fromEntries(read.filter(([, value]) => value.length)));
  }
}

/** The message has the first cell of the first column. Cells with two readings are not at fault. */
function otherCells({ name, problem, bad_cells }, at) {
  if (problem.includes("two readings")) return at > 0 && hint(`The same goes for “${name}”.`);
  const cells = bad_cells.slice(at ? 0 : 1).map(({ line, text }) => `“${text}” on line ${line}`);
  return cells.length && hint(`Also${at ? `, in “${name}”:` : ""} ${cells.join(", ")}.`);
}
