// Tracks which of the env's controls the player is holding. Several keys may work one control.

/** @import { Bindings } from "./bindings.js" */

const DOUBLE_TAP_MS = 350;

export class Hands {
  #send;
  /** @type {Map<string, { control: string, amount: number }>} */
  #down = new Map(); // Maps each held key to its control and its amount.
  /** @type {Map<string, number>} */
  #pressedAt = new Map();

  /** @param {Send} send */
  constructor(send) {
    this.#send = send;
  }

  /**
   * @param {string} key
   * @param {string} control
   * @param {number} amount
   * @param {Bindings} bindings
   */
  set(key, control, amount, bindings) {
    const before = this.#amountOf(control);
    if (amount) this.#down.set(key, { control, amount });
    else this.#down.delete(key);
    const now = this.#amountOf(control);
    if (now !== before) this.#send("hold", { control, amount: now });
    if (Boolean(now) !== Boolean(before)) this.#tapTwice(control, Boolean(now), bindings);
  }

  // Releases every key. The server does the same at each pause, and when control is handed back.
  forget() {
    this.#down.clear();
    this.#pressedAt.clear();
  }

  /** @param {string} control */
  #amountOf(control) {
    const its = [...this.#down.values()].filter((held) => held.control === control);
    return Math.max(0, ...its.map(({ amount }) => amount));
  }

  // A quick double press acts as a key of its own. For example, forward twice is sprint.
  /** @param {string} control @param {boolean} isDown @param {Bindings} bindings */
  #tapTwice(control, isDown, bindings) {
    const key = `Twice:${control}`;
    const other = bindings.controlOf(key);
    if (!other) return;
    const isQuick = performance.now() - (this.#pressedAt.get(control) ?? -Infinity) < DOUBLE_TAP_MS;
    if (isDown) this.#pressedAt.set(control, performance.now());
    this.set(key, other.name, Number(isDown && isQuick), bindings);
  }
}
