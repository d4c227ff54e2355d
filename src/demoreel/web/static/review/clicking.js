// Clicking an object in the picture, for `demoreel annotate STORE masks` to track.

import { element, write } from "../dom.js";
import { ask, asShown, bitmapOf, explain, Refusal, sameSteps, unhurried } from "./ask.js";
import { whole } from "./words.js";

const HOW = "Click the object. Click more of it, or right-click what is not part of it.";
const MOST_POINTS = 32;

export class Clicking {
  #page;
  /** @type {{ episode: Shown, step: number }} */
  #frame = null; // The frame in which the user is clicking.
  /** @type {Clicked} */
  #object = null;

  /** @param {ReviewPage} page */
  constructor(page) {
    this.#page = page;
    element("object-cancel").onclick = () => this.stop();
    element("object-save").onclick = () => page.attempt(() => this.#save());
    element("object-remove").onclick = () => page.attempt(() => this.#remove());
  }

  // The same key starts the clicking and saves the object.
  toggle() {
    const { player } = this.#page;
    if (this.#frame) return this.#object ? this.#save() : this.stop();
    player.reel.pause();
    const { episode, reel, stage } = player;
    if (!stage.hasPhotos) throw new Refusal("This store has no photos to click in.");
    if (reel.step >= episode.length) throw new Refusal("Go to a step before the end first.");
    this.#frame = { episode: asShown(episode), step: reel.step };
    stage.onSpot = (camera, spot) => this.#add(camera, spot);
    this.#say(HOW);
  }

  // Points belong to one frame, so moving to another frame discards them.
  /** @param {Shown} episode @param {number} step */
  follow(episode, step) {
    if (this.#frame?.step !== step || !sameSteps(this.#frame.episode, episode)) this.stop();
  }

  // Returns whether there was anything to stop.
  stop() {
    if (!this.#frame) return false;
    this.#frame = this.#object = this.#page.player.stage.onSpot = null;
    this.#page.player.stage.showDraft(null);
    element("object").hidden = true;
    return true;
  }

  /** @param {string} camera @param {Spot} spot */
  #add(camera, spot) {
    const earlier = this.#object?.camera === camera ? this.#object.points : [];
    if (!(earlier.length || spot[2]) || earlier.length === MOST_POINTS) return;
    this.#object = { camera, points: [...earlier, spot] };
    this.#page.player.stage.showDraft(this.#object);
    this.#say("Outlining it. You can click on, or save, meanwhile.");
    this.#outline();
  }

  #outline = unhurried(async () => {
    const object = this.#object;
    if (!object) return;
    try {
      const outline = await bitmapOf(await ask("Outline", { ...this.#frame, ...object }));
      if (object !== this.#object) return;
      this.#page.player.stage.showDraft({ ...object, outline });
      this.#say(HOW);
    } catch (error) {
      if (object === this.#object) this.#say(`${explain(error)} The points can still be saved.`);
    }
  });

  async #save() {
    if (!this.#object) throw new Refusal("First click the object.");
    const { start, stop } = this.#stretch;
    const done = `Marked an object in steps ${whole(start)} to ${whole(stop)}`;
    await this.#page.editor.markObject({ ...this.#frame, ...this.#object, start, stop }, done);
    this.stop();
  }

  async #remove() {
    if (!this.#frame) return;
    const done = `Removed the objects of step ${whole(this.#frame.step)}`;
    await this.#page.editor.markObject({ ...this.#frame, points: [] }, done);
    this.stop();
  }

  // The marked stretch if the frame lies in it, or else the steps from the frame to the end.
  get #stretch() {
    const [{ episode, step }, marked] = [this.#frame, this.#page.player.timeline.stretch];
    if (!(marked && marked.start <= step && step <= marked.stop))
      return { start: step, stop: episode.length };
    return { start: marked.start, stop: Math.max(marked.stop, step + 1) };
  }

  /** @param {string} text */
  #say(text) {
    const { start, stop } = this.#stretch;
    write("object-text", text);
    write("object-steps", `for steps ${whole(start)} to ${whole(stop)}`);
    element("object-save").disabled = !this.#object;
    element("object-remove").hidden = !this.#page.player.stage.hasClicks;
    element("object").hidden = false;
  }
}
