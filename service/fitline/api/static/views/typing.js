// What the forms for typed values share: sending one, and settling a value with two readings.

import { change, state } from "../state/store.js";
import { plain } from "../text/messages.js";
import { button, onSubmit } from "./dom.js";
import { buttons } from "./outcome.js";

/** An answer holds for one sending, so that a slip does not outlast the value that it was about. */
export const asksFor = (use, form) => onSubmit(form, () => change({ asked: use, answers: {} }));

export const explainTyped = (error) => [
  error.field ? error.message : plain(error.message),
  buttons(
    (error.remedies ?? []).map(([label, options]) =>
      button(label, () => change({ answers: { ...state.answers, ...options } })),
    ),
  ),
];
