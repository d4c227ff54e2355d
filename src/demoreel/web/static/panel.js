// The keys and settings beside the picture.

import { Bindings, isPad, nameOf } from "./bindings.js";
import { element, make, targetOf, write } from "./dom.js";
import { recall, remember } from "./settings.js";

// A second click this soon is a double click, and does not bind the left button.
const DOUBLE_CLICK_MS = 500;
const QUALITIES = [...element("quality").options].map(({ value }) => value);

/**
 * @typedef {object} Page
 * @property {(name: string) => void} perform
 * @property {() => void} pause
 * @property {() => void} changed
 * @property {(preferences: Preferences) => void} prefer
 * @property {(text: string) => void} warn
 */

export class Panel {
  /** @type {Bindings} */
  bindings = null;
  sensitivity = 1;
  quality = recall("picture", (value) => QUALITIES.includes(value), "sharp");
  #page;
  #hasPad = false;
  /** @type {{ name: string, onPad: boolean }} */
  #listening = null; // The control that waits for its new key, and on which device.
  #listeningSince = 0;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    const [slider, quality] = [element("sensitivity"), element("quality")];
    slider.oninput = () => this.#setSensitivity(slider.valueAsNumber);
    slider.onchange = () => this.#save();
    quality.value = this.quality;
    quality.onchange = () => {
      remember("picture", (this.quality = quality.value));
      page.changed();
    };
    element("reset-keys").onclick = () => {
      element("reset-keys").blur(); // Enter must start the game, and not press this button again.
      this.bindings.chosen = {};
      this.#save();
      this.#listen(null);
      page.warn("");
    };
  }

  /** @param {PlaySetup} setup */
  setUp(setup) {
    this.bindings = new Bindings(setup);
    this.#setSensitivity(setup.preferences.sensitivity);
    element("sensitivity-row").hidden = !setup.uses_mouse;
    this.#list();
  }

  /** @param {boolean} present */
  set hasPad(present) {
    this.#hasPad = present;
    document.querySelector("aside").classList.toggle("with-pad", present);
    if (this.bindings) this.#list();
  }

  /** @param {(name: string) => boolean} isPossible */
  enable(isPossible) {
    for (const button of element("page-keys").querySelectorAll("button")) {
      if (button.name) button.disabled = !isPossible(button.name);
    }
  }

  // Binds a key if a control is waiting for one, and returns whether the key was consumed. Escape
  // cancels, as does a click anywhere but on the waiting key.
  /** @type {OnKey} */
  capture(key, amount, event) {
    if (!this.#listening || amount < 0.5) return false;
    const isAway = event instanceof MouseEvent && !targetOf(event).matches(".listening");
    if (isAway && event instanceof WheelEvent) return false; // The wheel scrolls the panel.
    // The button will handle its own click.
    if (isAway && targetOf(event).closest("aside button")) return false;
    const isSoon = performance.now() - this.#listeningSince < DOUBLE_CLICK_MS;
    if (key === "Mouse0" && isSoon && !isAway) return true;
    if (!(isAway || key === "Escape")) {
      if (isPad(key) !== this.#listening.onPad) return true;
      this.#bind(this.#listening.name, key);
    }
    // Binding the left button also fires a click, which must not press anything.
    if (key === "Mouse0") swallowClick();
    this.#listen(null);
    return true;
  }

  /** @param {string} name @param {string} key */
  #bind(name, key) {
    const losses = this.bindings.bind(name, key).map((control) => {
      const left = this.bindings.describe(control.name, isPad(key)) || "none";
      return `${nameOf(key)} was the key for “${control.label}”, which now has ${left}.`;
    });
    this.#page.warn(losses.join(" "));
    this.#save();
  }

  #save() {
    this.#page.prefer({ keys: this.bindings.chosen, sensitivity: this.sensitivity });
  }

  /** @param {{ name: string, onPad: boolean } | null} wanted */
  #listen(wanted) {
    if (!this.#listening) this.#listeningSince = performance.now();
    this.#listening = wanted;
    if (wanted) this.#page.pause();
    element("binding-hint").hidden = !wanted;
    this.#list();
    this.#page.changed();
  }

  #list() {
    const { controls } = this.bindings;
    element("page-keys").replaceChildren(
      ...controls.filter((c) => c.ofPage).map((c) => this.#row(c)),
    );
    element("game-keys").replaceChildren(
      ...controls.filter((c) => !c.ofPage).map((c) => this.#row(c)),
    );
  }

  /** @param {Control} control */
  #row({ name, label, ofPage }) {
    const onclick = () => {
      if (this.#listening) this.#listen(null);
      this.#page.perform(name);
    };
    const title = ofPage ? make("button", { name, onclick }, label) : make("span", {}, label);
    const devices = this.#hasPad ? [false, true] : [false];
    return make("li", {}, title, ...devices.map((onPad) => this.#key(name, label, onPad)));
  }

  /** @param {string} name @param {string} label @param {boolean} onPad */
  #key(name, label, onPad) {
    const listening = this.#listening?.name === name && this.#listening.onPad === onPad;
    const shown = this.bindings.describe(name, onPad);
    const key = make("button", { className: "key" }, listening ? "Press…" : shown || "none");
    key.title = `Change the ${onPad ? "gamepad button" : "key"} for ${label}`;
    key.onclick = () => this.#listen({ name, onPad });
    key.classList.toggle("pad", onPad);
    key.classList.toggle("unbound", !shown);
    key.classList.toggle("listening", listening);
    return key;
  }

  /** @param {number} value */
  #setSensitivity(value) {
    element("sensitivity").valueAsNumber = this.sensitivity = value;
    write("sensitivity-shown", `${Math.round(value * 100)}%`);
  }
}

function swallowClick() {
  const swallow = (/** @type {Event} */ event) => event.stopPropagation();
  addEventListener("click", swallow, true);
  const stop = () => setTimeout(() => removeEventListener("click", swallow, true));
  addEventListener("mouseup", stop, { once: true });
}
