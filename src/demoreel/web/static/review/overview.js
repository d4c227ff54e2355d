// The listed episodes in figures. A click on a bar narrows the filter to its episodes.

import { element, make, write } from "../dom.js";
import { ask, explain, unhurried } from "./ask.js";
import { card, ceiling, columns, rows } from "./charts.js";
import { toast } from "./toast.js";
import { count, describeVersion, duration, moment, percent, streamOf, whole } from "./words.js";

const OUTCOMES = { success: "good", failure: "bad", "no outcome": "faint" };
const TALLIES = { end_reason: "How they ended", mode: "Modes", tags: "Tags", task: "Tasks" };
Object.assign(TALLIES, { policy: "Policies", expert: "Experts", human: "Humans" });
const UNDOABLE = ["tag", "note", "caption", "drop", "undrop", "trim", "undo"];
const REST = 3; // While a store grows, figures are made for at most one part in so many of the time.

export class Overview {
  #page;
  #drawn = new Map(); // By part, the figures that it shows.
  #selection = null;
  #wake = null; // Ends the rest.

  // `page` has query, narrow(condition), open(id) and undoVersion(version).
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
    element("action-charts").ariaBusy = isNew;
    write("overview-scope", describeScope(selection));
    await this.#draw("Overview", { selection }, (figures) => this.#showEpisodes(figures));
    await this.#draw("History", {}, (versions) => this.#showHistory(versions));
    await this.#draw("Histograms", { selection }, showActions);
    element("action-charts").ariaBusy = false;
    if (this.#selection !== JSON.stringify(this.#page.query.selection)) return;
    await new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, (performance.now() - started) * (REST - 1));
    });
  });

  async #draw(question, fields, show) {
    const answer = await ask(question, fields);
    if (this.#drawn.get(question) !== JSON.stringify(answer)) show(answer);
    this.#drawn.set(question, JSON.stringify(answer));
  }

  #showEpisodes({ episodes, steps, seconds, median, rate, rounds, lengths, tallies }) {
    const tiles = [
      ["Episodes", whole(episodes)],
      ["Steps", whole(steps)],
      ["Game time", seconds ? duration(seconds) : null],
      ["Median length", median === null ? null : whole(Math.round(median))],
      ["Success", rate === null ? null : percent(rate)],
    ].filter(([, value]) => value !== null);
    const tile = ([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value));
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

  #rounds(rounds) {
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
        onclick: () => this.#page.narrow(round === null ? "round is None" : `round == ${round}`),
      };
    });
    const chart = columns(groups, { most: 1, format: percent, everyLabel: groups.length <= 12 });
    return card("Success by round", chart, [["whisker", "95% interval"]]);
  }

  #lengths({ first, width, counts }) {
    const present = Object.keys(OUTCOMES).filter((name) => counts[name].some(Boolean));
    const groups = counts.success.map((_, at) => {
      const [start, stop] = [first + at * width, first + (at + 1) * width];
      const span = width > 1 ? `${whole(start)} to ${whole(stop - 1)}` : whole(start);
      const parts = present.map((name) => `${name}: ${whole(counts[name][at])}`);
      return {
        label: whole(start),
        bars: present.map((name) => [OUTCOMES[name], counts[name][at]]),
        words: [`${span} steps`, ...parts].join("\n"),
        onclick: () => this.#page.narrow(`${start} <= length < ${stop}`),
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

  #tally(fact, counts) {
    const groups = counts.map(([value, episodes]) => {
      const quoted = JSON.stringify(value);
      return {
        label: value,
        bars: [["plain", episodes]],
        words: `${value}: ${count(episodes, "episode")}`,
        onclick: () =>
          this.#page.narrow(fact === "tags" ? `${quoted} in tags` : `${fact} == ${quoted}`),
      };
    });
    return card(TALLIES[fact], rows(groups, { most: counts[0][1], format: whole }));
  }

  #showHistory(versions) {
    const line = (version) => {
      const { number, time, operation, episodes, id } = version;
      const words = make("bdi", {}, describeVersion(version));
      const link = { className: "link", onclick: () => this.#page.open(id) };
      const undo = { className: "edits", onclick: () => this.#page.undoVersion(version) };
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

function showActions({ episodes, steps, sources, charts, problems }) {
  write("sample", `Shares of ${count(steps, "step")}, from ${count(episodes, "episode")}`);
  write("sample-problems", problems.join("\n"));
  element("sample-problems").hidden = !problems.length;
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

function histogram({ title, labels, shares, continuous }) {
  const streams = Object.keys(shares);
  const groups = labels.map((label, at) => {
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

function describeScope({ where, show }) {
  const which = show === "dropped" ? "The dropped episodes" : "The episodes that are not dropped";
  return `${which}${where ? `, where ${where}` : ""}. Click a bar to list its episodes.`;
}
