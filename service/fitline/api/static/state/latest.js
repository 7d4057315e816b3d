// The answer to the latest question of one kind, such as a fit for each move of a slider.
// An answer is given only for its own question, so none can pass for another's.

import { Problem } from "../service/api.js";
import { change } from "./store.js";

const TICK_MS = 400; // progress that shows sooner only flickers
// Aborting a request makes the service restart a job process, so brief work is left to finish.
const PATIENCE_MS = 3000;

export class Latest {
  #ask;
  #release;
  #wanted = null; // {key, question}
  #running = null; // {key, controller, elapsed}
  #settled = null; // {key, question, value} or {key, error}

  /** `ask(question, signal)` finds a value, and `release(value)` hears when it is done with. */
  constructor(ask, release = () => {}) {
    this.#ask = ask;
    this.#release = release;
  }

  /**
   * Gives `{value}`, `{error, retry}`, or `{isPending, seconds, stop, earlier}`; and `{}` for no
   * question. Questions are the same if their JSON is. `earlier` is the last value, where
   * `isAlike(its question)` allows it to stand in meanwhile.
   */
  to(question, isAlike = () => false) {
    this.#wanted = question ? { key: JSON.stringify(question), question } : null;
    if (!question) {
      this.#settle(null);
      return {};
    }
    const { key, question: before, value, error } = this.#settled ?? {};
    if (key === this.#wanted.key) return error ? { error, retry: this.#retry } : { value };
    if (!this.#running) this.#run(this.#wanted);
    const { elapsed } = this.#running;
    return {
      isPending: true,
      seconds: elapsed ? Math.floor(elapsed / 1000) : null,
      stop: this.#stop,
      earlier: before && isAlike(before) ? value : undefined,
    };
  }

  #retry = () => {
    this.#settle(null);
    change();
  };

  #stop = () => {
    const error = new Problem({ code: "stopped", detail: "Stopped before it was done." });
    this.#settle({ key: this.#wanted.key, error });
    this.#running.controller.abort();
    change();
  };

  #settle(outcome) {
    if (this.#settled?.value) this.#release(this.#settled.value);
    this.#settled = outcome;
  }

  async #run({ key, question }) {
    const controller = new AbortController();
    const running = (this.#running = { key, controller, elapsed: 0 });
    const ticking = setInterval(() => {
      running.elapsed += TICK_MS;
      if (this.#wanted?.key !== key && running.elapsed > PATIENCE_MS) controller.abort();
      change();
    }, TICK_MS);
    const outcome = await this.#ask(question, controller.signal).then(
      (value) => ({ key, question, value }),
      (error) => ({ key, error }),
    );
    clearInterval(ticking);
    this.#running = null;
    const isOpen = this.#wanted && this.#wanted.key !== this.#settled?.key;
    const counts = outcome.value || (this.#wanted?.key === key && !controller.signal.aborted);
    if (isOpen && counts) this.#settle(outcome);
    else if (outcome.value) this.#release(outcome.value);
    change();
  }
}
