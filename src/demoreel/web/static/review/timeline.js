// The lanes under the player: scrubbing, zooming, and marking a stretch.

import { element, make } from "../dom.js";
import { describeAt, paint, runAt } from "./lanes.js";
import { thumbnail } from "./thumbnails.js";
import { tip } from "./toast.js";
import { clamp, figure, whole } from "./words.js";

const FEWEST_STEPS = 8; // The timeline zooms in no further than this.
const SLACK_PIXELS = 3;
// The playhead waits up to this long for its frame, since drawing it first would delay the frame.
const LATE_MS = 60;
const FILM_MS = 120; // The film waits for a zoom or a held key to come to rest.

const track = element("track");

/** @typedef {{ lane: Lane, box: HTMLElement, canvas?: HTMLCanvasElement, reading?: Node }} LaneRow */

export class Timeline {
  /** @type {Stretch} */
  stretch = null;
  /** @type {Episode} */
  #episode = null;
  #view = { start: 0, stop: 1 };
  #step = 0;
  /** @type {LaneRow[]} */
  #rows = [];
  #film = make("div", { className: "film" });
  #filmTimer = 0;
  /** @type {number} */
  #lateTimer = null;
  #aspect;
  #listener;

  /**
   * @param {Camera[]} cameras
   * @param {{ seek(step: number): void, marked(): void, toggle(group: string): void }} listener
   */
  constructor(cameras, listener) {
    this.#listener = listener;
    this.#aspect = cameras.length ? clamp(cameras[0].size[1] / cameras[0].size[0], 1, 2) : null;
    track.onpointerdown = (event) => event.button === 0 && this.#drag(event);
    track.onpointermove = (event) => this.#hover(event);
    track.onpointerleave = () => tip("");
    track.ondblclick = (event) => this.#markRun(event);
    track.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    addEventListener("resize", () => this.shrink());
    new ResizeObserver(() => this.#episode && this.#paint()).observe(track);
  }

  /** @param {Episode} episode */
  load(episode) {
    this.#episode = episode;
    this.#film.replaceChildren();
    this.mark(null);
    this.#look(0, episode.length);
  }

  // Each item is a lane, or the heading of a group of lanes.
  /** @param {Lane[]} lanes */
  set lanes(lanes) {
    const film = this.#aspect ? [{ name: "frames", kind: "film" }] : [];
    const all = [{ name: "step", kind: "ruler" }, ...film, ...lanes];
    const longest = Math.max(...all.map(({ name }) => name.length));
    element("timeline").style.setProperty("--longest", String(longest));
    this.#rows = all.map((lane) => this.#row(lane));
    // Episodes differ in their lanes, and the picture must not change its size with each.
    element("sheet").style.minHeight = `${element("sheet").offsetHeight}px`;
    element("lanes").replaceChildren(...this.#rows.map(({ box }) => box));
    this.#paintLanes();
    this.showStep();
  }

  shrink() {
    element("sheet").style.minHeight = "";
  }

  /** @param {number} step */
  set step(step) {
    this.#step = step;
    const { start, stop } = this.#view;
    if (step < start || step > stop) this.#look(step - (stop - start) / 2, stop - start);
    this.#lateTimer ??= setTimeout(() => this.showStep(), LATE_MS);
  }

  /** @param {Stretch | null} stretch */
  mark(stretch) {
    this.stretch = stretch && stretch.start < stretch.stop ? stretch : null;
    this.#showStretch();
    this.#listener.marked();
  }

  // Zooms in to the stretch, or else to the playhead. If already zoomed in, zooms back out.
  zoom() {
    const [{ length }, { start, stop }] = [this.#episode, this.stretch ?? {}];
    if (this.#span < length) this.#look(0, length);
    else if (this.stretch) this.#look(start - (stop - start) / 10, (stop - start) * 1.2);
    else this.#look(this.#step - length / 16, length / 8);
  }

  // Returns the next step in a direction at which something happens, or else the episode's end.
  /** @param {number} direction */
  landmark(direction) {
    const told = this.#rows.map(({ lane }) => lane).filter((lane) => lane.runs && !lane.isDetail);
    const starts = told.flatMap(({ runs }) => runs.map(([start]) => start));
    const ahead = starts.filter((step) => (step - this.#step) * direction > 0);
    const nearer = direction > 0 ? Math.min : Math.max;
    return ahead.reduce((a, b) => nearer(a, b), direction > 0 ? this.#episode.length : 0);
  }

  get #span() {
    return this.#view.stop - this.#view.start;
  }

  /** @param {Lane} lane @returns {LaneRow} */
  #row(lane) {
    if (lane.kind === "heading") {
      const onclick = () => this.#listener.toggle(lane.name);
      const button = make("button", { ariaExpanded: String(lane.isOpen), onclick }, lane.name);
      return { lane, box: make("div", { className: "lane heading" }, button) };
    }
    const canvas = lane.kind === "film" ? null : make("canvas", {});
    const reading = make("output", {});
    const name = make("span", { title: lane.name }, make("bdi", {}, lane.name), reading);
    const className = `lane ${lane.is_level ? "level" : lane.kind}`;
    return { lane, canvas, reading, box: make("div", { className }, name, canvas ?? this.#film) };
  }

  /** @param {number} start @param {number} wanted */
  #look(start, wanted) {
    const length = Math.max(this.#episode.length, 1);
    const span = clamp(wanted, Math.min(FEWEST_STEPS, length), length);
    const first = clamp(start, 0, length - span);
    this.#view = { start: first, stop: span === length ? length : first + span };
    this.#paint();
  }

  #paint() {
    this.#paintLanes();
    this.showStep();
    this.#showStretch();
    clearTimeout(this.#filmTimer);
    if (this.#aspect) this.#filmTimer = setTimeout(() => this.#showFilm(), FILM_MS);
  }

  #paintLanes() {
    for (const { lane, canvas } of this.#rows) if (canvas) paint(canvas, lane, this.#view);
  }

  #showFilm() {
    const { clientWidth, clientHeight } = this.#film;
    const fitting = clientHeight && Math.round(clientWidth / (clientHeight * this.#aspect));
    const cells = Math.min(fitting, Math.round(this.#span));
    const stepOf = (/** @type {number} */ at) =>
      Math.floor(this.#view.start + ((at + 0.5) / cells) * this.#span);
    const steps = Array.from({ length: cells }, (_, at) =>
      Math.min(stepOf(at), this.#episode.length),
    );
    this.#film.replaceChildren(...steps.map((step) => thumbnail(this.#episode, step)));
  }

  showStep() {
    clearTimeout(this.#lateTimer);
    this.#lateTimer = null;
    const share = this.#shareOf(this.#step);
    Object.assign(element("playhead"), { hidden: share < 0 || share > 1 });
    element("playhead").style.left = `${share * 100}%`;
    for (const { lane, reading } of this.#rows.filter(({ lane }) => lane.values)) {
      const text = this.#step < lane.values.length ? figure(lane.values[this.#step]) : "";
      if (reading.textContent !== text) reading.textContent = text;
    }
  }

  #showStretch() {
    element("stretch").hidden = !this.stretch;
    if (!this.stretch) return;
    const { start, stop } = this.stretch;
    const [left, right] = [start, stop].map((step) => clamp(this.#shareOf(step), 0, 1) * 100);
    Object.assign(element("stretch").style, { left: `${left}%`, width: `${right - left}%` });
  }

  /** @param {number} step */
  #shareOf(step) {
    return (step - this.#view.start) / this.#span;
  }

  // Returns the position under the mouse, in steps with a fraction.
  /** @param {MouseEvent} event */
  #under({ clientX }) {
    const { left, width } = track.getBoundingClientRect();
    return this.#view.start + clamp((clientX - left) / width, 0, 1) * this.#span;
  }

  /** @param {MouseEvent} event */
  #stepUnder(event) {
    const { start, stop } = this.#view;
    return clamp(Math.floor(this.#under(event)), Math.ceil(start), Math.floor(stop));
  }

  // The lane under the mouse, the step, and how many steps lie within a few pixels.
  /** @param {MouseEvent} event @returns {[Partial<Lane>, number, number]} */
  #spot(event) {
    const row = this.#rows.find(({ box }) => event.clientY < box.getBoundingClientRect().bottom);
    const slack = Math.floor((SLACK_PIXELS * this.#span) / track.clientWidth);
    return [row?.lane ?? {}, this.#stepUnder(event), slack];
  }

  // A click near an event goes to that event's step, which may be far thinner than a pixel.
  /** @param {PointerEvent} event */
  #drag(event) {
    const spot = this.#spot(event);
    const from = (spot[0].kind === "marks" && runAt(...spot)?.[0]) || spot[1];
    this.#listener.seek(from);
    track.setPointerCapture(event.pointerId);
    track.onpointermove = (move) => {
      const step = this.#stepUnder(move);
      this.#listener.seek(step);
      if (event.shiftKey) this.mark({ start: Math.min(from, step), stop: Math.max(from, step) });
    };
    track.onlostpointercapture = () => (track.onpointermove = (move) => this.#hover(move));
    tip("");
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const spot = this.#spot(event);
    tip([`step ${whole(spot[1])}`, describeAt(...spot)].filter(Boolean).join("\n"), event);
  }

  /** @param {MouseEvent} event */
  #markRun(event) {
    const [start, stop] = runAt(...this.#spot(event)) ?? [];
    this.mark({ start, stop });
  }

  // A plain wheel is left to scroll the lanes, if there are more than fit.
  /** @param {WheelEvent} event */
  #wheel(event) {
    const { scrollHeight, clientHeight } = element("timeline");
    const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!(isSideways || event.ctrlKey || event.metaKey) && scrollHeight > clientHeight) return;
    event.preventDefault();
    const { start } = this.#view;
    if (isSideways) {
      const pixels = event.deltaX || event.deltaY;
      return this.#look(start + (pixels / track.clientWidth) * this.#span, this.#span);
    }
    const span = Math.max(this.#span * 1.003 ** clamp(event.deltaY, -200, 200), FEWEST_STEPS);
    const pivot = this.#under(event);
    this.#look(pivot - ((pivot - start) * span) / this.#span, span);
  }
}
