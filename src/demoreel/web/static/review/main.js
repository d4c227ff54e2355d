// The review page: which episode is open, and keeping up with the store.

import { element, say } from "../dom.js";
import { ask, explain, Refusal } from "./ask.js";
import { Clicking } from "./clicking.js";
import { performer } from "./commands.js";
import { Editor } from "./editor.js";
import { Filter } from "./filter.js";
import { Findings } from "./findings.js";
import { listenForKeys } from "./keys.js";
import { EpisodeMap } from "./map.js";
import { Overview } from "./overview.js";
import { Player } from "./player.js";
import { Search } from "./search.js";
import { readAddress, showNews, showSetup, VIEWS, writeAddress } from "./surround.js";
import { Table } from "./table.js";
import { Takeover } from "./takeover.js";
import { toast } from "./toast.js";
import { Skipped, Turns } from "./turns.js";
import { describeVersion } from "./words.js";

const NEWS_MS = 1000;
const LOST =
  "No connection. Every edit so far is committed. If demoreel was restarted, open its new link.";

export class Page {
  turns = new Turns();
  #version = 0;
  #rereads; // This count changes when the store is restored from a backup, or repaired.
  /** @type {{ rows: number }} */
  #rowsToBrowse = null;
  /** @type {[id: string, step?: number]} */
  #addressed = null; // The episode and step in the address, until they are shown.

  /** @param {ReviewSetup} setup */
  constructor(setup) {
    showSetup(setup);
    this.#rereads = setup.rereads;
    this.table = new Table(this, setup);
    this.filter = new Filter(this, setup);
    this.player = new Player(setup, this);
    this.overview = new Overview(this);
    this.findings = new Findings(this);
    this.search = new Search(this, setup);
    this.map = new EpisodeMap(this);
    this.clicking = new Clicking(this);
    this.editor = new Editor(this);
    this.takeover = new Takeover(this);
    listenForKeys(performer(this, setup.why_read_only));
    for (const view of VIEWS) {
      element(`to-${view}`).onclick = () => this.attempt(() => (this.view = view));
    }
    addEventListener("hashchange", () => this.#followAddress());
  }

  async start() {
    await this.#followAddress();
    for (;;) {
      await this.#poll();
      await new Promise((resolve) => setTimeout(resolve, NEWS_MS));
    }
  }

  get query() {
    return this.table.query;
  }

  get view() {
    return /** @type {View} */ (document.body.dataset.view);
  }

  set view(view) {
    document.body.dataset.view = view;
    if (view !== "player") {
      this.player.reel.pause();
      this.clicking.stop();
    }
    this.#refreshView();
    this.moved();
  }

  // Every action of the user waits for the earlier ones.
  forKey() {
    this.#rowsToBrowse = null;
    return this.turns.forKey();
  }

  /** @param {() => unknown} work */
  attempt(work) {
    return this.forKey()(work).catch((error) => {
      if (error instanceof Skipped) return say("skipped", "The keys after it were ignored.");
      toast(explain(error), "refused");
      if (!(error instanceof Refusal)) console.error(error);
    });
  }

  // The parts of the page call the methods below. Each method queues its own work.

  /** @param {string} id @param {number} [step] */
  open(id, step) {
    return this.attempt(async () => {
      await this.show(id, step);
      this.view = "player";
    });
  }

  // Opens an episode that no key has asked for, unless the user is busy with another episode.
  /** @param {string} id @param {() => boolean} isWelcome */
  async offer(id, isWelcome) {
    const episode = await ask("Facts", { id });
    if (!this.turns.isIdle || element("prompt").open || !isWelcome()) return;
    await this.attempt(() => this.#load(episode));
  }

  // The presses of a held key are added up, so that the table stops when the key does.
  /** @param {number} rows */
  browse(rows) {
    if (this.#rowsToBrowse?.rows * rows > 0) {
      this.#rowsToBrowse.rows += rows;
      return;
    }
    const wanted = { rows };
    this.attempt(async () => {
      if (this.#rowsToBrowse === wanted) this.#rowsToBrowse = null;
      const id = await this.table.neighbour(wanted.rows);
      if (id) await this.show(id);
    });
    this.#rowsToBrowse = wanted;
  }

  /** @param {(query: Query) => Query} change */
  list(change) {
    return this.forKey()(async () => {
      const before = this.query;
      await this.table.list(change(before));
      const isSorted =
        before.sort !== this.query.sort || before.descending !== this.query.descending;
      if (isSorted || this.#addressed || !this.table.listsCurrent) await this.#showFirst();
      else await this.table.mark(this.player.episode.id);
      this.#refreshView();
      this.moved();
    });
  }

  moved() {
    this.clicking.follow(this.player.episode, this.player.reel.step);
    writeAddress(this.query, this.view, this.player.episode, this.player.reel.step);
  }

  // The methods below are for work that is already running in the queue.

  /** @param {string} id @param {number} [step] */
  async show(id, step) {
    await this.#load(await ask("Facts", { id }), step);
  }

  async catchUp() {
    const takeNews = await this.#fetchNews();
    await takeNews();
  }

  /** @param {Episode} episode @param {number} [step] */
  async #load(episode, step) {
    this.player.load(episode, step);
    await this.table.mark(episode.id);
  }

  async #showFirst() {
    const addressed = this.#addressed;
    this.#addressed = null;
    try {
      if (addressed) return await this.show(...addressed);
    } catch (error) {
      toast(explain(error), "refused");
    }
    const id = await this.table.idAt(0);
    if (id) await this.show(id);
    else this.#close();
  }

  #close() {
    this.player.close();
    this.table.unmark();
    this.moved();
  }

  #refreshView() {
    if (this.view === "overview") this.overview.refresh();
    if (this.view === "findings") this.findings.refresh();
    if (this.view === "found") this.search.refresh();
    if (this.view === "map") this.map.refresh();
  }

  async #followAddress() {
    const { selection, order, view, id, step } = readAddress();
    document.body.dataset.view = view;
    this.#addressed = id ? [id, step] : null;
    const isTaken = await this.filter.choose(selection, order);
    if (!isTaken) await this.list((query) => query).catch(console.error);
  }

  async #poll() {
    try {
      await this.turns.queue(await this.#fetchNews());
      say("lost", "");
    } catch (error) {
      say("lost", error instanceof Refusal ? error.message : LOST);
    }
  }

  // Fetches the news outside the queue, so no key waits. Returns a function that shows the news.
  async #fetchNews() {
    const news = await ask("News", { since: this.#version || null });
    if (news.rereads > this.#rereads) location.reload();
    const [id, wasListed] = [this.player.episode?.id, this.table.listsCurrent];
    const [facts] = await Promise.all([
      id && news.version > this.#version ? ask("Facts", { id }) : null,
      this.table.reach(news.version),
    ]);
    return async () => {
      if (news.version < this.#version) return;
      showNews(news);
      this.takeover.show(news.takeover);
      this.findings.show(news.audit);
      if (news.version === this.#version || id !== this.player.episode?.id) return;
      if (!facts) await this.#showFirst();
      else if (wasListed && !this.table.listed.total) this.#close();
      else if (JSON.stringify(facts) !== JSON.stringify(this.player.episode))
        this.player.load(facts);
      const other = news.versions.find((version) => this.#isFromElsewhere(version));
      if (other) toast(`From elsewhere: ${describeVersion(other)}`);
      this.#version = news.version;
      this.#refreshView();
    };
  }

  /** @param {Version} version */
  #isFromElsewhere({ number, operation }) {
    return number > this.#version && !this.editor.own.has(number) && operation !== "record";
  }
}

new Page(await ask("Setup")).start();
