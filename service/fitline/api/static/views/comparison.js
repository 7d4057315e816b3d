// The fit on show beside an earlier one that was pinned.

import { linkOf } from "../choices/formula.js";
import { change, isSame, state } from "../state/store.js";
import { KINDS, daysInWords, number } from "../text/numbers.js";
import { byId, element, fill, hint, noted, table, write } from "./dom.js";
import { markOutdated, showOutcome } from "./outcome.js";
import { metricsOf } from "./report.js";

export function showComparison({ request, model, shown, pinned }) {
  const pin = byId("pin");
  pin.hidden = !request || !(state.pinned || (shown && !request.query.by));
  write(pin, state.pinned ? "Unpin" : "Pin to compare");
  pin.onclick = () =>
    change(state.pinned ? { pinned: null } : { pinned: request.query, plot: "fit" });
  showOutcome(byId("pinned-outcome"), pinned, "Fitting the pinned model");
  markOutdated(byId("comparison"), !model);
  fill(byId("comparison"), [shown, pinned.value], () => {
    if (!shown || !pinned.value) return null;
    if (isSame(shown, pinned.value))
      return hint("Pinned. Change the model, and the two appear together.");
    return shown.fit.groups
      ? hint("A fit for each group is not compared with the pinned one.")
      : compare(pinned.value, shown);
  });
}

function compare(pinned, current) {
  const measures = [pinned, current].map(({ fit }) =>
    new Map(metricsOf(fit).map(([name, value, , scale]) => [name, noted(value, scale)])),
  );
  const names = [...new Set(measures.flatMap((each) => [...each.keys()]))];
  const rows = names.map((name) => [name, ...measures.map((each) => each.get(name) ?? "–")]);
  const heading = (role, model) => noted(role, inWords(model));
  return [
    table(["Measure", heading("Pinned", pinned), heading("Now", current)], rows, () => true),
    element("p", {}, verdict(pinned, current)),
  ];
}

function inWords({ fit, request: { query } }) {
  const [days, unit] = fit.columns[0].type === "time" && fit.k > 0 ? daysInWords(fit.k) : [1, ""];
  const tuning = {
    linear: query.degree && `degree ${fit.degree}`,
    lwlr: `k ${[fit.k]
      .flat()
      .map((k) => number(k / days, 3))
      .join(", ")} ${unit}`.trim(),
    loess: `span ${number(fit.span, 3)}`,
  };
  return [
    query.formula ?? `${query.y} from ${query.x.join(", ")}`,
    KINDS[fit.model],
    tuning[fit.model],
    query.weights && `weights ${query.weights}`,
    query.standard_errors && "textbook intervals",
    (query.loss || query.robust) && "resists outliers",
  ]
    .filter(Boolean)
    .join(" · ");
}

function verdict(pinned, current) {
  const differ = (of) => !isSame(of(pinned), of(current));
  const cause = [
    [({ fit }) => [fit.response, linkOf(fit)], "are of different quantities"],
    [({ request }) => request.query.weights, "weigh the rows differently"],
    [({ fit }) => fit.n_used, "use different rows"],
  ].find(([of]) => differ(of));
  if (cause) return `These fits ${cause[1]}, so their figures cannot be compared.`;
  const [before, now] = [pinned, current].map(({ fit }) => fit.metrics.loo_rmse);
  if (!(before > 0 && now > 0)) return "";
  const gain = Math.round(100 * (1 - Math.min(before, now) / Math.max(before, now)));
  if (gain < 2) return "On new rows, the two miss by about as much.";
  return `On new rows, ${now < before ? "this fit" : "the pinned fit"} misses by ${gain}% less.`;
}
