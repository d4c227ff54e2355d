// The keys and settings beside the picture.

import { element, make, write } from "./dom.js";
import { recall, remember } from "./settings.js";

const QUALITIES = [...element("quality").options].map(({ value }) => value);

export class Panel {
  sensitivity = recall("sensitivity", (value) => value >= 0.1 && value <= 3, 1);
  quality = recall("picture", (value) => QUALITIES.includes(value), "sharp");
  #page;
  #bindings = null;
  #hasPad = false;
  #listening = null; // The control that waits for its new key, and on which device.

  // `page` has perform(name), pause() and changed().
  constructor(page) {
    this.#page = page;
    element("sensitivity").value = this.sensitivity;
    element("sensitivity").oninput = ({ target }) => {
      remember("sensitivity", (this.sensitivity = target.valueAsNumber));
      this.#showSensitivity();
    };
    element("quality").value = this.quality;
    element("quality").onchange = ({ target }) => {
      remember("picture", (this.quality = target.value));
      target.blur();
      page.changed();
    };
    element("reset-keys").onclick = () => {
      this.#bindings.restore();
      this.#listen(null);
    };
    this.#showSensitivity();
  }

  setUp(bindings, usesMouse) {
    this.#bindings = bindings;
    this.#listening = null;
    element("sensitivity-row").hidden = !usesMouse;
    this.#list();
  }

  set hasPad(present) {
    this.#hasPad = present;
    document.querySelector("aside").classList.toggle("with-pad", present);
    if (this.#bindings) this.#list();
  }

  enable(isPossible) {
    for (const button of element("page-keys").querySelectorAll("[name]")) {
      button.disabled = !isPossible(button.name);
    }
  }

  // Whether the key was wanted for a binding. Escape leaves things as they were.
  capture(key, amount) {
    if (!this.#listening || amount < 0.5) return false;
    if (key !== "Escape") this.#bindings.bind(this.#listening.name, key);
    // The click that follows a mouse button must not work whatever lies under it.
    if (key === "Mouse0") swallowClick();
    this.#listen(null);
    return true;
  }

  #listen(wanted) {
    this.#listening = wanted;
    if (wanted) this.#page.pause();
    this.#list();
    this.#page.changed();
  }

  #list() {
    const rows = (ofPage) =>
      this.#bindings.controls.filter((c) => Boolean(c.ofPage) === ofPage).map((c) => this.#row(c));
    element("page-keys").replaceChildren(...rows(true));
    element("game-keys").replaceChildren(...rows(false));
  }

  #row({ name, label, ofPage }) {
    const title = ofPage
      ? make("button", { name, onclick: () => this.#page.perform(name) }, label)
      : make("span", {}, label);
    const devices = this.#hasPad ? [false, true] : [false];
    return make("li", {}, title, ...devices.map((onPad) => this.#key(name, label, onPad)));
  }

  #key(name, label, onPad) {
    const listening = this.#listening?.name === name && this.#listening.onPad === onPad;
    const shown = this.#bindings.describe(name, onPad);
    const key = make("button", { className: "key" }, listening ? "Press…" : shown || "none");
    key.title = `Change the ${onPad ? "gamepad button" : "key"} for ${label}`;
    key.onclick = () => this.#listen({ name, onPad });
    key.classList.toggle("pad", onPad);
    key.classList.toggle("unbound", !shown);
    key.classList.toggle("listening", listening);
    return key;
  }

  #showSensitivity() {
    write("sensitivity-shown", `${Math.round(this.sensitivity * 100)}%`);
  }
}

function swallowClick() {
  const swallow = (event) => event.stopPropagation();
  addEventListener("click", swallow, true);
  const stop = () => setTimeout(() => removeEventListener("click", swallow, true));
  addEventListener("mouseup", stop, { once: true });
}
