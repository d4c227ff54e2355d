// The controls above the table: the filter, the order, and whether dropped episodes are listed.

import { element, make, write } from "../dom.js";
import { explain } from "./ask.js";
import { toast } from "./toast.js";

const EXAMPLES = [
  ["not success", "Failures, and those with no outcome"],
  ["'validation' in tags", "Held out by a split"],
  ["note or captions", "With a note or a caption"],
  ["mode == 'human' and length < 500", "Short ones that a human played"],
  ["end_reason in ('interrupted', 'error')", "Cut short"],
];

const input = element("where");

export class Filter {
  #page;

  /** @param {ReviewPage} page @param {ReviewSetup} setup */
  constructor(page, { facts, sortable }) {
    this.#page = page;
    element("sort").append(...sortable.map((value) => make("option", { value }, `By ${value}`)));
    write("known-facts", `Facts: ${facts.join(", ")}`);
    element("examples").replaceChildren(...EXAMPLES.map((example) => this.#example(example)));
    element("hints").onmousedown = (event) => event.preventDefault(); // The input keeps the focus.
    element("filter").onsubmit = (event) => {
      event.preventDefault();
      this.choose({ where: input.value });
    };
    input.oninput = () => input.value || this.#apply({}, { where: "" });
    input.onblur = () => {
      this.#complain("");
      this.#showUnapplied();
    };
    input.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      input.blur();
      this.#show();
    };
    element("show").onchange = () => this.choose({ show: element("show").value });
    element("sort").onchange = () => this.#apply({ sort: element("sort").value || null });
    element("direction").onclick = () => this.#apply({ descending: !page.query.descending });
  }

  focus() {
    input.focus();
    input.select();
  }

  // The field loses focus at once, so the next key is a command even while the table is loading.
  /** @param {Partial<Chosen>} selection @param {Partial<Order>} order */
  choose(selection, order = {}) {
    if ("where" in selection) input.value = selection.where;
    input.blur();
    return this.#apply(order, selection);
  }

  /** @param {string} condition */
  narrow(condition) {
    const { where } = this.#page.query.selection;
    const both = /\bor\b|\|\|/i.test(where) ? `(${where})` : where;
    this.choose({ where: where ? `${both} and ${condition}` : condition });
  }

  /** @param {string} fact */
  sortBy(fact) {
    const { sort, descending } = this.#page.query;
    this.#apply({ sort: fact || null, descending: fact === (sort ?? "") && !descending });
  }

  /** @param {Partial<Order>} order @param {Partial<Chosen>} selection */
  async #apply(order, selection = {}) {
    try {
      await this.#page.list((now) => ({
        ...now,
        ...order,
        selection: { ...now.selection, ...selection },
      }));
    } catch (error) {
      if (!element("prompt").open) input.focus();
      if (document.activeElement === input) this.#complain(explain(error));
      else toast(explain(error), "refused");
      return false;
    }
    this.#complain("");
    this.#show();
    return true;
  }

  #show() {
    const { selection, sort, descending } = this.#page.query;
    if (document.activeElement !== input) input.value = selection.where;
    element("show").value = selection.show;
    element("sort").value = sort ?? "";
    write("direction", descending ? "↓" : "↑");
    this.#showUnapplied();
  }

  #showUnapplied() {
    const isApplied = input.value === this.#page.query.selection.where;
    element("filter").classList.toggle("unapplied", !isApplied);
  }

  /** @param {string} text */
  #complain(text) {
    // The facts are listed below already.
    write("filter-error", text.replace(/ Choose from: id, .*/, ""));
    element("filter-error").hidden = !text;
    input.ariaInvalid = String(Boolean(text));
  }

  /** @param {string[]} example */
  #example([where, meaning]) {
    const parts = [make("code", {}, where), make("small", {}, meaning)];
    const onclick = () => this.choose({ where });
    return make("button", { type: "button", tabIndex: -1, onclick }, ...parts);
  }
}
