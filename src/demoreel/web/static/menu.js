// The list of legal actions, for an env that has no keys: type to narrow it, and Enter to choose.

import { element, make, targetOf, write } from "./dom.js";
import { distance, wordsOf } from "./matching.js";

const MOST_ROWS = 200;
/** @type {Record<string, number>} */
const WAYS = { ArrowUp: -1, ArrowDown: 1, PageUp: -8, PageDown: 8, Pad12: -1, Pad13: 1 };
const CHOOSING = ["Enter", "NumpadEnter", "Pad0"];

/**
 * @typedef {object} Page
 * @property {(option: number, step: number) => void} choose
 * @property {() => void} consider The player has begun to choose, so the policy must wait.
 * @property {(text: string) => void} refuse
 */

export class Menu {
  #page;
  #line = element("search");
  /** @type {(MenuOption & { words: string[] })[]} */
  #options = [];
  /** @type {Offer} */
  #offer = null;
  /** @type {number[]} */
  #legal = []; // The options that match, best first.
  /** @type {number[]} */
  #illegal = [];
  /** @type {number} */
  #picked = null; // The option that was picked with the arrow keys.
  /** @type {number} */
  #last = null;
  // The option under the pointer, and the pointer's position, when it last moved.
  #pointed = { option: -1, at: "" };

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    this.#line.oninput = () => {
      page.consider();
      this.#narrow();
    };
    element("options").onpointermove = (event) => this.#point(event);
    element("options").onpointerdown = (event) =>
      event.pointerType !== "mouse" && this.#point(event);
    element("options").onwheel = () => {
      this.#pointed.option = null; // The player is moving the rows on purpose.
    };
    element("options").onclick = (event) => this.#click(event);
  }

  /** @param {MenuOption[]} options */
  setUp(options) {
    this.#options = options.map((option) => ({ ...option, words: wordsOf(option.name) }));
    this.#offer = null;
    element("menu").hidden = !options.length;
  }

  /** @param {Offer} offer @param {boolean} isOpen */
  show(offer, isOpen) {
    if (!this.#options.length) return;
    this.#line.disabled = !isOpen;
    if (isOpen) this.#line.focus();
    if (JSON.stringify(offer) === JSON.stringify(this.#offer)) return;
    if (!offer?.step) [this.#last, this.#picked, this.#line.value] = [null, null, ""];
    this.#offer = offer;
    this.#narrow(this.#picked);
  }

  // Returns null if the key is not for the menu, or else whether to prevent the browser's default.
  /** @type {OnKey} */
  onKey(key, amount, event) {
    const isTyped = event instanceof KeyboardEvent;
    if (!this.#options.length || (key === "Escape" && !this.#line.value)) return null;
    if (!isTyped && !(key in WAYS || CHOOSING.includes(key))) return null;
    if (!amount || (isTyped && event.isComposing)) return false;
    this.#line.focus();
    if (key in WAYS) this.#move(WAYS[key]);
    else if (key === "Escape") this.#clear();
    else if (!CHOOSING.includes(key)) return false;
    else if (!(isTyped && event.repeat)) this.#choose(this.#current);
    return true;
  }

  get #current() {
    const first = this.#typed.length ? this.#legal[0] : this.#usual;
    return [this.#picked, first].find((option) => this.#legal.includes(option)) ?? null;
  }

  // The option that is listed first, and that Enter chooses, while nothing is typed.
  get #usual() {
    return this.#offer?.proposed ?? this.#last;
  }

  get #typed() {
    return wordsOf(this.#line.value);
  }

  /** @param {number | null} option */
  #choose(option) {
    if (option !== null) {
      this.#page.choose((this.#last = option), this.#offer.step);
      this.#clear();
    } else if (this.#illegal.length) {
      this.#page.refuse(`${this.#options[this.#illegal[0]].name} is not legal now.`);
    }
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const at = `${event.screenX} ${event.screenY}`;
    // Browsers also report a move when rows slide under a still pointer.
    if (at === this.#pointed.at) return;
    this.#pointed = { option: optionUnder(event), at };
    if (!this.#line.disabled) this.#page.consider();
  }

  // A click chooses only the row that was pointed at, and never a row that has slid under it since.
  /** @param {MouseEvent} event */
  #click(event) {
    const [option, pointed] = [optionUnder(event), this.#pointed.option];
    if (this.#line.disabled || event.detail > 1 || !this.#legal.includes(option)) return;
    this.#pointed.option = option;
    if (option === (pointed ?? option) || !event.detail) return this.#choose(option);
    this.#page.consider();
    this.#page.refuse(`The rows had moved. Click again to choose ${this.#options[option].name}.`);
  }

  /** @param {number} way */
  #move(way) {
    this.#page.consider();
    const shown = this.#legal.slice(0, MOST_ROWS);
    const from = this.#current === null && way < 0 ? shown.length : shown.indexOf(this.#current);
    this.#picked = shown[Math.min(Math.max(from + way, 0), shown.length - 1)] ?? null;
    this.#mark();
  }

  #clear() {
    this.#line.value = "";
    this.#narrow();
  }

  /** @param {number} [picked] */
  #narrow(picked = null) {
    const [typed, legal] = [this.#typed, new Set(this.#offer?.legal)];
    // An illegal option is listed only when it is searched for, to show what it requires.
    const found = typed.length && this.#offer ? this.#ranked(typed) : [...legal];
    const leads = (/** @type {number} */ option) => Number(!typed.length && option === this.#usual);
    this.#legal = found.filter((option) => legal.has(option)).sort((a, b) => leads(b) - leads(a));
    this.#illegal = found.filter((option) => !legal.has(option));
    this.#picked = picked;
    const rows = [...this.#legal, ...this.#illegal].slice(0, MOST_ROWS);
    element("options").replaceChildren(...rows.map((o) => this.#row(o, legal.has(o))));
    element("options").dataset.step = String(this.#offer?.step ?? "");
    element("options").scrollTop = 0;
    write("tally", this.#tally(legal.size, found.length));
    this.#mark();
  }

  /** @param {string[]} typed */
  #ranked(typed) {
    const distances = this.#options.map(({ words }) => distance(typed, words));
    const found = [...distances.keys()].filter((option) => distances[option] < Infinity);
    return found.sort((a, b) => distances[a] - distances[b]);
  }

  /** @param {number} legal @param {number} found */
  #tally(legal, found) {
    if (!this.#offer) return "";
    if (found > MOST_ROWS) return `The first ${MOST_ROWS} of ${found}. Type to narrow them.`;
    return found ? `${legal} of ${this.#options.length} actions are legal` : "No name matches";
  }

  /** @param {number} option @param {boolean} isLegal */
  #row(option, isLegal) {
    const { name, note } = this.#options[option];
    const tag = !isLegal ? "not legal now" : option === this.#offer.proposed ? "policy's move" : "";
    const parts = [make("b", {}, name), make("em", {}, tag), make("small", {}, note)];
    const row = { id: `option-${option}`, role: "option", ariaDisabled: String(!isLegal) };
    return make("li", row, ...parts);
  }

  #mark() {
    const id = `option-${this.#current}`;
    for (const row of element("options").children) row.ariaSelected = String(row.id === id);
    this.#line.setAttribute("aria-activedescendant", id);
    element(id)?.scrollIntoView({ block: "nearest" });
  }
}

/** @param {Event} event */
const optionUnder = (event) => Number(targetOf(event).closest("li")?.id.replace("option-", ""));
