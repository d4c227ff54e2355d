// "Take over from here": starts the play page, and says how that is going.

import { element, write } from "../dom.js";
import { asShown, ask, explain } from "./ask.js";
import { toast } from "./toast.js";
import { shortId, whole } from "./words.js";

export class Takeover {
  #page;
  #isStarting = false;
  #playing = null; // The link of the one that this tab has seen going on.

  // `page` has open(id) and catchUp().
  constructor(page) {
    this.#page = page;
    element("takeover-stop").onclick = () => ask("StopPlaying").catch(refuse);
  }

  async start(episode, step) {
    if (this.#isStarting) return;
    this.#isStarting = true;
    banner(`Going back to step ${whole(step)} of ${shortId(episode.id)}…`);
    const progress = await ask("TakeOver", { episode: asShown(episode), step }).catch(refuse);
    this.#isStarting = false;
    this.show(progress);
    // A browser may block this, if starting took long. The banner has the link too.
    if (progress) open(progress.url, "_blank", "noopener");
  }

  show(progress) {
    if (this.#isStarting) return;
    const { state, parent, step, url, episode, problem } = progress ?? {};
    if (state === "playing") {
      this.#playing = url;
      return banner(`Playing on from step ${whole(step)} of ${shortId(parent)}.`, url);
    }
    banner("");
    if (url !== this.#playing) return;
    this.#playing = null;
    if (state === "failed") return toast(problem, "refused");
    toast(episode ? `Recorded ${shortId(episode)}.` : "Stopped. Whatever was played is kept.");
    if (episode) this.#page.open(episode);
  }
}

function banner(text, url) {
  write("takeover-text", text);
  element("takeover").hidden = !text;
  element("takeover-link").hidden = element("takeover-stop").hidden = !url;
  if (url) element("takeover-link").href = url;
}

function refuse(error) {
  toast(explain(error), "refused");
}
