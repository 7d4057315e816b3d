// Keeping the keyboard's place when the focused control goes, as a remedy does once it is chosen.

import { byId } from "./dom.js";

let lost = null; // {id, around, standIn}, until the page has settled

const canFocus = (it) => it?.offsetParent && !it.disabled && !it.closest("[inert]");

/**
 * The keyboard goes on from the control's twin, from where its refusal was, or from its section.
 * These may be away while an answer is on its way, so the focus moves in as they come back.
 */
export function keepingFocus(render) {
  const focused = document.activeElement;
  if (focused !== lost?.standIn) lost = null;
  const place = lost ?? { id: focused.id, around: surroundings(focused) };
  render();
  if (!lost && (!place.around.length || canFocus(focused))) return;
  const next = [byId(place.id), ...place.around, document.querySelector("main")].find(canFocus);
  if (next?.matches(".outcome")) next.tabIndex = -1;
  next?.focus({ preventScroll: true });
  const isBusy = document.querySelector("[aria-busy=true]");
  lost = isBusy ? { ...place, standIn: document.activeElement } : null;
}

const surroundings = (control) =>
  [control.closest(".outcome"), control.closest("section")].filter(Boolean);
