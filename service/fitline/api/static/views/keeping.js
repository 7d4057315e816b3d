// Keeping the model under a name, here or with curl. Both follow the controls, even during a refit.

import { keep } from "../service/kept.js";
import { outcomeOf, perform } from "../state/deeds.js";
import { linkTo } from "../state/present.js";
import { change, state } from "../state/store.js";
import { curlCommand } from "../text/curl.js";
import { showCode } from "./code.js";
import { byId, element, fill, onSubmit, showText } from "./dom.js";
import { showOutcome } from "./outcome.js";

byId("name").oninput = ({ target }) => change({ name: target.value });
byId("command").ontoggle = () => change();

export function showKeeping({ request, shown }) {
  byId("keep-section").hidden = !(request && shown);
  if (!request) return;
  const named = { ...request, query: { ...request.query, name: state.name.trim() || undefined } };
  const outcome = outcomeOf(["keep", named]);
  showText(byId("name"), state.name);
  onSubmit(byId("keep-form"), () => perform(["keep", named], (attempt) => keep(named, attempt)));
  showOutcome(byId("keep-outcome"), outcome, "Keeping");
  const { name, model_id } = outcome.value ?? {};
  fill(
    byId("kept"),
    [model_id],
    () =>
      model_id && [
        "Kept as ",
        element("a", { href: linkTo(model_id) }, name ?? "a model with no name"),
        ". Its ID is ",
        element("code", {}, model_id),
      ],
  );
  showCode(byId("command"), byId("command").open ? curlCommand(named) : "");
}
