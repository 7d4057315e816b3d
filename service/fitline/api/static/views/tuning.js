// The kind of curve, and the slider for its degree, k or span.

import { sliderFor } from "../choices/sliders.js";
import { choose } from "../state/store.js";
import { byId, showTabs, showText, write } from "./dom.js";

const KIND_HINTS = {
  linear: "One equation for all the data.",
  lwlr: "Follows the points within a distance k.",
  loess: "Follows the nearest share of the points.",
};
const [range, typed, automatic] = ["slider", "slider-value", "automatic"].map(byId);

byId("kinds").onchange = ({ target }) => choose({ kind: target.value });
byId("robust").onchange = ({ target }) => choose({ robust: target.checked });

export function showTuning({ setup, model, group }) {
  byId("tuning").hidden = !setup;
  if (!setup) return;
  showTabs(byId("kinds"), setup.kind);
  write(byId("kind-hint"), KIND_HINTS[setup.kind]);
  byId("robust").checked = setup.robust;
  const slider = sliderFor(setup, model && (group ?? model.fit));
  typed.placeholder = setup.by ? "by group" : "…";
  byId("slider-row").hidden = !slider;
  if (slider) showSlider(slider);
}

function showSlider({ label, unit, min, max, position, value, at, of, ...slider }) {
  const text = value ? String(Number(value.toPrecision(3))) : "";
  write(byId("slider-name"), label);
  write(byId("slider-unit"), unit);
  // While the thumb is held, a range that shrank behind it would move it.
  const isHeld = range.matches(":active");
  if (!isHeld) Object.assign(range, { min, max });
  if (position !== undefined && !isHeld) range.value = position;
  range.setAttribute("aria-valuetext", text ? `${text} ${unit}`.trim() : "automatic");
  showText(typed, text);
  automatic.checked = slider.isAutomatic;
  automatic.parentElement.hidden = !slider.canBeAutomatic;

  const here = () => at(range.valueAsNumber);
  range.oninput = () => choose(here());
  typed.onchange = () => {
    const wanted = typed.valueAsNumber;
    typed.value = text;
    if (wanted > 0) choose(of(wanted));
  };
  automatic.onchange = () =>
    choose(automatic.checked ? slider.automatic : value ? of(value) : here());
}
