// The audit of all the listed episodes: how far it has got, and what it has found.

import { element, make, write } from "../dom.js";
import { ask, explain, unhurried } from "./ask.js";
import { chip } from "./columns.js";
import { prompt } from "./prompt.js";
import { toast } from "./toast.js";
import { count, shortId, whole } from "./words.js";

const HEADINGS = { episode_id: "Episode", steps: "Steps", kind: "Kind", detail: "What is wrong" };

export class Findings {
  #page;
  /** @type {AuditProgress} */
  #audit = null;
  /** @type {Order} */
  #order = { sort: null, descending: false };
  /** @type {{ filter: FindingsFilter, episodes: number }} */
  #listed = null;

  /** @param {ReviewPage} page */
  constructor(page) {
    this.#page = page;
    const heads = Object.entries(HEADINGS).map(([sort, title]) =>
      make("th", { abbr: sort }, make("button", { onclick: () => this.#sortBy(sort) }, title)),
    );
    element("finding-heads").replaceChildren(...heads);
    element("finding-kind").onchange = element("finding-text").oninput = () => this.refresh();
    element("audit-stop").onclick = () => page.attempt(() => ask("StopAudit"));
    element("findings-tag").onclick = () => {
      const { filter, episodes } = this.#listed;
      const which = `the ${count(episodes, "episode")} with these findings`;
      prompt(page, "tag", () => page.editor.askForTags(which, { findings: filter }));
    };
  }

  async start() {
    this.#page.view = "findings";
    if (this.#audit?.running) return;
    this.show(await ask("AuditAll", { selection: this.#page.query.selection }));
  }

  /** @param {AuditProgress | null} audit */
  show(audit) {
    if (!audit || audit.number < this.#audit?.number) return;
    const hasMore = audit.number !== this.#audit?.number || audit.findings !== this.#audit.findings;
    this.#audit = audit;
    element("findings").dataset.state = audit.running ? "running" : "done";
    Object.assign(element("audit-progress"), { max: audit.total || 1, value: audit.done });
    write("audit-state", describeAudit(audit));
    if (hasMore && this.#page.view === "findings") this.refresh();
  }

  refresh() {
    if (this.#audit) this.#refresh().catch((error) => toast(explain(error), "refused"));
  }

  #refresh = unhurried(async () => {
    const [kind, text] = [element("finding-kind").value || null, element("finding-text").value];
    const filter = { audit: this.#audit.number, first: this.#audit.findings, kind, text };
    const { kinds, total, episodes, rows } = await ask("Findings", { filter, ...this.#order });
    this.#listed = { filter, episodes };
    showKinds(new Map(kinds));
    const part = rows.length < total ? `. The first ${whole(rows.length)} are listed` : "";
    write("findings-count", `${count(total, "finding")} in ${count(episodes, "episode")}${part}`);
    element("findings-tag").disabled = !episodes;
    element("finding-rows").replaceChildren(...rows.map((finding) => this.#row(finding)));
  });

  /** @param {string} sort */
  #sortBy(sort) {
    this.#order = { sort, descending: sort === this.#order.sort && !this.#order.descending };
    for (const head of element("finding-heads").querySelectorAll("th")) {
      const order = this.#order.descending ? "descending" : "ascending";
      head.ariaSort = head.abbr === sort ? order : null;
    }
    this.refresh();
  }

  /** @param {Finding} finding */
  #row({ episode_id, start, stop, kind, detail, tags, dropped }) {
    const open = () => {
      this.#page.open(episode_id, start);
      this.#page.attempt(() => void this.#page.player.audit());
    };
    const link = make(
      "button",
      { className: "link", onclick: open },
      make("code", {}, shortId(episode_id)),
    );
    const marks = dropped ? [make("span", { className: "chip bad" }, "dropped")] : [];
    return make(
      "tr",
      {},
      make("td", {}, link, ...marks, ...tags.slice(0, 4).map((tag) => chip(tag))),
      make("td", {}, `${whole(start)} to ${whole(stop)}`),
      make("td", {}, kind),
      make("td", {}, detail),
    );
  }
}

// Lists the kinds. The chosen kind stays in the list, even if this audit found none of it.
/** @param {Map<string, number>} counts */
function showKinds(counts) {
  const select = element("finding-kind");
  const { value: chosen } = select;
  if (chosen && !counts.has(chosen)) counts.set(chosen, 0);
  const options = [...counts].map(([value, n]) =>
    make("option", { value }, `${value} (${whole(n)})`),
  );
  select.replaceChildren(select.options[0], ...options);
  select.value = chosen;
}

/** @param {AuditProgress} audit */
function describeAudit({ running, done, total, problem }) {
  const part = `${whole(done)} of ${count(total, "episode")}`;
  if (running) return `Auditing: ${part}`;
  if (problem) return `Stopped after ${part}. ${problem}`;
  return done < total ? `Stopped after ${part}.` : `Audited ${count(total, "episode")}.`;
}
