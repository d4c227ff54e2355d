// "Take over from here": starts the play page, and says how that is going.

import { element, write } from "../dom.js";
import { ask, asShown, explain } from "./ask.js";
import { toast } from "./toast.js";
import { shortId, whole } from "./words.js";

export class Takeover {
  #page;
  #isStarting = false;
  #playing = ""; // The link of the running takeover that this tab has seen.
  /** @type {{ url: string, episode?: string }} */
  // The takeover that this tab started or stopped, and the episode that the tab showed then.
  #awaited = null;

  /** @param {ReviewPage} page */
  constructor(page) {
    this.#page = page;
    element("takeover-stop").onclick = () => {
      this.#awaited = { url: this.#playing, episode: page.player.episode?.id };
      ask("StopPlaying").catch(refuse);
    };
  }

  /** @param {Episode} episode @param {number} step */
  async start(episode, step) {
    if (this.#isStarting) return;
    this.#isStarting = true;
    banner(`Going back to step ${whole(step)} of ${shortId(episode.id)}…`);
    const progress = await ask("TakeOver", { episode: asShown(episode), step }).catch(refuse);
    this.#isStarting = false;
    this.show(progress || null);
    if (!progress) return;
    this.#awaited = { url: progress.url, episode: episode.id };
    // A browser may block this, if starting took long. The banner has the link too.
    open(progress.url, "_blank", "noopener");
  }

  /** @param {TakeoverProgress | null} progress */
  show(progress) {
    if (this.#isStarting) return;
    const { state, parent, step, url, episode, problem } = progress ?? {};
    if (state === "playing") {
      this.#playing = url;
      return banner(`Playing on from step ${whole(step)} of ${shortId(parent)}.`, url);
    }
    banner("");
    if (url !== this.#playing) return;
    this.#playing = "";
    if (state === "failed") return toast(problem, "refused");
    if (!episode) return toast("Stopped. Nothing was recorded.");
    toast(`${state === "stopped" ? "Stopped, and kept" : "Recorded"} ${shortId(episode)}.`);
    // Other tabs stay where they are. So does this tab, if its user has moved to another episode.
    const isWelcome = () => this.#page.player.episode?.id === this.#awaited.episode;
    if (url === this.#awaited?.url) this.#page.offer(episode, isWelcome).catch(refuse);
  }
}

/** @param {string} text @param {string} [url] */
function banner(text, url) {
  write("takeover-text", text);
  element("takeover").hidden = !text;
  element("takeover-link").hidden = element("takeover-stop").hidden = !url;
  if (url) element("takeover-link").href = url;
}

/** @param {Error} error */
function refuse(error) {
  toast(explain(error), "refused");
}
