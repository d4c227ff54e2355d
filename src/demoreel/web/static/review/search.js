// The search box, and the moments that it finds.

import { element, make, say, write } from "../dom.js";
import { ask, asShown, explain, Refusal } from "./ask.js";
import { prompt } from "./prompt.js";
import { thumbnail } from "./thumbnails.js";
import { count, shortId, whole } from "./words.js";

const PICTURE_SIDE = 448; // No model needs a larger picture.
const input = element("query");

// The column of vectors that the person has chosen. With none, the server chooses.
export const chosenKey = () => element("embedding").value || null;

/** @param {number} lacking */
export const describeLacking = (lacking) =>
  lacking ? ` Left out, for lack of an embedding: ${count(lacking, "episode")}.` : "";

export class Search {
  #page;
  /** @type {{ fields: object, words: string }} */
  #query = null;
  #asked = ""; // Everything that the results on the screen depend on.
  /** @type {{ match: Match, tick: HTMLInputElement }[]} */
  #cards = [];

  /** @param {ReviewPage} page @param {ReviewSetup} setup */
  constructor(page, { embeddings }) {
    this.#page = page;
    const select = element("embedding");
    select.append(...embeddings.map((value) => make("option", { value }, value)));
    select.hidden = embeddings.length < 2;
    select.onchange = () => page.attempt(() => (page.view = page.view === "map" ? "map" : "found"));
    input.addEventListener("keydown", ({ key }) => key === "Escape" && input.blur());
    element("searching").onsubmit = (event) => {
      event.preventDefault();
      const text = input.value.trim();
      input.blur();
      if (text) page.attempt(() => this.#begin({ text }, `“${text}”`));
    };
    const chooser = element("query-picture");
    chooser.onchange = () => {
      const [file] = chooser.files;
      chooser.value = "";
      chooser.blur();
      if (file) page.attempt(async () => this.#begin({ picture: await jpegOf(file) }, file.name));
    };
    element("found-tag").onclick = () => this.#askAbout("tag");
    element("found-caption").onclick = () => this.#askAbout("caption");
  }

  focus() {
    input.focus();
    input.select();
  }

  // Searches for the marked stretch, or else for the frame under the playhead.
  likeShown() {
    const { episode, reel, timeline } = this.#page.player;
    const step = Math.min(reel.step, episode.length - 1);
    const { start, stop } = timeline.stretch ?? { start: step, stop: step + 1 };
    const steps = stop - start > 1 ? `steps ${whole(start)} to ${whole(stop)}` : `step ${start}`;
    const like = { episode: asShown(episode), start, stop };
    this.#begin({ like }, `${steps} of ${shortId(episode.id)}`);
  }

  // An edit leaves the results and their ticks alone, but another filter or key searches again.
  async refresh() {
    if (!this.#query) return;
    const { fields, words } = this.#query;
    const question = { ...fields, selection: this.#page.query.selection, key: chosenKey() };
    const asked = JSON.stringify(question);
    if (asked === this.#asked) return;
    this.#asked = asked;
    this.#show([], `Looking for moments like ${words}…`);
    try {
      const { matches, lacking } = await ask("Search", question);
      const found = `${count(matches.length, "moment")} like ${words}. Shift-click ticks all up to there.`;
      if (asked === this.#asked) this.#show(matches, found + describeLacking(lacking));
    } catch (error) {
      if (asked === this.#asked) this.#show([], "", explain(error));
    }
  }

  /** @param {object} fields @param {string} words */
  #begin(fields, words) {
    [this.#query, this.#asked] = [{ fields, words }, ""];
    this.#page.view = "found";
  }

  /** @param {Match[]} matches @param {string} state */
  #show(matches, state, problem = "") {
    write("found-state", state);
    say("found-problem", problem);
    element("found-verbs").hidden = !matches.length;
    this.#cards = matches.map((match) => ({
      match,
      tick: make("input", { type: "checkbox", ariaLabel: "Include it" }),
    }));
    element("matches").replaceChildren(...this.#cards.map((card) => this.#card(card)));
    this.#countTicked();
  }

  // No match is ticked at first, since a search always returns something, however unlike it is.
  get #ticked() {
    return this.#cards.filter(({ tick }) => tick.checked).map(({ match }) => match);
  }

  #countTicked() {
    const { length } = this.#ticked;
    write("found-caption", `Caption ${whole(length)} ticked`);
    for (const button of element("found-verbs").querySelectorAll("button"))
      button.disabled = !length;
  }

  /** @param {{ match: Match, tick: HTMLInputElement }} card */
  #card({ match, tick }) {
    const { episode, start, stop, step, similarity, task } = match;
    const picture = {
      title: task ?? "",
      onclick: () => this.#page.attempt(() => this.#open(match)),
    };
    tick.onclick = ({ shiftKey }) => {
      const before = this.#cards.slice(
        0,
        this.#cards.findIndex((card) => card.tick === tick),
      );
      if (shiftKey) for (const card of before) card.tick.checked = tick.checked;
      tick.blur();
      this.#countTicked();
    };
    return make(
      "li",
      {},
      make("button", picture, thumbnail(episode, step, true)),
      make("label", {}, tick, make("code", {}, shortId(episode.id))),
      make("small", {}, `${whole(start)} to ${whole(stop)}`, make("b", {}, similarity.toFixed(2))),
    );
  }

  /** @param {Match} match */
  async #open({ episode, start, stop, step }) {
    const { player } = this.#page;
    await this.#page.show(episode.id);
    const moved = episode.offset - player.episode.offset; // A trim may have come since the search.
    this.#page.view = "player";
    player.reel.seek(step + moved);
    const left = {
      start: Math.max(start + moved, 0),
      stop: Math.min(stop + moved, player.episode.length),
    };
    player.timeline.mark(left.start < left.stop ? left : null);
  }

  /** @param {"tag" | "caption"} kind */
  #askAbout(kind) {
    const ticked = this.#ticked;
    const ids = [...new Set(ticked.map(({ episode }) => episode.id))];
    const { editor } = this.#page;
    prompt(this.#page, kind, () => {
      if (kind === "caption") return editor.askForCaptions(ticked);
      return editor.askForTags(`the ${count(ids.length, "episode")} with these moments`, { ids });
    });
  }
}

// Converts a picture file to a JPEG in base64.
/** @param {File} file */
async function jpegOf(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Refusal(`${file.name} cannot be read as a picture. Choose a PNG or a JPEG file.`);
  });
  const canvas = make("canvas", { width: PICTURE_SIDE, height: PICTURE_SIDE });
  canvas.getContext("2d").drawImage(bitmap, 0, 0, PICTURE_SIDE, PICTURE_SIDE);
  return canvas.toDataURL("image/jpeg", 0.95).split(",")[1];
}
