// The table of episodes. Only the rows in view are on the page, and only those near it are fetched.

import { element, make, targetOf, write } from "../dom.js";
import { ask, unhurried } from "./ask.js";
import { COLUMNS, rowOf } from "./columns.js";
import { clamp, count, whole } from "./words.js";

const ROW_PIXELS = 52;
const MARGIN = 40; // Rows that are fetched beyond each end of the view.
// Browsers allow no taller element, so a longer table scrolls more than a pixel for each pixel.
const MOST_PIXELS = 15e6;

const scroller = element("scroller");

export class Table {
  /** @type {Query} */
  query = { selection: { where: "", show: "all" }, sort: null, descending: false };
  /** @type {Rows & { start: number }} */
  listed = { version: 0, total: 0, dropped: 0, start: 0, rows: [] };
  /** @type {{ id: string | null, index: number, isListed: boolean }} */
  #current = { id: null, index: 0, isListed: false };
  /** @type {Map<string, HTMLElement>} */
  #made = new Map(); // The rows on the page, keyed by their whole content.
  #asked = 0;
  #hasCovers;

  /** @param {ReviewPage} page @param {ReviewSetup} setup */
  constructor(page, { has_covers }) {
    this.#hasCovers = has_covers;
    const heads = COLUMNS.map(([fact, title]) => {
      const button = make(
        "button",
        { value: fact, onclick: () => page.filter.sortBy(fact) },
        title,
      );
      return make("span", { role: "columnheader" }, button);
    });
    element("heads").replaceChildren(...heads);
    element("rows").onclick = (event) =>
      page.open(targetOf(event).closest(".row").getAttribute("data-id"));
    scroller.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(scroller);
  }

  // If the server refuses the query, the table stays as it was.
  /** @param {Query} query */
  async list(query) {
    const listed = await this.#fetch(query, 0);
    this.#asked += 1;
    this.query = query;
    this.#current.index = 0;
    this.#take(listed);
    this.#scrollTo(0);
    for (const head of element("heads").children) {
      const order = query.descending ? "descending" : "ascending";
      head.ariaSort = head.querySelector("button").value === (query.sort ?? "") ? order : null;
    }
  }

  // Runs after a scroll or a commit. The rows in view stay put as others come and go above them.
  refresh = unhurried(async () => {
    const [asked, { id }] = [this.#asked, this.#current];
    const listed = await this.#fetch(this.query, Math.floor(this.#top));
    if (asked !== this.#asked) return;
    const [top, { index, isListed }] = [this.#top, this.#current];
    this.#take(listed, id);
    const moved = isListed ? this.#current.index - index : 0;
    if (moved && top > 0) this.#scrollTo(top + moved);
    else this.#draw();
  });

  /** @param {number} version */
  async reach(version) {
    if (this.listed.version < version) await this.refresh();
  }

  /** @param {string} id */
  async mark(id) {
    const at = this.listed.rows.findIndex((row) => row.id === id);
    const index = at < 0 ? this.#current.index : this.listed.start + at;
    this.#current = { id, index, isListed: at >= 0 };
    if (at < 0) await this.refresh();
    if (!this.#current.isListed) return this.#draw();
    const row = this.#current.index;
    this.#scrollTo(clamp(this.#top, row + 1 - this.#fitting, row));
  }

  unmark() {
    this.#current = { id: null, index: 0, isListed: false };
  }

  // Returns the id of the episode that is `rows` away. An episode that has left the table still
  // counts from its old place.
  /** @param {number} rows */
  async neighbour(rows) {
    const { index, isListed } = this.#current;
    if (!this.listed.total) return undefined;
    return this.idAt(clamp(index + rows - Number(!isListed && rows > 0), 0, this.listed.total - 1));
  }

  // The id of the episode below the current one, if there is one.
  async following() {
    const { index, isListed } = this.#current;
    return index + Number(isListed) < this.listed.total ? this.neighbour(1) : undefined;
  }

  /** @param {number} index */
  async idAt(index) {
    const { rows, start } = this.listed;
    const row = rows[index - start];
    return (row ?? (await ask("Rows", { ...this.query, start: index, count: 1 })).rows[0])?.id;
  }

  get listsCurrent() {
    return this.#current.isListed;
  }

  get #fitting() {
    return scroller.clientHeight / ROW_PIXELS;
  }

  get #pixelsPerRow() {
    const { total } = this.listed;
    if (total * ROW_PIXELS <= MOST_PIXELS) return ROW_PIXELS;
    return (MOST_PIXELS - scroller.clientHeight) / (total - this.#fitting);
  }

  get #top() {
    return Math.max(scroller.scrollTop, 0) / this.#pixelsPerRow;
  }

  /** @param {number} row */
  #scrollTo(row) {
    scroller.scrollTop = row * this.#pixelsPerRow;
    this.#draw();
  }

  /** @param {Query} query @param {number} top */
  async #fetch(query, top) {
    const start = Math.max(top - MARGIN, 0);
    const rows = Math.min(Math.ceil(this.#fitting) + 2 * MARGIN, 500);
    return {
      start,
      ...(await ask("Rows", { ...query, start, count: rows, find: this.#current.id })),
    };
  }

  /** @param {Rows & { start: number }} listed */
  #take(listed, sought = this.#current.id) {
    const { total, dropped, found } = (this.listed = listed);
    if (sought === this.#current.id) {
      this.#current = { id: sought, index: found ?? this.#current.index, isListed: found !== null };
    }
    element("extent").style.height = `${Math.min(total * ROW_PIXELS, MOST_PIXELS)}px`;
    element("table").ariaRowCount = String(total + 1);
    write("count", describeCount(total - dropped, dropped));
    write("no-rows", whyEmpty(this.query.selection));
    element("no-rows").hidden = total > 0;
  }

  #draw() {
    const { start, rows, total } = this.listed;
    const first = Math.floor(this.#top);
    const last = Math.min(Math.ceil(this.#top + this.#fitting), total);
    // A failure here needs no message, since the banner reports a lost connection.
    if (first < last && (first < start || last > start + rows.length))
      this.refresh().catch(() => {});
    const from = Math.max(first, start);
    const shown = rows.slice(from - start, Math.max(last - start, 0)).map((row) => {
      const key = JSON.stringify(row);
      const made = this.#made.get(key) ?? rowOf(row, this.#hasCovers);
      made.ariaSelected = String(row.id === this.#current.id);
      return /** @type {const} */ ([key, made]);
    });
    this.#made = new Map(shown);
    element("rows").style.top = `${scroller.scrollTop + (from - this.#top) * ROW_PIXELS}px`;
    replaceChanged(element("rows"), [...this.#made.values()]);
  }
}

// A row that is taken off the page and put back would lose a click that has begun on it.
/** @param {HTMLElement} parent @param {Element[]} children */
function replaceChanged(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, at) => {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  });
}

/** @param {number} used @param {number} dropped */
function describeCount(used, dropped) {
  if (!dropped) return count(used, "episode");
  return `${used ? `${whole(used)} + ` : ""}${whole(dropped)} dropped`;
}

/** @param {Chosen} selection */
function whyEmpty({ where, show }) {
  if (where) return "No episode passes this filter.";
  if (show === "dropped") return "No episode has been dropped.";
  if (show === "kept") return "No episode has been kept.";
  if (show === "unjudged") return "No episode is left to judge: the list is done.";
  return "No episodes yet. They appear here as they are collected.";
}
