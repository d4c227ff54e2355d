// One episode: ties the frames, the cameras, the controls and the timeline together.

import { element, make, write } from "../dom.js";
import { recall, remember } from "../settings.js";
import { ask, asShown, explain, Refusal, sameSteps, unhurried } from "./ask.js";
import { Controls } from "./controls.js";
import { showEpisode, showStep } from "./inspector.js";
import { decoded } from "./lanes.js";
import { Reel } from "./reel.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { toast } from "./toast.js";
import { clamp, count, longestFirst, shortId, whole } from "./words.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16, 64];
const TALL = 1000; // A window that is taller than this has room for the lanes of the actions.

export class Player {
  /** @type {Episode} */
  episode = null;
  #page;
  #controls;
  /** @type {Frame} */
  #frame = null;
  /** @type {Partial<Record<"lanes" | "actions" | "observations", Lane[]> & { audit: Lane, problem: string }>} */
  #fetched = {}; // The lanes of the present episode.
  #open; // The groups of lanes that are open.
  #setting;

  /** @param {ReviewSetup} setup @param {ReviewPage} page */
  constructor(setup, page) {
    this.#page = page;
    this.#controls = new Controls(setup);
    this.stage = new Stage(setup);
    this.reel = new Reel(setup.cameras, {
      moved: () => (this.timeline.step = this.reel.step),
      shown: (frame) => this.#show(frame),
      toggled: () => (element("play").ariaLabel = this.reel.isPlaying ? "Pause" : "Play"),
    });
    this.timeline = new Timeline(setup.cameras, {
      seek: (step) => this.reel.seek(step),
      marked: () => write("stretch-text", describeStretch(this.timeline.stretch)),
      toggle: (group) => this.#toggle(group),
    });
    const isBlind = !setup.cameras.length;
    this.#setting = isBlind ? "plotted lanes" : "lanes";
    const usual = isBlind ? ["actions", "observations"] : innerHeight > TALL ? ["actions"] : [];
    this.#open = new Set(recall(this.#setting, Array.isArray, usual));
    this.#wireTransport();
  }

