// Makes edits. Each edit is committed at once, and this tab can undo its own edits.

import { ask, asShown, Refusal } from "./ask.js";
import { toast } from "./toast.js";
import { count, describeVersion, longestFirst, shortId, whole } from "./words.js";

const VERBS = { keep: ["Keep", "Kept"], drop: ["Drop", "Dropped"] };

/** @typedef {{ version: Version, words: string }} Done */

export class Editor {
  own = new Set(); // The versions that this tab has made.
  #page;
  /** @type {Done[]} */
  #done = [];
  /** @type {Done[]} */
  #undone = [];

  /** @param {ReviewPage} page */
  constructor(page) {
    this.#page = page;
  }

  // A verdict is not a toggle. If it is given twice, or by two people, it still stands.
  /** @param {"keep" | "drop"} verdict */
  async judgeAndGoOn(verdict) {
    // Find the next episode first, since the edit may move this one within the table or out of it.
    const [{ id }, next] = [this.#episode, await this.#page.table.following()];
    const [, done] = VERBS[verdict];
    const told = await this.#edit("Judge", { id, verdict }, `${done} ${shortId(id)}`);
    const already = `${shortId(id)} was ${done.toLowerCase()} already.`;
    toast(`${told ?? already}${next ? "" : " That was the last one: the list is done."}`);
    await this.#follow(next);
  }

  unjudge() {
    const { id } = this.#episode;
    return this.#commit("Judge", { id, verdict: null }, `${shortId(id)} is not yet judged`);
  }

  /** @param {string} id @param {string} tag */
  untag(id, tag) {
    return this.#commit("Tag", { id, remove: [tag] }, `Removed the tag ${tag}`);
  }

  /** @param {string} what @param {Target} target @returns {Asking} */
  askForTags(what = shortId(this.#episode.id), target = { id: this.#episode.id }) {
    return {
      title: `Tags for ${what}`,
      hint: "Separate them with commas. -tag removes one.",
      submit: (text) => {
        const words = text
          .split(",")
          .map((word) => word.trim())
          .filter(Boolean);
        const add = words.filter((word) => !word.startsWith("-"));
        const remove = words.filter((word) => word.startsWith("-")).map((word) => word.slice(1));
        const done = `${add.length ? "Tagged" : "Untagged"} ${what}: ${words.join(", ")}`;
        return this.#commit("Tag", { ...target, add, remove }, done);
      },
    };
  }

  /** @returns {Asking} */
  askForNote() {
    const { note } = this.#episode;
    const episode = { ...asShown(this.#episode), note };
    return {
      title: `A note on ${shortId(episode.id)}`,
      hint: "Shift+Enter begins a new line.",
      text: note,
      submit: (text) =>
        this.#commit("Note", { episode, text }, text.trim() ? "Noted" : "Removed the note"),
    };
  }

  /** @returns {Asking} */
  askForCaption() {
    const { timeline, reel, episode } = this.#page.player;
    const { start, stop, text: old } = captionMeant(episode, timeline.stretch, reel.step);
    const steps = `steps ${whole(start)} to ${whole(stop)}`;
    return {
      title: `A caption for ${steps}`,
      hint: old ? "Leave it empty to remove it." : "I and O mark the steps.",
      text: old,
      submit: async (text) => {
        const fields = { episode: asShown(episode), start, stop, text, replaces: old };
        await this.#commit(
          "Caption",
          fields,
          text.trim() ? `Captioned ${steps}` : "Removed the caption",
        );
        timeline.mark(null);
      },
    };
  }

  /** @param {Match[]} matches @returns {Asking} */
  askForCaptions(matches) {
    const stretches = matches.map(({ episode, start, stop }) => ({ episode, start, stop }));
    const which = count(stretches.length, "moment");
    const submit = (/** @type {string} */ text) =>
      this.#commit("CaptionAll", { stretches, text }, `Captioned ${which}`);
    return { title: `A caption for ${which}`, submit };
  }

  /** @param {object} fields @param {string} words */
  markObject(fields, words) {
    return this.#commit("MarkObject", fields, words);
  }

  // Asks about an edit of all the episodes that the table lists now. Dropped episodes are left
  // alone, unless the table shows only those.
  /** @param {"keep" | "drop" | "tag"} verb @returns {Asking} */
  askAboutAll(verb) {
    const { query, listed } = this.#page.table;
    const { where, show } = query.selection;
    const episodes = listed.total - (show === "dropped" ? 0 : listed.dropped);
    if (!episodes) throw new Refusal("The table lists no episode for that.");
    const selection = { where, show: show === "all" ? "used" : show };
    const batch = { selection, version: listed.version };
    const which = count(episodes, "episode");
    const all = where ? `the ${which} where ${where}` : `all ${which} that are listed`;
    if (verb === "tag") return this.askForTags(all, { batch });
    const [doing, done] = VERBS[verb];
    const submit = () => this.#commit("Judge", { verdict: verb, batch }, `${done} ${which}`);
    return { title: `${doing} ${all}?`, hint: "U undoes it.", submit };
  }

  async trim() {
    const { stretch } = this.#page.player.timeline;
    if (!stretch) throw new Refusal("First mark the stretch to keep, with I and O.");
    const done = `Trimmed to steps ${whole(stretch.start)} to ${whole(stretch.stop)}`;
    await this.#commit("Trim", { episode: asShown(this.#episode), ...stretch }, done);
  }

  undo() {
    return this.#takeBack(this.#done, this.#undone, ["undo", "Undone"]);
  }

  redo() {
    return this.#takeBack(this.#undone, this.#done, ["redo", "Redone"]);
  }

  // Undoes a version from the history, whoever made it.
  /** @param {Version} version */
  undoVersion(version) {
    return this.#commit("Undo", { version: version.number }, `Undid ${describeVersion(version)}`);
  }

  get #episode() {
    return this.#page.player.episode;
  }

  /** @param {Edit} question @param {object} fields @param {string} words */
  async #commit(question, fields, words) {
    toast((await this.#edit(question, fields, words)) ?? "It was so already. Nothing was changed.");
    await this.#follow();
  }

  // Returns a message for the user, or null if nothing changed.
  /** @param {Edit} question @param {object} fields @param {string} words */
  async #edit(question, fields, words) {
    const version = await this.#send(question, fields);
    if (!version) return null;
    this.#done.push({ version, words });
    this.#undone.length = 0;
    return `${words}. U undoes it.`;
  }

  // Redoing is undoing an undo.
  /** @param {Done[]} from @param {Done[]} to @param {string[]} names */
  async #takeBack(from, to, [verb, done]) {
    const last = from.pop();
    if (!last) return toast(`This tab has nothing to ${verb}. The overview has the history.`);
    const version = await this.#send("Undo", { version: last.version.number }).catch((error) => {
      if (!(error instanceof Refusal)) from.push(last);
      throw error;
    });
    if (!version) return toast(`Nothing is left to ${verb} of: ${last.words}.`);
    to.push({ version, words: last.words });
    toast(`${done}: ${last.words}.`);
    await this.#follow(version.episodes === 1 ? version.id : null);
  }

  /** @param {Edit} question @param {object} fields */
  async #send(question, fields) {
    const version = await ask(question, fields);
    if (version) this.own.add(version.number);
    return version;
  }

  /** @param {string} [id] The episode to show next. Later keys count on that. */
  async #follow(id) {
    if (id) await this.#page.show(id);
    // The edit stands whatever happens here, and the next poll does the same.
    await this.#page.catchUp().catch(console.error);
  }
}

// Chooses what to caption: the marked stretch, or else the shortest caption under the playhead, or
// else the whole episode.
/** @param {Episode} episode @param {Stretch} stretch @param {number} step @returns {Partial<Caption>} */
function captionMeant({ captions, length }, stretch, step) {
  if (stretch) {
    const same = captions.find(
      ({ start, stop }) => start === stretch.start && stop === stretch.stop,
    );
    return same ?? stretch;
  }
  const under = captions.filter(({ start, stop }) => start <= step && step < stop);
  return longestFirst(under).at(-1) ?? { start: 0, stop: length };
}
