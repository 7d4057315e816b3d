// The list of kept models.

import { listKept } from "../service/kept.js";
import { Latest } from "../state/latest.js";
import { linkTo } from "../state/present.js";
import { change, state } from "../state/store.js";
import { KINDS, count } from "../text/numbers.js";
import { byId, element, fill, showText, write } from "./dom.js";
import { showOutcome } from "./outcome.js";

const MORE = 50;
const listings = new Latest(listKept);
const when = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

byId("search").oninput = ({ target }) => change({ search: target.value, listed: MORE });
byId("more-models").onclick = () => change({ listed: state.listed + MORE });

export const listing = ({ isLibrary }) =>
  listings.to(isLibrary && { revision: state.revision }, () => true);

export function showLibrary(now) {
  const outcome = listing(now);
  const models = outcome.value ?? outcome.earlier;
  const words = state.search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = (models ?? []).filter((model) => matches(model, words));
  const openId = now.model?.fit.model_id;
  showText(byId("search"), state.search);
  showOutcome(byId("library-outcome"), outcome, "Listing");
  write(byId("found"), models && summary(found.length, models.length));
  fill(byId("model-list"), [models, state.search, state.listed, openId], () =>
    found.slice(0, state.listed).map((model) => entry(model, model.model_id === openId)),
  );
  byId("more-models").hidden = found.length <= state.listed;
}

function matches({ name, model, model_id, aliases }, words) {
  const text = [name, KINDS[model], ...aliases].join(" ").toLowerCase();
  return words.every(
    (word) => text.includes(word) || (word.length >= 6 && model_id.startsWith(word)),
  );
}

function summary(found, all) {
  if (!all) return "None yet. Fit a table, and keep its model.";
  return found === all
    ? `${count(all, "model")}, newest first.`
    : `${found} of ${count(all, "model")}.`;
}

const entry = ({ model_id, name, model, n_used, created_at, aliases }, isOpen) =>
  element(
    "li",
    {},
    element(
      "a",
      { id: `model-${model_id}`, href: linkTo(model_id), ariaCurrent: isOpen ? "page" : null },
      element("strong", {}, name ?? `No name (${model_id.slice(0, 6)})`),
      ...aliases.map((alias) => element("code", { className: "tag" }, alias)),
      element(
        "small",
        {},
        `${KINDS[model] ?? model} · ${count(n_used, "row")} · ${when.format(new Date(created_at))}`,
      ),
    ),
  );