  // If it is the same episode, the playhead stays on its frame, even through a trim.
  /** @param {Episode} episode @param {number} [wanted] */
  load(episode, wanted) {
    const before = this.episode;
    const stays = before?.id === episode.id;
    const step = wanted ?? (stays ? before.offset + this.reel.step - episode.offset : 0);
    this.episode = episode;
    element("player").hidden = false;
    showEpisode(episode, this.#page);
    const isNew = !sameSteps(before, episode);
    if (isNew) {
      this.#frame = null;
      write("total", "");
      write("last-step", `/ ${whole(episode.length)}`);
      const stretch = stays && this.timeline.stretch;
      this.timeline.load(episode);
      if (stretch) this.timeline.mark(carriedOver(stretch, before, episode));
    }
    if (
      isNew ||
      String([before.others, before.computed]) !== String([episode.others, episode.computed])
    ) {
      this.#fetched = {}; // It may have been relabelled or annotated.
      this.reel.load(episode, step);
      this.#fetchLanes();
    } else if (step !== this.reel.step) this.reel.seek(step);
    else if (this.#frame) showStep(episode, this.#frame);
    this.#showLanes();
  }

  close() {
    this.reel.pause();
    [this.episode, this.#fetched] = [null, {}];
    element("player").hidden = true;
    delete element("player").dataset.shown;
  }

  /** @returns {Asking} */
  askForStep() {
    const hint = `From 0 to ${whole(this.episode.length)}.`;
    return { title: "Go to step", hint, submit: (typed) => this.#goTo(typed) };
  }

  togglePlay() {
    this.reel.toggle(this.timeline.stretch);
  }

  /** @param {number} by */
  changeSpeed(by) {
    const at = clamp(SPEEDS.indexOf(this.reel.speed) + by, 0, SPEEDS.length - 1);
    this.reel.speed = SPEEDS[at];
    element("speed").value = String(this.reel.speed);
  }

  // Marks one end of the stretch. The other end stays, if the two still make a stretch.
  /** @param {"start" | "stop"} end */
  markEnd(end) {
    const [step, all] = [this.reel.step, { start: 0, stop: this.episode.length }];
    const kept = { ...all, ...this.timeline.stretch, [end]: step };
    this.timeline.mark(kept.start < kept.stop ? kept : { ...all, [end]: step });
  }

  async audit() {
    const [fetched, { id }] = [this.#fetched, this.episode];
    toast(`Auditing ${shortId(id)}…`);
    try {
      fetched.audit = await ask("Audit", { episode: asShown(this.episode) });
    } catch (error) {
      return toast(explain(error), "refused");
    }
    const found = fetched.audit.runs.length;
    toast(`The audit of ${shortId(id)} found ${found ? count(found, "fault") : "nothing"}.`);
    this.#showLanes();
  }

  #wireTransport() {
    const speeds = SPEEDS.map((value) =>
      make("option", { value: String(value), selected: value === 1 }, `${value}×`),
    );
    element("speed").replaceChildren(...speeds);
    element("speed").onchange = () => (this.reel.speed = Number(element("speed").value));
    element("play").onclick = () => this.togglePlay();
    element("info-part").ontoggle = () => (this.reel.withInfo = element("info-part").open);
    const input = element("step");
    input.onfocus = () => {
      this.reel.pause();
      input.select();
    };
    input.onblur = () => (input.value = String(this.#frame?.step ?? ""));
    input.addEventListener("keydown", ({ key }) => key === "Escape" && input.blur());
    element("go").onsubmit = (event) => {
      event.preventDefault();
      const typed = input.value;
      input.blur();
      this.#page.attempt(() => this.#goTo(typed));
    };
  }

  /** @param {string} typed */
  #goTo(typed) {
    const [text, { length }] = [typed.replaceAll(",", "").trim(), this.episode];
    if (!/^\d+$/.test(text) || Number(text) > length) {
      throw new Refusal(`This episode has steps 0 to ${whole(length)}, not “${typed}”.`);
    }
    this.reel.seek(Number(text));
  }

  /** @param {Frame} frame */
  #show(frame) {
    if (!this.episode) return;
    this.#frame = frame;
    this.stage.show(this.episode, frame);
    this.timeline.showStep();
    this.#controls.show(frame.details);
    showStep(this.episode, frame);
    this.#showProblems();
    if (document.activeElement !== element("step")) element("step").value = String(frame.step);
    const shown = `${this.episode.id} ${frame.step}`;
    Object.assign(element("player").dataset, { shown, exact: frame.isExact });
    this.#page.moved();
  }

  #showProblems() {
    const problem = this.#frame?.problems[0] ?? this.#fetched.problem;
    write("problem", problem ?? "");
    element("problem").hidden = !problem;
  }

  /** @param {string} group */
  #toggle(group) {
    if (!this.#open.delete(group)) this.#open.add(group);
    remember(this.#setting, [...this.#open]);
    this.#showLanes();
    this.timeline.shrink();
    this.#fetchLanes();
  }

  #fetchLanes = unhurried(async () => {
    if (!this.episode) return;
    const [fetched, fields] = [this.#fetched, { episode: asShown(this.episode) }];
    try {
      if (!fetched.lanes) {
        const { lanes, actions, total, streams } = await ask("Lanes", fields);
        Object.assign(fetched, { lanes: lanes.map(decoded), actions: actions.map(decoded) });
        if (fetched !== this.#fetched) return;
        write("total", total === null ? "" : `return ${total}`);
        this.#controls.streams = streams;
        this.#showLanes();
      }
      if (!this.#open.has("observations") || fetched.observations) return;
      fetched.observations = (await ask("Plots", fields)).map(decoded);
    } catch (error) {
      fetched.problem = explain(error);
    }
    this.#showProblems();
    this.#showLanes();
  });

  #showLanes() {
    if (!this.episode) return;
    const fetched = this.#fetched;
    const captions = longestFirst(this.episode.captions);
    /** @type {Run[]} */
    const runs = captions.map(({ start, stop, text }) => [start, stop, text]);
    const group = (/** @type {"actions" | "observations"} */ name) => {
      const isOpen = this.#open.has(name);
      const lanes = (isOpen && fetched[name]) || [];
      return [
        { kind: "heading", name, isOpen },
        ...lanes.map((lane) => ({ ...lane, isDetail: true })),
      ];
    };
    this.timeline.lanes = [
      ...(fetched.lanes ?? []),
      { name: "captions", kind: "captions", runs },
      ...(fetched.audit ? [fetched.audit] : []),
      ...group("actions"),
      ...group("observations"),
    ];
  }
}

// Returns what a trim leaves of a stretch, or null if that is the whole episode.
/** @param {Stretch} stretch @param {Shown} before @param {Shown} after */
function carriedOver(stretch, before, { offset, length }) {
  const moved = (/** @type {number} */ step) => clamp(step + before.offset - offset, 0, length);
  const [start, stop] = [moved(stretch.start), moved(stretch.stop)];
  return stop - start < length ? { start, stop } : null;
}

/** @param {Stretch | null} stretch */
function describeStretch(stretch) {
  return stretch ? `${whole(stretch.start)} to ${whole(stretch.stop)}` : "";
}
