// An episode's frames: fetched by step, kept for a while, and played.
//
// A frame is a step's pictures together with all that was done in it, so the two are always shown
// as a pair. Nothing here goes by time but the pace of playing.

import { ask, asShown, bitmapOf, explain, unhurried } from "./ask.js";
import { clamp } from "./words.js";

const MOST_KEPT = 64;
const AHEAD = 8; // Fetching this many frames early hides a tunnel's delay.
const MOST_RATE = 30; // In frames a second. Faster play skips steps.
const STILL_MS = 150; // After this long at rest, a JPEG picture is replaced by the exact picture.

export class Reel {
  step = 0; // The step that is wanted. The screen may be a moment behind.
  speed = 1;
  isPlaying = false;
  /** @type {Episode} */
  #episode = null;
  #cameras;
  #withInfo = false;
  #listener;
  /** @type {Map<number, Promise<Frame>>} */
  #frames = new Map(); // By step.
  #run = 0; // Counts the times that play has started or stopped.
  #stillTimer = 0;

  /**
   * @param {Camera[]} cameras
   * @param {{ moved(): void, shown(frame: Frame): void, toggled(): void }} listener
   */
  constructor(cameras, listener) {
    this.#cameras = cameras.map(({ column }) => column);
    this.#listener = listener;
  }

  /** @param {Episode} episode @param {number} step */
  load(episode, step) {
    this.#episode = episode;
    this.#frames = new Map();
    this.#moveTo(step);
    this.#setPlaying(this.isPlaying);
    this.#catchUp();
  }

  // The last step that has an observation. An imported episode may have none at its end.
  get lastSeen() {
    return this.#episode.observations - 1;
  }

  /** @param {boolean} wanted */
  set withInfo(wanted) {
    this.#withInfo = wanted;
    if (this.#episode) this.load(this.#episode, this.step);
  }

  /** @param {number} step */
  seek(step) {
    this.pause();
    this.#moveTo(step);
    this.#catchUp();
  }

  pause() {
    if (!this.isPlaying) return;
    this.#setPlaying(false);
    this.#catchUp();
  }

  // If the playhead is within `loop`, that stretch is played over and over.
  /** @param {Stretch | null} loop */
  toggle(loop) {
    if (this.isPlaying) return this.pause();
    const isWithin = loop && loop.start <= this.step && this.step <= loop.stop;
    if (!isWithin && this.step >= this.lastSeen) this.seek(0);
    this.#setPlaying(true, isWithin ? loop : null);
  }

  /** @param {boolean} isPlaying @param {Stretch} [loop] */
  #setPlaying(isPlaying, loop = null) {
    this.isPlaying = isPlaying;
    this.#run += 1;
    this.#listener.toggled();
    if (isPlaying) this.#play(this.#run, loop);
  }

  /** @param {number} step */
  #moveTo(step) {
    clearTimeout(this.#stillTimer);
    this.step = clamp(step, 0, this.#episode.length);
    this.#listener.moved();
  }

  // While the mouse is dragged, show each frame that arrives, and then ask for the latest step.
  #catchUp = unhurried(async () => {
    const [frames, run] = [this.#frames, this.#run];
    const frame = await this.#frame(this.step);
    if (frames !== this.#frames || (this.isPlaying && frame.step !== this.step)) return;
    this.#listener.shown(frame);
    if (run === this.#run && !this.isPlaying && frame.step === this.step && !frame.isExact) {
      clearTimeout(this.#stillTimer);
      this.#stillTimer = setTimeout(() => this.#sharpen(), STILL_MS);
    }
  });

  async #sharpen() {
    const [frames, step] = [this.#frames, this.step];
    const frame = await this.#fetch(step, true);
    frames.set(step, Promise.resolve(frame));
    if (frames === this.#frames && step === this.step) this.#listener.shown(frame);
  }

  // A slow server makes play slower, and never makes it skip.
  /** @param {number} run @param {Stretch | null} loop */
  async #play(run, loop) {
    const last = Math.min(loop?.stop ?? Infinity, this.lastSeen);
    let due = performance.now();
    while (this.step < last || loop) {
      const rate = this.#episode.rate * this.speed;
      const stride = Math.ceil(rate / MOST_RATE);
      const next = this.step < last ? Math.min(this.step + stride, last) : loop.start;
      for (let n = 0; n < AHEAD; n++) this.#frame(Math.min(next + n * stride, last));
      const frame = await this.#frame(next);
      due = Math.max(due + (1000 * stride) / rate, performance.now());
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      if (run !== this.#run) return;
      this.#moveTo(next);
      this.#listener.shown(frame);
    }
    this.pause();
  }

  /** @param {number} step */
  #frame(step) {
    const frames = this.#frames;
    const frame = frames.get(step) ?? this.#fetch(step, false);
    frames.delete(step);
    frames.set(step, frame);
    if (frames.size > MOST_KEPT) frames.delete(frames.keys().next().value);
    return frame;
  }

  /** @param {number} step @param {boolean} exact @returns {Promise<Frame>} */
  async #fetch(step, exact) {
    const [frames, episode] = [this.#frames, asShown(this.#episode)];
    try {
      const fields = { episode, step, exact, cameras: this.#cameras, info: this.#withInfo };
      const frame = await ask("Step", fields);
      const pictures = Object.entries(frame.pictures);
      const bitmaps = await Promise.all(pictures.map(([, { data }]) => bitmapOf(data)));
      const masks = await Promise.all(
        frame.masks.map(async ([camera, data]) => ({ camera, bitmap: await bitmapOf(data) })),
      );
      const isExact = pictures.every(([, picture]) => picture.exact);
      return {
        ...frame,
        isExact,
        masks,
        pictures: new Map(pictures.map(([column], at) => [column, bitmaps[at]])),
      };
    } catch (error) {
      frames.delete(step); // So that it is tried again.
      return {
        step,
        isExact: true,
        pictures: new Map(),
        masks: [],
        details: null,
        problems: [explain(error)],
      };
    }
  }
}
