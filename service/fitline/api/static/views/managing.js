// A kept model's aliases, its export, and its deletion.

import { callForJson } from "../service/api.js";
import { deleteAlias, deleteModel, putAlias } from "../service/kept.js";
import { fetchPart } from "../service/model.js";
import { outcomeOf, perform, unfinishedDeeds } from "../state/deeds.js";
import { Latest } from "../state/latest.js";
import { change, state } from "../state/store.js";
import { showCode } from "./code.js";
import {
  button,
  byId,
  element,
  fill,
  onSubmit,
  revokeUrl,
  showOptions,
  withUrl,
  write,
} from "./dom.js";
import { listing } from "./library.js";
import { showOutcome } from "./outcome.js";

const LANGUAGES = {
  python: ["Python", "py"],
  javascript: ["JavaScript", "js"],
  sql: ["SQL", "sql"],
};
const FORMATS = { ...LANGUAGES, json: ["A file for fitline (JSON)", "json"] };
const exports = new Latest(fetchExport, revokeUrl);

byId("language").onchange = ({ target }) => change({ language: target.value });

export function showManaging(now) {
  const model = now.isLibrary ? now.model : undefined;
  byId("manage").hidden = !model;
  showExport(model, now);
  if (!model) return;
  const { model_id, name = "this model" } = model.fit;
  const listed = listing(now);
  const models = listed.value ?? listed.earlier ?? [];
  const aliases = models.find((each) => each.model_id === model_id)?.aliases ?? [];
  // These can be done again and again, so what was done before is forgotten.
  const act = (what, deed) => {
    change({ deeds: unfinishedDeeds() });
    return perform([what, model_id], deed);
  };

  write(byId("model-id"), model_id);
  fill(byId("aliases"), [model_id, aliases.join()], () =>
    aliases.map((alias) =>
      element(
        "li",
        {},
        element("code", { className: "tag" }, alias),
        button(
          "Remove",
          async () => {
            const question = `Remove the alias “${alias}”? Programs that call it will get an error.`;
            if (await confirmed(question, "Remove")) act("alias", () => deleteAlias(alias));
          },
          { className: "quiet", ariaLabel: `Remove the alias ${alias}` },
        ),
      ),
    ),
  );
  onSubmit(byId("alias-form"), async () => {
    const alias = byId("alias").value;
    const holder = await holderOf(alias);
    const question = `“${alias}” now stands for “${holder?.name ?? holder?.model_id}”. Move it here?`;
    if (holder && holder.model_id !== model_id && !(await confirmed(question, "Move"))) return;
    await act("alias", () => putAlias(alias, model_id));
    if (outcomeOf(["alias", model_id]).value) byId("alias-form").reset();
  });
  showOutcome(byId("alias-outcome"), outcomeOf(["alias", model_id]), "Saving");

  byId("delete").disabled = aliases.length > 0;
  byId("delete-hint").hidden = !aliases.length;
  byId("delete").onclick = async () => {
    if (
      !(await confirmed(
        `Delete “${name}”, with the data that it keeps? This cannot be undone.`,
        "Delete",
      ))
    )
      return;
    await act("delete", () => deleteModel(model_id));
    if (outcomeOf(["delete", model_id]).value) location.replace("#models");
  };
  showOutcome(byId("delete-outcome"), outcomeOf(["delete", model_id]), "Deleting");
}

/** Asked afresh, since the list may be old. If this fails, so will the move, which then says why. */
const holderOf = (alias) => callForJson("GET", `models/${alias}`).catch(() => null);

function showExport(model, { groups, groupLevels }) {
  const isLinear = model?.fit.model === "linear";
  const needsGroup = isLinear && Boolean(groups) && !groupLevels;
  byId("export-hint").hidden = !needsGroup;
  const offered = isLinear && !needsGroup ? Object.keys(FORMATS) : ["json"];
  const format = offered.includes(state.language) ? state.language : "";
  const outcome = exports.to(
    model && format && { model, format, group: LANGUAGES[format] && groupLevels },
  );
  const file = outcome.value;
  showOptions(
    byId("language"),
    [["", "Choose…"], ...offered.map((key) => [key, FORMATS[key][0]])],
    format,
  );
  showOutcome(byId("export-outcome"), outcome, "Exporting");
  fill(
    byId("export-link"),
    [file],
    () =>
      file &&
      element(
        "a",
        {
          className: "button",
          href: file.url,
          download: `${model.fit.name ?? "model"}.${FORMATS[format][1]}`,
        },
        "Download",
      ),
  );
  byId("code").hidden = !file?.code;
  showCode(byId("code"), file?.code ?? "");
}

async function fetchExport({ model, ...query }, signal) {
  const response = await fetchPart(model, "export", { query, signal });
  const file = await response.blob();
  return Object.assign(withUrl(file), { code: LANGUAGES[query.format] && (await file.text()) });
}

function confirmed(question, verb) {
  const dialog = byId("confirm");
  write(byId("confirm-question"), question);
  write(byId("confirm-yes"), verb);
  dialog.returnValue = "";
  for (const choice of dialog.querySelectorAll("button"))
    choice.onclick = () => dialog.close(choice.value);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
