// What can be done with the model on show.

import { change, state } from "../state/store.js";
import { byId, showTabs, showText } from "./dom.js";
import { canInvert, showInverse } from "./inverse.js";
import { showPrediction } from "./predicting.js";
import { showScoring } from "./scoring.js";

byId("use-kinds").onchange = ({ target }) => change({ use: target.value });
const weightFields = [...document.querySelectorAll(".new-weight")];
for (const input of weightFields)
  input.oninput = () => change({ weight: input.value, asked: null });

export function showUses(now) {
  // Groups differ in their numbers, but are all fitted alike.
  const fit = now.group ?? now.groups?.find(({ error }) => !error) ?? now.shown?.fit;
  byId("uses").hidden = !fit;
  const offered = ["predict", ...(fit && canInvert(fit) ? ["inverse"] : []), "score"];
  const use = offered.includes(state.use) ? state.use : "predict";
  showTabs(byId("use-kinds"), use, offered);
  for (const id of ["predict", "inverse", "score"]) byId(id).hidden = id !== use;

  const needsWeight = ["listed", "covariance"].includes(fit?.weights);
  for (const input of weightFields) {
    showText(input, state.weight);
    input.disabled = input.parentElement.hidden = !needsWeight;
  }
  // A use that is out of sight has no model, and so asks for nothing.
  const given = (id) => ({
    ...now,
    fit,
    needsWeight,
    model: id === use ? now.model : undefined,
    hasInterval: (fit?.loss ?? "squared") === "squared" && !fit?.penalty,
  });
  showPrediction(given("predict"));
  showInverse(given("inverse"));
  showScoring(given("score"));
}
