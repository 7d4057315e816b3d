// The choice between the textbook's intervals and those that follow the noise.

import { choose } from "../state/store.js";
import { button, byId, element, fill } from "./dom.js";

const OF_NOISE = ["correlated_residuals", "unequal_noise"];

const toggle = (label, classical) =>
  button(label, () => choose({ classical }), { id: "textbook", className: "quiet" });

/** For `warningList`. Only a fit that follows the controls can be changed. */
export function noiseRemedy(setup, warnings) {
  const last = warnings.findLast(({ code }) => OF_NOISE.includes(code));
  const isOpen = setup?.canBeClassical && !setup.isClassical;
  return (warning) => isOpen && warning === last && toggle("Use textbook intervals", true);
}

/** The warning may go with this choice, so the choice says what it assumes. */
export function showNoise(setup) {
  const isClassical = Boolean(setup?.isClassical);
  fill(
    byId("noise"),
    [isClassical],
    () =>
      isClassical &&
      element(
        "li",
        {},
        element("strong", {}, "Textbook intervals. "),
        "They hold only if the noise is independent and of one size.",
        toggle("Let them follow the noise", false),
      ),
  );
}
