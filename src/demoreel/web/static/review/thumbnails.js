// Small pictures, fetched two at a time and only while they are on the page. A browser has few
// connections, and a scroll through the table must leave some for the player.

import { make } from "../dom.js";
import { ask, asShown, bitmapOf, Refusal } from "./ask.js";

const MOST_KEPT = 600;
const AT_ONCE = 2;

/** @typedef {{ key: string, canvas: HTMLCanvasElement, fields: object }} Wanted */

/** @type {Map<string, ImageBitmap>} */
const kept = new Map();
/** @type {Wanted[]} */
const waiting = [];
let running = 0;

// Makes a thumbnail of a step, or the episode's cover if there is no step.
/** @param {Shown} episode @param {number} [step] */
export function thumbnail(episode, step, is_large = false) {
  const canvas = make("canvas", { width: 0, height: 0 });
  const holder = make("span", { className: "thumbnail" }, canvas);
  const is_cover = step === undefined;
  const fields = {
    episode: asShown(episode),
    step: step ?? episode.length >> 1,
    is_cover,
    is_large,
  };
  const key = JSON.stringify(fields);
  if (kept.has(key)) paint(canvas, kept.get(key));
  else waiting.push({ key, canvas, fields });
  queueMicrotask(fetchMore);
  return holder;
}

function fetchMore() {
  while (running < AT_ONCE && waiting.length) {
    const wanted = waiting.shift();
    if (wanted.canvas.isConnected) fetchOne(wanted);
  }
}

/** @param {Wanted} wanted */
async function fetchOne({ key, canvas, fields }) {
  running += 1;
  try {
    if (!kept.has(key)) kept.set(key, await bitmapOf(await ask("Thumbnail", fields)));
    paint(canvas, kept.get(key));
    if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  } catch (error) {
    if (error instanceof Refusal) {
      canvas.replaceWith(make("span", { className: "bad", title: error.message }, "damaged"));
    }
  } finally {
    running -= 1;
    fetchMore();
  }
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} bitmap */
function paint(canvas, bitmap) {
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
}
