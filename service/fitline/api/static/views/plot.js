// The plot. It is fetched, because an <img> cannot send the API key.

import { call } from "../service/api.js";
import { fetchPart } from "../service/model.js";
import { Latest } from "../state/latest.js";
import { change, isSame, state } from "../state/store.js";
import { byId, revokeUrl, showTabs, withUrl } from "./dom.js";
import { showOutcome } from "./outcome.js";

const DESCRIPTIONS = {
  fit: "The model among its points",
  effects: "The effect of each column",
  residuals: "Residuals against fitted values, and a normal Q-Q plot",
  selection: "The leave-one-out error of each candidate, with the choice marked",
};
const plots = new Latest(draw, revokeUrl);
const image = byId("plot");

byId("plot-kinds").onchange = ({ target }) => change({ plot: target.value });

new ResizeObserver(([{ contentRect }]) => {
  const width = Math.round(Math.min(Math.max(contentRect.width, 280), 2000));
  const isNoticeable = contentRect.width && Math.abs(width / state.plotWidth - 1) > 0.05;
  if (isNoticeable) requestAnimationFrame(() => change({ plotWidth: width }));
}).observe(byId("stage"));

/** While the slider moves, each fit that arrives is drawn: that is what makes the curve follow. */
export function showPlot({ shown, model, pinned, group, groupLevels }) {
  const offered = shown ? kindsOf(shown.fit, group) : [];
  const kind = offered.includes(state.plot) ? state.plot : "fit";
  showTabs(byId("plot-kinds"), kind, offered);
  byId("plot-kinds").hidden = offered.length < 2;

  const other =
    !isSame(pinned.value, shown) && kind === "fit" && !shown?.fit.groups && pinned.value;
  const question = shown &&
    state.plotWidth && { model: shown, other, kind, group: groupLevels, width: state.plotWidth };
  const plot = plots.to(question, (before) => dataOf(before.model) === dataOf(shown));
  const picture = plot.value ?? plot.earlier;
  const outcome = question ? plot : { isPending: true }; // until the stage has been measured
  showOutcome(byId("plot-outcome"), model ? outcome : {}, "Drawing");
  image.hidden = !picture;
  image.classList.toggle("outdated", !(model && plot.value));
  if (picture && image.src !== picture.url)
    Object.assign(image, { src: picture.url, alt: picture.alt });
}

const dataOf = (model) => model.request?.source ?? model;

function kindsOf(fit, group) {
  if (fit.groups && !group) return ["fit"];
  const { selection, columns } = group ?? fit;
  return ["fit", columns.length > 1 && "effects", "residuals", selection && "selection"].filter(
    Boolean,
  );
}

async function draw({ model, other, ...query }, signal) {
  const beside = (id) =>
    other.use((otherId) => compare([otherId, id], query.width, signal), signal);
  const response = await (other
    ? model.use(beside, signal)
    : fetchPart(model, "plot", { query, signal }));
  const alt = other ? "The pinned fit and this one" : DESCRIPTIONS[query.kind];
  return Object.assign(withUrl(await response.blob()), { alt });
}

/** On the same axes if they can share them, and else side by side. */
function compare(model_ids, width, signal) {
  const laidOut = (layout) => call("POST", "plot", { json: { model_ids, width, layout }, signal });
  return laidOut("overlay").catch((error) => {
    if (error.code !== "invalid_input") throw error;
    return laidOut("panels");
  });
}
