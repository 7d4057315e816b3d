// The plot. It is fetched, because an <img> cannot send the API key.

import { plotModel } from "./api.js";
import { byId, checkedValue, clear } from "./dom.js";
import { withPreview } from "./previews.js";
import { showError } from "./words.js";

const DESCRIPTIONS = {
  fit: "The model among its points",
  residuals: "Residuals against fitted values, and a normal Q-Q plot",
  selection: "The leave-one-out error of each candidate, with the choice marked",
};
const image = byId("plot");
let drawnWidth = 0;

const fittingWidth = () => Math.min(Math.max(byId("stage").clientWidth, 280), 2000);

export function onPlotChange(redraw) {
  byId("plot-kinds").onchange = redraw;
  window.addEventListener("resize", () => {
    if (!image.hidden && Math.abs(fittingWidth() / drawnWidth - 1) > 0.1) redraw();
  });
}

/** Resolves to a function that shows the plot, so that it appears with the numbers. */
export async function preparePlot(fit, signal, retry) {
  const selection = document.querySelector("[name=plot][value=selection]");
  selection.disabled = !fit.selection;
  if (selection.disabled && selection.checked) document.querySelector("[name=plot]").checked = true;
  const query = { kind: checkedValue("plot"), width: fittingWidth() };
  try {
    const blob = await withPreview((id) => plotModel(id, query, signal), signal);
    return () => {
      URL.revokeObjectURL(image.src);
      clear("plot-error");
      drawnWidth = query.width;
      Object.assign(image, { src: URL.createObjectURL(blob), alt: DESCRIPTIONS[query.kind] });
      image.hidden = false;
    };
  } catch (error) {
    if (signal.aborted) throw error;
    return () => {
      hidePlot();
      showError(byId("plot-error"), error, retry);
    };
  }
}

export function hidePlot() {
  image.hidden = true;
  clear("plot-error");
}
