// Work of which only the latest matters, such as a fit for each move of a slider.

import { Problem } from "./api.js";
import { button, element } from "./dom.js";

const QUIET_MS = 400; // progress that shows sooner only flickers
// Aborting a request makes the service restart a job process, so brief work is left to finish.
const PATIENCE_MS = 3000;

export class Lane {
  #slot;
  #onError;
  #waiting = null;
  #running = null;

  /** Progress appears in `slot`. Only the latest job's failure reaches `onError`. */
  constructor(slot, onError) {
    this.#slot = slot;
    this.#onError = onError;
  }

  get isBusy() {
    return this.#running !== null;
  }

  /** Run `job(signal)` next, in place of any job that has not started. */
  submit(label, job) {
    this.#waiting = { label, job };
    if (!this.#running) this.#drain();
  }

  async #drain() {
    this.#slot.closest("section").setAttribute("aria-busy", true);
    while (this.#waiting) {
      const { label, job } = this.#waiting;
      this.#waiting = null;
      this.#running = new AbortController();
      const { signal } = this.#running;
      const ticking = this.#watch(label);
      try {
        await job(signal);
      } catch (error) {
        const stopped = new Problem({ code: "stopped", detail: "Stopped before it was done." });
        if (!this.#waiting) this.#onError(signal.aborted ? stopped : error);
      } finally {
        clearInterval(ticking);
        this.#slot.replaceChildren();
      }
    }
    this.#running = null;
    this.#slot.closest("section").setAttribute("aria-busy", false);
  }

  #watch(label) {
    const started = performance.now();
    const clock = element("span", {});
    const stop = () => this.#running.abort();
    return setInterval(() => {
      const elapsed = performance.now() - started;
      if (this.#waiting && elapsed > PATIENCE_MS) stop();
      const seconds = Math.floor(elapsed / 1000);
      clock.textContent = seconds < 2 ? `${label}…` : `${label}… ${seconds} s`;
      if (!clock.isConnected) {
        this.#slot.append(element("progress", { ariaLabel: label }), clock, button("Stop", stop));
      }
    }, QUIET_MS);
  }
}
