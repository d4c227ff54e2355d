// The command line, with the arrow keys for earlier commands.

import { element } from "./dom.js";

export class Console {
  #line = element("command");
  /** @type {string[]} */
  #history = [];
  #recalled = 0;

  /** @param {(text: string) => void} run @param {() => void} cancel */
  constructor(run, cancel) {
    element("console").onsubmit = (event) => {
      event.preventDefault();
      const text = this.#line.value.trim().toWellFormed();
      if (!text || text === "/") return cancel();
      if (this.#history.at(-1) !== text) this.#history.push(text);
      this.#recalled = this.#history.length - 1;
      run(text);
    };
    this.#line.onkeydown = (event) => {
      const way = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (way || (event.key === "Enter" && event.repeat)) event.preventDefault();
      if (way) this.#recall(Math.min(Math.max(this.#recalled + way, 0), this.#history.length));
    };
  }

  open() {
    this.#recall(this.#history.length);
    this.#line.focus();
  }

  /** @param {number} index */
  #recall(index) {
    this.#recalled = index;
    this.#line.value = this.#history[index] ?? "";
  }
}
