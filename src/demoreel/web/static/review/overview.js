// Charts of the listed episodes. A click on a bar narrows the filter to that bar's episodes.

import { element, make, write } from "../dom.js";
import { ask, explain, unhurried } from "./ask.js";
import { card, ceiling, columns, rows } from "./charts.js";
import { toast } from "./toast.js";
import { count, describeVersion, duration, moment, percent, streamOf, whole } from "./words.js";

/** @type {Record<string, string>} */
const OUTCOMES = { success: "good", failure: "bad", "no outcome": "faint" };
/** @type {Record<string, string>} */
const TALLIES = { end_reason: "How they ended", mode: "Modes", tags: "Tags", task: "Tasks" };
Object.assign(TALLIES, { policy: "Policies", expert: "Experts", human: "Humans" });
/** @type {Record<string, string>} */
const SCOPES = {
  dropped: "The dropped episodes",
  kept: "The kept episodes",
  unjudged: "The episodes that are not yet judged",
};
const UNDOABLE = ["tag", "note", "caption", "drop", "undrop", "trim", "undo"];
const REST = 3; // While a store grows, at most 1/REST of the time is spent on making figures.

export class Overview {
  #page;
  #drawn = new Map(); // Maps each question to the answer that is drawn.
  /** @type {string} */
  #selection = null;
  /** @type {() => void} */
  #wake = null; // Ends the pause between refreshes.

  /** @param {ReviewPage} page */
  constructor(page) {
    this.#page = page;
  }

