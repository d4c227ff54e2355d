// The edits: each is committed at once, and this tab can take back its own.

import { asShown, ask, Refusal } from "./ask.js";
import { prompt } from "./prompt.js";
import { toast } from "./toast.js";
import { count, describeVersion, longestFirst, shortId, whole } from "./words.js";

export class Editor {
  own = new Set(); // The versions that this tab has made.
  #page;
  #done = [];
  #undone = [];

  // `page` has player, table, inTurn(work), show(id) and catchUp().
  constructor(page) {
    this.#page = page;
  }

  keep() {
    return this.#markAndGoOn("keep", "Kept");
  }

  drop() {
    const { id, dropped } = this.#episode;
    if (!dropped) return this.#markAndGoOn("drop", "Dropped");
    return this.#commit("Mark", { verb: "undrop", id }, `Brought back ${shortId(id)}`);
  }

  async untag(tag) {
    const fields = { verb: "untag", id: this.#episode.id, tags: [tag] };
    await this.#commit("Mark", fields, `Removed the tag ${tag}`);
  }

  tag() {
    this.#ask("tag", ({ id }) => this.#tagging(shortId(id), { id }));
  }

  note() {
    this.#ask("note", (episode) => ({
      title: `A note on ${shortId(episode.id)}`,
      hint: "Shift+Enter begins a new line.",
      text: episode.note,
      submit: (text) => {
        const fields = { episode: { ...asShown(episode), note: episode.note }, text };
        return this.#commit("Note", fields, text.trim() ? "Noted" : "Removed the note");
      },
    }));
  }

  caption() {
    const { timeline, reel } = this.#page.player;
    this.#ask("caption", (episode) => {
      const { start, stop, text: old } = captionMeant(episode, timeline.stretch, reel.step);
      const steps = `steps ${whole(start)} to ${whole(stop)}`;
      const submit = async (text) => {
        const fields = { episode: asShown(episode), start, stop, text, replaces: old };
        const done = text.trim() ? `Captioned ${steps}` : "Removed the caption";
        await this.#commit("Caption", fields, done);
        timeline.mark(null);
      };
      const hint = old ? "Leave it empty to remove it." : "I and O mark the steps.";
      return { title: `A caption for ${steps}`, hint, text: old, submit };
    });
  }

  async trim() {
    const { stretch } = this.#page.player.timeline;
    if (!stretch) throw new Refusal("First mark the stretch to keep, with I and O.");
    const done = `Trimmed to steps ${whole(stretch.start)} to ${whole(stretch.stop)}`;
    await this.#commit("Trim", { episode: asShown(this.#episode), ...stretch }, done);
  }

  // For all that the table listed when the question was put. Dropped ones are left alone, unless
  // they are all that it shows.
  markAll(verb) {
    this.#ask(verb === "tag" ? "tag" : "yes", () => {
      const { query, listed } = this.#page.table;
      const { where, show } = query.selection;
      const isBin = show === "dropped";
      const batch = { selection: { where, show: isBin ? show : "used" }, version: listed.version };
      const which = count(listed.total - (isBin ? 0 : listed.dropped), "episode");
      const all = where ? `the ${which} where ${where}` : `all ${which}`;
      if (verb === "tag") return this.#tagging(all, { batch });
      const [doing, done] = { keep: ["Keep", "Kept"], drop: ["Drop", "Dropped"] }[verb];
      const submit = () => this.#commit("Mark", { verb, batch }, `${done} ${which}`);
      return { title: `${doing} ${all}?`, hint: "U undoes it.", submit };
    });
  }

  undo() {
    return this.#takeBack(this.#done, this.#undone, ["undo", "Undone"]);
  }

  redo() {
    return this.#takeBack(this.#undone, this.#done, ["redo", "Redone"]);
  }

  // Anyone's, from the history.
  async undoVersion(version) {
    await this.#commit("Undo", { versions: [version.number] }, `Undid ${describeVersion(version)}`);
  }

  get #episode() {
    return this.#page.player.episode;
  }

  #ask(kind, describe) {
    const page = this.#page;
    page.player.reel.pause();
    prompt(kind, () => describe(this.#episode), page.inTurn.bind(page));
  }

  // Which is next is settled first, since the edit may move this one in the table or out of it.
  async #markAndGoOn(verb, done) {
    const [{ id }, next] = [this.#episode, await this.#page.table.neighbour(1)];
    await this.#commit("Mark", { verb, id }, `${done} ${shortId(id)}`, next);
  }

  #tagging(what, target) {
    const submit = async (text) => {
      const words = text
        .split(",")
        .map((word) => word.trim())
        .filter(Boolean);
      const isRemoval = words[0]?.startsWith("-");
      const tags = isRemoval ? words.map((word) => word.replace(/^-\s*/, "")) : words;
      if (words.some((word) => word.startsWith("-") !== isRemoval)) {
        throw new Refusal("Either add tags or remove them, but not both at once.");
      }
      const done = `${isRemoval ? "Untagged" : "Tagged"} ${what}: ${tags.join(", ")}`;
      await this.#commit("Mark", { verb: isRemoval ? "untag" : "tag", ...target, tags }, done);
    };
    return {
      title: `Tags for ${what}`,
      hint: "Separate them with commas. -tag removes one.",
      submit,
    };
  }

  async #commit(question, fields, words, next) {
    const versions = await this.#send(question, fields);
    if (versions.length) {
      this.#done.push({ versions, words });
      this.#undone.length = 0;
    }
    toast(versions.length ? `${words}. U undoes it.` : "It was so already. Nothing was changed.");
    await this.#follow(next);
  }

  // Redoing is undoing an undo.
  async #takeBack(from, to, [verb, done]) {
    const last = from.pop();
    if (!last) return toast(`This tab has nothing to ${verb}. The overview has the history.`);
    const numbers = last.versions.map(({ number }) => number);
    const versions = await this.#send("Undo", { versions: numbers }).catch((error) => {
      if (!(error instanceof Refusal)) from.push(last);
      throw error;
    });
    if (!versions.length) return toast(`Nothing is left to ${verb} of: ${last.words}.`);
    to.push({ versions, words: last.words });
    toast(`${done}: ${last.words}.`);
    await this.#follow(versions[0].episodes === 1 && versions[0].id);
  }

  async #send(question, fields) {
    const versions = await ask(question, fields);
    for (const { number } of versions) this.own.add(number);
    return versions;
  }

  // The edit stands whatever happens here, and the next poll does the same.
  async #follow(id) {
    try {
      if (id) await this.#page.show(id);
      await this.#page.catchUp();
    } catch (error) {
      console.error(error);
    }
  }
}

// The marked stretch, or else the shortest caption under the playhead, or else the whole episode.
function captionMeant({ captions, length }, stretch, step) {
  if (stretch) {
    const isSame = ({ start, stop }) => start === stretch.start && stop === stretch.stop;
    return captions.find(isSame) ?? stretch;
  }
  const under = captions.filter(({ start, stop }) => start <= step && step < stop);
  return longestFirst(under).at(-1) ?? { start: 0, stop: length };
}
