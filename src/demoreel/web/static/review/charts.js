// Bar charts, made of plain elements so that their text stays text and their bars can be clicked.

import { make } from "../dom.js";
import { tip } from "./toast.js";

const MOST_LABELS = 8;

/** @param {string} title @param {Node} body @param {string[][]} legend */
export function card(title, body, legend = []) {
  const keys = legend.map(([tone, name]) => make("span", { className: `key ${tone}` }, name));
  const heading = make("h3", {}, make("bdi", {}, title), make("small", {}, ...keys));
  return make("section", { className: "card", ariaLabel: title }, heading, body);
}

/** @param {BarGroup[]} groups @param {Scale} scale */
export function columns(groups, { most, format, isStacked = false, everyLabel = false }) {
  const every = everyLabel ? 1 : [1, 2, 5, 10].find((n) => groups.length / n <= MOST_LABELS);
  const middle = isStacked ? 0 : Math.floor(groups.length / 2);
  const made = groups.map(({ label, bars, interval, above, ...rest }, at) => {
    const parts = bars.map(([tone, value]) => sized("i", tone, { height: value / most }));
    if (interval) {
      const [low, high] = interval;
      parts.push(sized("s", "", { bottom: low / most, height: (high - low) / most }));
      parts.at(-1).append(make("b", {}, above));
    }
    const name = make("small", {}, (at - middle) % every ? "" : label);
    return live(
      rest,
      make("span", { className: isStacked ? "bars stacked" : "bars" }, ...parts),
      name,
    );
  });
  const scale = [most, most / 2, 0].map((value) => make("small", {}, format(value)));
  const axis = make("div", { className: "axis" }, ...scale);
  return make("div", { className: "columns" }, axis, make("div", { className: "plot" }, ...made));
}

// Draws horizontal bars, for labels that are words. Each bar has its figure beside it.
/** @param {BarGroup[]} groups @param {Scale} scale */
export function rows(groups, { most, format }) {
  const isEmpty = (/** @type {BarGroup} */ { bars }) => bars.every(([, value]) => !value);
  const never = groups.filter(isEmpty).map(({ label }) => label);
  const made = groups
    .filter((group) => !isEmpty(group))
    .map(({ label, bars, ...rest }) => {
      const lines = bars.map(([tone, value]) => {
        const bar = sized("i", tone, { width: (0.82 * value) / most });
        return make("span", {}, bar, make("small", {}, format(value)));
      });
      return live(rest, make("bdi", {}, label), make("span", { className: "lines" }, ...lines));
    });
  const foot = never.length ? [make("p", {}, `Never: ${never.join(", ")}`)] : [];
  return make("div", {}, make("div", { className: "rows" }, ...made), ...foot);
}

// Returns a round number for the top of a scale, whose half is round too.
/** @param {number[]} values */
export function ceiling(values) {
  const most = Math.max(...values) || 1;
  const power = 10 ** Math.floor(Math.log10(most));
  return [1, 2, 4, 6, 8, 10].find((n) => n * power >= most - 1e-9) * power;
}

/** @param {"i" | "s"} tag @param {string} className @param {Record<string, number>} shares */
function sized(tag, className, shares) {
  const made = make(tag, { className });
  for (const [side, share] of Object.entries(shares))
    made.style.setProperty(side, `${share * 100}%`);
  made.classList.toggle("some", (shares.height ?? shares.width) > 0);
  return made;
}

/** @param {Pick<BarGroup, "words" | "onclick">} group @param {...Node} children */
function live({ words, onclick }, ...children) {
  const made = make(onclick ? "button" : "div", { ariaLabel: words }, ...children);
  made.onpointermove = (event) => tip(words, event);
  made.onpointerleave = () => tip("");
  made.onclick = () => {
    tip("");
    onclick?.();
  };
  return made;
}
