// The review page: which episode is open, and keeping up with the store.

import { element } from "../dom.js";
import { ask, explain, Refusal } from "./ask.js";
import { performer } from "./commands.js";
import { Editor } from "./editor.js";
import { Filter } from "./filter.js";
import { listenForKeys } from "./keys.js";
import { Overview } from "./overview.js";
import { Player } from "./player.js";
import { readAddress, say, showNews, showSetup, writeAddress } from "./surround.js";
import { Table } from "./table.js";
import { Takeover } from "./takeover.js";
import { toast } from "./toast.js";
import { describeVersion } from "./words.js";

const NEWS_MS = 1000;
const LOST =
  "No connection. Every edit so far is committed. If demoreel was restarted, open its new link.";

class Page {
  #version = null;
  #rereads = null; // It changes when the store is put back from a backup, or repaired.
  #turns = Promise.resolve();
  #rowsToBrowse = null;
  #addressed = null; // The episode and the step that the address names, until they are shown.

  constructor(setup) {
    showSetup(setup);
    this.table = new Table(this, setup);
    this.filter = new Filter(this, setup);
    this.player = new Player(setup, this);
    this.overview = new Overview(this);
    this.editor = new Editor(this);
    this.takeover = new Takeover(this);
    listenForKeys(performer(this, setup.why_read_only));
    element("to-player").onclick = () => (this.view = "player");
    element("to-overview").onclick = () => (this.view = "overview");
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
    return document.body.dataset.view;
  }

  set view(view) {
    document.body.dataset.view = view;
    if (view === "overview") {
      this.player.reel.pause();
      this.overview.refresh();
    }
    this.moved();
  }

  // Whatever changes the open episode or the table waits for its turn.
  inTurn(work) {
    this.#rowsToBrowse = null;
    const done = this.#turns.then(work);
    this.#turns = done.catch(() => {});
    return done;
  }

  attempt(work) {
    return this.inTurn(work).catch((error) => {
      toast(explain(error), "refused");
      if (!(error instanceof Refusal)) console.error(error);
    });
  }

  // These are for the parts of the page, and each takes its turn.

  open(id, recordedStep) {
    this.view = "player";
    return this.attempt(() => this.show(id, recordedStep));
  }

  // The presses of a held key are added up, so that the table stops when the key does.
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

  list(change) {
    return this.inTurn(async () => {
      const before = this.query;
      await this.table.list(change(before));
      const isSorted =
        before.sort !== this.query.sort || before.descending !== this.query.descending;
      if (isSorted || this.#addressed || !this.table.listsCurrent) await this.#showFirst();
      else await this.table.mark(this.player.episode.id);
      if (this.view === "overview") this.overview.refresh();
      this.moved();
    });
  }

  sortBy = (fact) => this.filter.sortBy(fact);
  narrow = (condition) => this.filter.narrow(condition);
  untag = (tag) => this.attempt(() => this.editor.untag(tag));
  undoVersion = (version) => this.attempt(() => this.editor.undoVersion(version));

  moved() {
    writeAddress(this.query, this.view, this.player.episode, this.player.reel.step);
  }

  // These are for work that already has its turn.

  async show(id, recordedStep) {
    const episode = await ask("Facts", { id });
    element("player").hidden = false;
    this.player.load(episode, recordedStep);
    await this.table.mark(id);
  }

  async catchUp() {
    await this.#take(await ask("News", { since: this.#version }));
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
  }

  async #followAddress() {
    const { selection, order, view, id, step } = readAddress();
    document.body.dataset.view = view;
    this.#addressed = id && [id, step];
    const isTaken = await this.filter.choose(selection, order);
    if (!isTaken) await this.list((query) => query).catch(console.error);
  }

  async #poll() {
    try {
      const news = await ask("News", { since: this.#version });
      await this.table.reach(news.version); // This may take a while, so no key waits for it.
      await this.inTurn(() => this.#take(news));
      say("lost", "");
    } catch (error) {
      say("lost", error instanceof Refusal ? error.message : LOST);
    }
  }

  async #take(news) {
    this.#rereads ??= news.rereads;
    if (news.rereads > this.#rereads) return location.reload();
    if (news.version < this.#version) return;
    showNews(news);
    this.takeover.show(news.takeover);
    if (news.version === this.#version) return;
    const { episode } = this.player;
    const [facts] = await Promise.all([
      episode && ask("Facts", { id: episode.id }),
      this.table.reach(news.version),
    ]);
    if (!facts) await this.#showFirst();
    else if (JSON.stringify(facts) !== JSON.stringify(episode)) this.player.load(facts);
    const isOthers = ({ number, operation }) =>
      number > this.#version && !this.editor.own.has(number) && operation !== "record";
    const other = news.versions.find(isOthers);
    if (other) toast(`From elsewhere: ${describeVersion(other)}`);
    this.#version = news.version;
    if (this.view === "overview") this.overview.refresh();
  }
}

new Page(await ask("Setup")).start();
