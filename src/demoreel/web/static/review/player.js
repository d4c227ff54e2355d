// One episode: ties the frames, the cameras, the controls and the timeline together.

import { element, make, write } from "../dom.js";
import { recall, remember } from "../settings.js";
import { asShown, ask, explain, sameSteps, unhurried } from "./ask.js";
import { Controls } from "./controls.js";
import { showEpisode, showStep } from "./inspector.js";
import { decoded } from "./lanes.js";
import { Reel } from "./reel.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { toast } from "./toast.js";
import { clamp, count, longestFirst, shortId, whole } from "./words.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16, 64];
const TALL = 1000; // A window of more pixels has room for the lanes of the actions.

export class Player {
  episode = null;
  #page;
  #controls;
  #frame = null;
  #fetched = {}; // Of this episode: its lanes, its plots, its audit, and what went wrong.
  #open; // Which groups of lanes are.
  #setting;

  // `page` has open(id, recordedStep), untag(tag) and moved().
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
  load(episode, recordedStep) {
    const before = this.episode;
    if (before?.id === episode.id) recordedStep ??= before.offset + this.reel.step;
    this.episode = episode;
    showEpisode(episode, this.#page);
    const step = (recordedStep ?? 0) - episode.offset;
    const isNew = !sameSteps(before, episode);
    if (isNew) {
      this.#frame = null;
      write("total", "");
      write("last-step", `/ ${whole(episode.length)}`);
      const stretch = before?.id === episode.id && this.timeline.stretch;
      this.timeline.load(episode);
      if (stretch) this.timeline.mark(carriedOver(stretch, before, episode));
    }
    if (isNew || String(before.others) !== String(episode.others)) {
      this.#fetched = {}; // It may have been relabelled.
      this.reel.load(episode, step);
      this.#fetchLanes();
    } else if (step !== this.reel.step) this.reel.seek(step);
    else if (this.#frame) showStep(episode, this.#frame);
    this.#showLanes();
  }

  togglePlay() {
    this.reel.toggle(this.timeline.stretch);
  }

  changeSpeed(by) {
    const at = clamp(SPEEDS.indexOf(this.reel.speed) + by, 0, SPEEDS.length - 1);
    element("speed").value = this.reel.speed = SPEEDS[at];
  }

  // The other end stays, if it still makes a stretch.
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
      make("option", { value, selected: value === 1 }, `${value}×`),
    );
    element("speed").replaceChildren(...speeds);
    element("speed").onchange = ({ target }) => (this.reel.speed = Number(target.value));
    element("play").onclick = () => this.togglePlay();
    element("info-part").ontoggle = ({ target }) => (this.reel.withInfo = target.open);
    const input = element("step");
    input.onfocus = () => {
      this.reel.pause();
      input.select();
    };
    input.onblur = () => (input.value = this.#frame?.step ?? "");
    input.addEventListener("keydown", ({ key }) => key === "Escape" && input.blur());
    element("go").onsubmit = (event) => {
      event.preventDefault();
      const [text, { length }] = [input.value.replaceAll(",", "").trim(), this.episode];
      if (!/^\d+$/.test(text) || text > length) {
        return toast(
          `This episode has steps 0 to ${whole(length)}, not “${input.value}”.`,
          "refused",
        );
      }
      input.blur();
      this.reel.seek(Number(text));
    };
  }

  #show(frame) {
    this.#frame = frame;
    this.stage.show(this.episode, frame);
    this.timeline.showStep();
    this.#controls.show(frame.details);
    showStep(this.episode, frame);
    this.#showProblems();
    if (document.activeElement !== element("step")) element("step").value = frame.step;
    const shown = `${this.episode.id} ${frame.step}`;
    Object.assign(element("player").dataset, { shown, exact: frame.isExact });
    this.#page.moved();
  }

  #showProblems() {
    const problem = this.#frame?.problems[0] ?? this.#fetched.problem;
    write("problem", problem ?? "");
    element("problem").hidden = !problem;
  }

  #toggle(group) {
    if (!this.#open.delete(group)) this.#open.add(group);
    remember(this.#setting, [...this.#open]);
    this.#showLanes();
    this.timeline.shrink();
    this.#fetchLanes();
  }

  #fetchLanes = unhurried(async () => {
    const [fetched, fields] = [this.#fetched, { episode: asShown(this.episode) }];
    try {
      if (!fetched.lanes) {
        const { lanes, actions, total, streams } = await ask("Lanes", fields);
        Object.assign(fetched, { lanes: lanes.map(decoded), actions: actions.map(decoded) });
        if (fetched !== this.#fetched) return;
        write("total", `return ${total}`);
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
    const fetched = this.#fetched;
    const captions = longestFirst(this.episode.captions);
    const runs = captions.map(({ start, stop, text }) => [start, stop, text]);
    const group = (name) => {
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

// What is left of it after a trim, unless that is all of the episode.
function carriedOver(stretch, before, { offset, length }) {
  const moved = (step) => clamp(step + before.offset - offset, 0, length);
  const [start, stop] = [moved(stretch.start), moved(stretch.stop)];
  return stop - start < length ? { start, stop } : null;
}

function describeStretch(stretch) {
  return stretch ? `${whole(stretch.start)} to ${whole(stretch.stop)}` : "";
}
