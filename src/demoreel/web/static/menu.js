// The list of legal actions, for an env that has no keys: type to narrow it, and Enter to choose.

import { element, make, write } from "./dom.js";
import { distance, wordsOf } from "./matching.js";

const MOST_ROWS = 200;
const WAYS = { ArrowUp: -1, ArrowDown: 1, PageUp: -8, PageDown: 8, Pad12: -1, Pad13: 1 };
const CHOOSING = ["Enter", "NumpadEnter", "Pad0"];

export class Menu {
  #page;
  #line = element("search");
  #options = [];
  #offer = null;
  #legal = []; // The options that match, best first.
  #illegal = [];
  #picked = null; // By the arrows.
  #last = null;

  // `page` has choose(option, step), consider() and refuse(text).
  constructor(page) {
    this.#page = page;
    this.#line.oninput = () => {
      page.consider();
      this.#narrow();
    };
  }

  setUp(options) {
    this.#options = options.map((option) => ({ ...option, words: wordsOf(option.name) }));
    this.#offer = null;
    element("menu").hidden = !options.length;
  }

  show(offer, isOpen) {
    if (!this.#options.length) return;
    this.#line.disabled = !isOpen;
    if (isOpen) this.#line.focus();
    if (JSON.stringify(offer) === JSON.stringify(this.#offer)) return;
    if (!offer?.step) [this.#last, this.#picked, this.#line.value] = [null, null, ""];
    this.#offer = offer;
    this.#narrow(this.#picked);
  }

  // Null if the key is not for the menu. Otherwise, whether the browser is to do nothing with it.
  onKey(key, amount, event) {
    const isTyped = event instanceof KeyboardEvent;
    if (!this.#options.length || (key === "Escape" && !this.#line.value)) return null;
    if (!isTyped && !(key in WAYS || CHOOSING.includes(key))) return null;
    if (!amount || event?.isComposing) return false;
    this.#line.focus();
    if (key in WAYS) this.#move(WAYS[key]);
    else if (key === "Escape") this.#clear();
    else if (!CHOOSING.includes(key)) return false;
    else if (!event?.repeat) this.#choose(this.#current);
    return true;
  }

  get #current() {
    const first = this.#typed.length ? this.#legal[0] : this.#usual;
    return [this.#picked, first].find((option) => this.#legal.includes(option)) ?? null;
  }

  // With nothing typed, this comes first, and Enter chooses no other.
  get #usual() {
    return this.#offer?.proposed ?? this.#last;
  }

  get #typed() {
    return wordsOf(this.#line.value);
  }

  #choose(option) {
    if (option !== null) {
      this.#page.choose((this.#last = option), this.#offer.step);
      this.#clear();
    } else if (this.#illegal.length) {
      this.#page.refuse(`${this.#options[this.#illegal[0]].name} is not legal now.`);
    }
  }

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

  #narrow(picked = null) {
    const [typed, legal] = [this.#typed, new Set(this.#offer?.legal)];
    // What is illegal shows only when it is looked for, to say what it takes.
    const found = typed.length && this.#offer ? this.#ranked(typed) : [...legal];
    const leads = (option) => Number(!typed.length && option === this.#usual);
    this.#legal = found.filter((option) => legal.has(option)).sort((a, b) => leads(b) - leads(a));
    this.#illegal = found.filter((option) => !legal.has(option));
    this.#picked = picked;
    const rows = [...this.#legal, ...this.#illegal].slice(0, MOST_ROWS);
    element("options").replaceChildren(...rows.map((o) => this.#row(o, legal.has(o))));
    element("options").dataset.step = this.#offer?.step ?? "";
    element("options").scrollTop = 0;
    write("tally", this.#tally(legal.size, found.length));
    this.#mark();
  }

  #ranked(typed) {
    const distances = this.#options.map(({ words }) => distance(typed, words));
    const found = [...distances.keys()].filter((option) => distances[option] < Infinity);
    return found.sort((a, b) => distances[a] - distances[b]);
  }

  #tally(legal, found) {
    if (!this.#offer) return "";
    if (found > MOST_ROWS) return `The first ${MOST_ROWS} of ${found}. Type to narrow them.`;
    return found ? `${legal} of ${this.#options.length} actions are legal` : "No name matches";
  }

  #row(option, isLegal) {
    const { name, note } = this.#options[option];
    const tag = !isLegal ? "not legal now" : option === this.#offer.proposed ? "policy's move" : "";
    const parts = [make("b", {}, name), make("em", {}, tag), make("small", {}, note)];
    const onclick = () => isLegal && !this.#line.disabled && this.#choose(option);
    const row = { id: `option-${option}`, role: "option", ariaDisabled: !isLegal, onclick };
    return make("li", row, ...parts);
  }

  #mark() {
    const id = `option-${this.#current}`;
    for (const row of element("options").children) row.ariaSelected = row.id === id;
    this.#line.setAttribute("aria-activedescendant", id);
    element(id)?.scrollIntoView({ block: "nearest" });
  }
}
