// What the player is holding down, as the env's controls. Several keys may work one control.

/** @import { Bindings } from "./bindings.js" */

const DOUBLE_TAP_MS = 350;

export class Hands {
  #send;
  /** @type {Map<string, { control: string, amount: number }>} */
  #down = new Map(); // By key: its control, and how far.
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

  // The server does likewise whenever the game pauses, or control is handed back.
  forget() {
    this.#down.clear();
    this.#pressedAt.clear();
  }

  /** @param {string} control */
  #amountOf(control) {
    const its = [...this.#down.values()].filter((held) => held.control === control);
    return Math.max(0, ...its.map(({ amount }) => amount));
  }

  // A control that is pressed twice quickly is a key too, as forward is for sprinting.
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