  // A new filter is shown at once, but a new version can wait.
  refresh() {
    if (this.#selection !== JSON.stringify(this.#page.query.selection)) this.#wake?.();
    this.#refresh().catch((error) => toast(explain(error), "refused"));
  }

  #refresh = unhurried(async () => {
    const [{ selection }, started] = [this.#page.query, performance.now()];
    const isNew = this.#selection !== (this.#selection = JSON.stringify(selection));
    element("action-charts").ariaBusy = String(isNew);
    write("overview-scope", describeScope(selection));
    await this.#draw("Overview", { selection }, (figures) => this.#showEpisodes(figures));
    await this.#draw("History", {}, (versions) => this.#showHistory(versions));
    await this.#draw("Histograms", { selection }, showActions);
    element("action-charts").ariaBusy = "false";
    if (this.#selection !== JSON.stringify(this.#page.query.selection)) return;
    await new Promise((resolve) => {
      this.#wake = () => resolve(null);
      setTimeout(resolve, (performance.now() - started) * (REST - 1));
    });
  });

  /**
   * @template {keyof Answers} Question
   * @param {Question} question
   * @param {object} fields
   * @param {(answer: Answers[Question]) => void} show
   */
  async #draw(question, fields, show) {
    const answer = await ask(question, fields);
    if (this.#drawn.get(question) !== JSON.stringify(answer)) show(answer);
    this.#drawn.set(question, JSON.stringify(answer));
  }

  /** @param {Figures} figures */
  #showEpisodes({ episodes, steps, seconds, median, rate, rounds, lengths, tallies }) {
    const tiles = [
      ["Episodes", whole(episodes)],
      ["Steps", whole(steps)],
      ["Game time", seconds ? duration(seconds) : null],
      ["Median length", median === null ? null : whole(Math.round(median))],
      ["Success", rate === null ? null : percent(rate)],
    ].filter(([, value]) => value !== null);
    const tile = (/** @type {string[]} */ [name, value]) =>
      make("div", {}, make("dt", {}, name), make("dd", {}, value));
    element("tiles").replaceChildren(...tiles.map(tile));
    const told = Object.entries(tallies).filter(
      ([fact, counts]) => counts.length > (["end_reason", "tags"].includes(fact) ? 0 : 1),
    );
    element("episode-charts").replaceChildren(
      ...(rate === null ? [] : [this.#rounds(rounds)]),
      ...(episodes ? [this.#lengths(lengths)] : []),
    );
    element("tallies").replaceChildren(...told.map(([fact, counts]) => this.#tally(fact, counts)));
  }

  /** @param {Figures["rounds"]} rounds */
  #rounds(rounds) {
    /** @type {BarGroup[]} */
    const groups = rounds.map(({ round, episodes, rate, interval }) => {
      const result = interval
        ? `${percent(rate)} succeeded\n95% interval: ${interval.map(percent).join(" to ")}`
        : "no outcome";
      return {
        label: String(round ?? "no round"),
        bars: [["good", rate ?? 0]],
        interval,
        above: interval && rounds.length <= 10 ? percent(rate) : "",
        words: `${round === null ? "No round" : `Round ${round}`}: ${count(episodes, "episode")}, ${result}`,
        onclick: () =>
          this.#page.filter.narrow(round === null ? "round is None" : `round == ${round}`),
      };
    });
    const chart = columns(groups, { most: 1, format: percent, everyLabel: groups.length <= 12 });
    return card("Success by round", chart, [["whisker", "95% interval"]]);
  }

  /** @param {Figures["lengths"]} lengths */
  #lengths({ first, width, counts }) {
    const present = Object.keys(OUTCOMES).filter((name) => counts[name].some(Boolean));
    /** @type {BarGroup[]} */
    const groups = counts.success.map((_, at) => {
      const [start, stop] = [first + at * width, first + (at + 1) * width];
      const span = width > 1 ? `${whole(start)} to ${whole(stop - 1)}` : whole(start);
      const parts = present.map((name) => `${name}: ${whole(counts[name][at])}`);
      return {
        label: whole(start),
        bars: present.map((name) => [OUTCOMES[name], counts[name][at]]),
        words: [`${span} steps`, ...parts].join("\n"),
        onclick: () => this.#page.filter.narrow(`${start} <= length < ${stop}`),
      };
    });
    const totals = groups.map(({ bars }) => bars.reduce((sum, [, value]) => sum + value, 0));
    const chart = columns(groups, {
      most: ceiling([2, ...totals]),
      format: whole,
      isStacked: true,
    });
    return card(
      "Lengths, in steps",
      chart,
      present.map((name) => [OUTCOMES[name], name]),
    );
  }

  /** @param {string} fact @param {[string, number][]} counts */
  #tally(fact, counts) {
    /** @type {BarGroup[]} */
    const groups = counts.map(([value, episodes]) => {
      const quoted = JSON.stringify(value);
      return {
        label: value,
        bars: [["plain", episodes]],
        words: `${value}: ${count(episodes, "episode")}`,
        onclick: () =>
          this.#page.filter.narrow(fact === "tags" ? `${quoted} in tags` : `${fact} == ${quoted}`),
      };
    });
    return card(TALLIES[fact], rows(groups, { most: counts[0][1], format: whole }));
  }

  /** @param {Version[]} versions */
  #showHistory(versions) {
    const line = (/** @type {Version} */ version) => {
      const { number, time, operation, episodes, id } = version;
      const words = make("bdi", {}, describeVersion(version));
      const link = { className: "link", onclick: () => this.#page.open(id) };
      const takeBack = () => this.#page.editor.undoVersion(version);
      const undo = { className: "edits", onclick: () => this.#page.attempt(takeBack) };
      return make(
        "li",
        {},
        make("b", {}, whole(number)),
        make("time", {}, moment(time)),
        episodes === 1 ? make("button", link, words) : words,
        ...(UNDOABLE.includes(operation) ? [make("button", undo, "Undo")] : []),
      );
    };
    element("history").replaceChildren(...versions.map(line));
  }
}

/** @param {Histograms} histograms */
function showActions({ episodes, steps, sources, charts, problems }) {
  write("sample", `Shares of ${count(steps, "step")}, from ${count(episodes, "episode")}`);
  write("sample-problems", problems.join("\n"));
  element("sample-problems").hidden = !problems.length;
  /** @type {BarGroup[]} */
  const control = sources.map(([source, own]) => {
    const label = streamOf(source);
    const tone = ["policy", "human", "expert"].includes(label) ? label : "plain";
    return { label, bars: [[tone, own / steps]], words: `${label}: ${count(own, "step")}` };
  });
  element("action-charts").replaceChildren(
    ...charts.map(histogram),
    ...(steps ? [card("Who was in control", rows(control, { most: 1, format: percent }))] : []),
  );
}

/** @param {Histogram} histogram */
function histogram({ title, labels, shares, continuous }) {
  const streams = Object.keys(shares);
  /** @type {BarGroup[]} */
  const groups = labels.map((label, at) => {
    /** @type {BarGroup["bars"]} */
    const bars = streams.map((stream) => [stream, shares[stream][at]]);
    const parts = bars.map(([stream, share]) => `${stream}: ${percent(share)}`);
    return { label, bars, words: [continuous ? `about ${label}` : label, ...parts].join("\n") };
  });
  const isWords = !continuous && labels.some((label) => label.length > 3);
  const scale = { most: ceiling(Object.values(shares).flat()), format: percent };
  const everyLabel = !continuous && labels.length <= 18;
  const chart = isWords ? rows(groups, scale) : columns(groups, { ...scale, everyLabel });
  return card(
    title,
    chart,
    streams.map((stream) => [stream, stream]),
  );
}

/** @param {Chosen} selection */
function describeScope({ where, show }) {
  const which = SCOPES[show] ?? "The episodes that are not dropped";
  return `${which}${where ? `, where ${where}` : ""}. Click a bar to list its episodes.`;
}
