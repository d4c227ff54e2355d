// Paints one lane of the timeline, and says what it holds at a step.
//
// A lane has runs, each a start, a stop and a text, or it is a curve with a value for each step.
// Step t lies between the ruler's t and t + 1.

import { bytesOf } from "./ask.js";
import { figure, streamOf, whole } from "./words.js";

const FONT = "11px system-ui, sans-serif";
const TICK_PIXELS = 80;

/** @typedef {Stretch & { x: (step: number) => number, width: number, height: number }} Area */
/** @typedef {(pen: CanvasRenderingContext2D, lane: Lane, area: Area) => void} Painter */

const style = getComputedStyle(document.documentElement);
const NAMES = "policy human expert ground line faint paper red orange pink teal violet".split(" ");
const COLOURS = new Map(NAMES.map((name) => [name, style.getPropertyValue(`--${name}`)]));
const colour = (/** @type {string} */ name) => COLOURS.get(name) ?? COLOURS.get("faint");

// Each kind of run has a colour, a text colour, and a least width in pixels.
/** @type {Record<string, (text: string) => [string, string | null, number]>} */
const LOOKS = {
  sources: (text) => [colour(streamOf(text)), colour("ground"), 1],
  texts: (text) => [`hsl(${hueOf(text)} 32% 34%)`, colour("paper"), 1],
  captions: () => [colour("violet"), colour("ground"), 3],
  faults: () => [colour("red"), colour("ground"), 3],
  flags: () => [colour("orange"), null, 1],
  differences: () => [colour("pink"), null, 1],
  keys: () => [colour("faint"), null, 1],
};

/** @param {SentLane} lane @returns {Lane} */
export function decoded(lane) {
  if (!lane.values) return { ...lane, values: null };
  const values = new Float32Array(bytesOf(lane.values).buffer);
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), lane.is_level ? Infinity : 0);
  const high = finite.reduce((a, b) => Math.max(a, b), lane.is_level ? -Infinity : 0);
  return { ...lane, values, low, high };
}

// `slack` is in steps: a run that is thinner than a pixel must still be found by the mouse.
/** @param {Partial<Lane>} lane @param {number} step */
export function runAt(lane, step, slack = 0) {
  const distance = (/** @type {Run} */ [start, stop]) =>
    Math.max(start - step, step - (stop - 1), 0);
  const near = (lane.runs ?? []).filter((run) => distance(run) <= slack);
  return near.sort((a, b) => distance(a) - distance(b) || a[1] - a[0] - (b[1] - b[0]))[0];
}

/** @param {Partial<Lane>} lane @param {number} step @param {number} slack */
export function describeAt(lane, step, slack) {
  if (lane.values) return step < lane.values.length && `${lane.name}: ${figure(lane.values[step])}`;
  const run = runAt(lane, step, slack);
  if (!run) return null;
  const [start, stop, text] = run;
  const span = stop - start > 1 ? ` (${whole(start)} to ${whole(stop)})` : "";
  return `${(lane.kind === "sources" ? streamOf(text) : text) || lane.name}${span}`;
}

/** @param {HTMLCanvasElement} canvas @param {Lane} lane @param {Stretch} view */
export function paint(canvas, lane, view) {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (!width) return;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: FONT, textBaseline: "middle" });
  const x = (/** @type {number} */ step) =>
    ((step - view.start) / (view.stop - view.start)) * width;
  const painter =
    { curve: paintCurve, ruler: paintRuler, marks: paintMarks }[lane.kind] ?? paintRuns;
  painter(pen, lane, { ...view, x, width, height });
}

