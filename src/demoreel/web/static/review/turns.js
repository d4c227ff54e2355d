// Keys act in the order in which they were pressed, however slow the server is.

import { Refusal } from "./ask.js";

export class Skipped extends Refusal {
  message = "An earlier key was refused, so this was not done.";
}

export class Turns {
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();
  #waiting = 0;
  #failures = 0;

  get isIdle() {
    return !this.#waiting;
  }

  // Runs the work once all earlier work is done.
  /** @template T @param {() => T | Promise<T>} work */
  queue(work) {
    this.#count(1);
    const done = this.#last.then(work).finally(() => this.#count(-1));
    this.#last = done.catch(() => {});
    return done;
  }

  // Returns a function that queues the work of a key pressed now. That work depends on all earlier
  // work, so it is skipped if anything fails first.
  forKey() {
    const failures = this.#failures;
    return (/** @type {() => unknown} */ work) =>
      this.queue(async () => {
        if (failures !== this.#failures) throw new Skipped();
        try {
          await work();
        } catch (error) {
          this.#failures += 1;
          throw error;
        }
      });
  }

  /** @param {number} change */
  #count(change) {
    this.#waiting += change;
    document.body.classList.toggle("busy", this.#waiting > 0);
  }
}
