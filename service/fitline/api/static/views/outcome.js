// How a call is going: its progress, its refusal, and the warnings in its answer.

import { plain, warningInWords } from "../text/messages.js";
import { button, element, fill } from "./dom.js";

const WORTH_RETRYING = [
  "busy",
  "job_failed",
  "stopped",
  "store_unavailable",
  "unauthorized",
  "unreachable",
];

/** `explain(error)` gives what to show of a refusal, where its message is not enough. */
export function showOutcome(slot, outcome, label, explain = (error) => [plain(error.message)]) {
  const { isPending = false, seconds = null, stop, error, retry } = outcome;
  slot.setAttribute("aria-busy", isPending);
  fill(slot, [seconds === null, error?.message, stop, retry], () => {
    if (seconds !== null) {
      return element(
        "div",
        { className: "progress" },
        element("progress", { ariaLabel: label }),
        element("span", {}),
        stop && button("Stop", stop),
      );
    }
    return (
      error &&
      element(
        "div",
        { className: "error", role: "alert" },
        ...explain(error),
        retry && WORTH_RETRYING.includes(error.code) && buttons([button("Try again", retry)]),
      )
    );
  });
  if (seconds !== null)
    slot.querySelector("span").textContent = `${label}… ${seconds < 2 ? "" : `${seconds} s`}`;
}

export const buttons = (made) => made.length && element("div", { className: "row" }, ...made);

/** `remedy(warning)` may give a control to go with it. */
export const warningList = (warnings, list, remedy) =>
  element(
    "ul",
    { className: "warnings" },
    ...warnings.map((warning) => {
      const [headline, text] = warningInWords(warning, list);
      const strong = headline && element("strong", {}, `${headline} `);
      return element("li", {}, strong, text, remedy?.(warning));
    }),
  );

/** Numbers from an earlier choice must not pass for those of the present one. */
export function markOutdated(part, isOutdated) {
  part.classList.toggle("outdated", isOutdated);
  part.inert = isOutdated;
}