/** @type {Painter} */
function paintRuler(pen, _, { start, stop, x, width, height }) {
  const least = Math.max(((stop - start) * TICK_PIXELS) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const every = [1, 2, 5, 10].find((n) => n * power >= least) * power;
  for (let step = Math.ceil(start / every) * every; step <= stop; step += every) {
    pen.fillStyle = colour("line");
    pen.fillRect(Math.round(x(step)), 2, 1, height);
    pen.fillStyle = colour("faint");
    const text = whole(step);
    if (x(step) + 4 + pen.measureText(text).width < width)
      pen.fillText(text, x(step) + 4, height / 2);
  }
}

/** @type {Painter} */
function paintRuns(pen, { kind, runs }, { x, width, height }) {
  const looks = new Map();
  for (const [start, stop, text] of runs) {
    const [left, right] = [Math.max(x(start), 0), Math.min(x(stop), width)];
    if (right <= left) continue;
    if (!looks.has(text)) looks.set(text, LOOKS[kind](text));
    const [fill, ink, least] = looks.get(text);
    const room = Math.max(right - left - Number(right - left > 6), least);
    pen.fillStyle = fill;
    pen.fillRect(Math.min(left, width - room), 0, room, height);
    if (ink && room > 14) {
      pen.fillStyle = ink;
      const words = kind === "sources" ? streamOf(text) : text;
      pen.fillText(fitted(pen, words, room - 7), left + 4, height / 2 + 0.5);
    }
  }
}

// Paints marks, each with its first line of text if there is room before the next mark.
/** @type {Painter} */
function paintMarks(pen, { runs }, { x, width, height }) {
  runs.forEach(([step, , text], at) => {
    const [left, next] = [x(step), Math.min(x(runs[at + 1]?.[0] ?? Infinity), width)];
    if (left > width || next < 0) return;
    pen.fillStyle = colour("teal");
    pen.fillRect(Math.min(left, width - 2), 0, 2, height);
    if (next - left < 40) return;
    pen.fillStyle = colour("faint");
    pen.fillText(fitted(pen, text.split("\n")[0], next - left - 9), left + 5, height / 2 + 0.5);
  });
}

// Where steps outnumber pixels, each pixel spans their extremes, so that no spike is lost.
/** @type {Painter} */
function paintCurve(pen, { name, values, low, high, is_level }, { start, stop, x, width, height }) {
  const y = (/** @type {number} */ value) =>
    height - 1.5 - ((value - low) / (high - low || 1)) * (height - 3);
  const each = Math.max(Math.floor((stop - start) / width), 1);
  const line = new Path2D();
  pen.fillStyle = colour("line");
  if (low <= 0 && high >= 0) pen.fillRect(0, y(0) - 0.5, width, 1);
  for (let step = Math.floor(start); step < Math.min(stop + 1, values.length); step += each) {
    const part = values.subarray(step, step + each);
    const [least, most] = [Math.min(...part), Math.max(...part)];
    const [left, room] = [x(step), Math.max(x(step + each) - x(step), 1.5)];
    if (!Number.isFinite(most - least)) {
      pen.fillStyle = colour("red");
      pen.fillRect(left, 0, room, height);
    } else if (is_level) {
      line.lineTo(left, y(least));
      line.lineTo(left, y(most));
    } else if (least || most) {
      const [top, bottom] = [y(Math.max(most, 0)), y(Math.min(least, 0))];
      pen.fillStyle = colour(name !== "reward" ? "faint" : most > -least ? "teal" : "orange");
      pen.globalAlpha = room > 6 ? 0.6 : 1;
      pen.fillRect(Math.min(left, width - room), top, room, Math.max(bottom - top, 1));
    }
  }
  Object.assign(pen, {
    globalAlpha: 1,
    strokeStyle: colour("teal"),
    lineWidth: 1.5,
    lineJoin: "round",
  });
  pen.stroke(line);
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room */
function fitted(pen, text, room) {
  const { width } = pen.measureText(text);
  if (width <= room) return text;
  const letters = Math.floor((text.length * room) / width) - 2;
  return letters < 5 ? "" : `${text.slice(0, letters).trimEnd()}…`;
}

/** @param {string} text */
function hueOf(text) {
  return [...text].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0) * 137) % 360, 0);
}
