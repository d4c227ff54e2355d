// What stands above the table: the filter, the order, and whether dropped episodes are listed.

import { element, make, write } from "../dom.js";
import { explain } from "./ask.js";

const EXAMPLES = [
  ["not success", "Failures, and those with no outcome"],
  ["not tags", "Not yet kept or tagged"],
  ["'keep' in tags", "Kept"],
  ["note or captions", "With a note or a caption"],
  ["mode == 'human' and length < 500", "Short ones that a human played"],
  ["end_reason in ('interrupted', 'error')", "Cut short"],
];

const input = element("where");

export class Filter {
  #page;

  // `page` has query, and list(query), which rejects one that the server refuses.
  constructor(page, { facts, sortable }) {
    this.#page = page;
    element("sort").append(...sortable.map((value) => make("option", { value }, `By ${value}`)));
    write("known-facts", `Facts: ${facts.join(", ")}`);
    element("examples").replaceChildren(...EXAMPLES.map((example) => this.#example(...example)));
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
    element("show").onchange = ({ target }) => this.choose({ show: target.value });
    element("sort").onchange = ({ target }) => this.#apply({ sort: target.value || null });
    element("direction").onclick = () => this.#apply({ descending: !page.query.descending });
  }

  focus() {
    input.focus();
    input.select();
  }

  async choose(selection, order = {}) {
    if ("where" in selection) input.value = selection.where;
    const isTaken = await this.#apply(order, selection);
    if (isTaken) input.blur();
    return isTaken;
  }

  narrow(condition) {
    const { where } = this.#page.query.selection;
    const both = /\bor\b|\|\|/i.test(where) ? `(${where})` : where;
    this.choose({ where: where ? `${both} and ${condition}` : condition });
  }

  sortBy(fact) {
    const { sort, descending } = this.#page.query;
    this.#apply({ sort: fact || null, descending: fact === (sort ?? "") && !descending });
  }

  async #apply(order, selection = {}) {
    try {
      await this.#page.list((now) => ({
        ...now,
        ...order,
        selection: { ...now.selection, ...selection },
      }));
    } catch (error) {
      input.focus();
      this.#complain(explain(error));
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

  #complain(text) {
    // The facts are listed below already.
    write("filter-error", text.replace(/ Choose from: id, .*/, ""));
    element("filter-error").hidden = !text;
    input.ariaInvalid = Boolean(text);
  }

  #example(where, meaning) {
    const parts = [make("code", {}, where), make("small", {}, meaning)];
    const onclick = () => this.choose({ where });
    return make("button", { type: "button", tabIndex: -1, onclick }, ...parts);
  }
}
