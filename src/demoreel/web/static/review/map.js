// Draws the listed episodes as dots, with similar episodes together. Dots can be picked and tagged.

import { element, make, say, write } from "../dom.js";
import { ask, explain, unhurried } from "./ask.js";
import { prompt } from "./prompt.js";
import { chosenKey, describeLacking } from "./search.js";
import { thumbnail } from "./thumbnails.js";
import { tip } from "./toast.js";
import { count, shortId, whole } from "./words.js";

const COLOURS = "#60a5fa #facc15 #4ade80 #f472b6 #5eead4 #fb923c #c4a7ff #f87171".split(" ");
const MARGIN = 18;
const REACH = 10; // Within this many pixels, the mouse is on a dot, and a drag counts as a click.
const MOST_COVERS = 24;
const HELP =
  "Click a cluster, or drag a box, to pick episodes. Shift adds. A dot opens its episode.";

const canvas = element("dots");

/** @typedef {{ x: number, y: number }} Place */

export class EpisodeMap {
  #page;
  /** @type {Dot[]} */
  #dots = [];
  /** @type {Set<string>} */
  #picked = new Set();
  /** @type {{ from: Place, to: Place }} */
  #drag = null;

  /** @param {ReviewPage} page */
  constructor(page) {
    this.#page = page;
    new ResizeObserver(() => this.#paint()).observe(canvas);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { from: placeOf(event), to: placeOf(event) };
    };
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#release(event);
    canvas.onpointerleave = () => tip("");
    element("map-tag").onclick = () => {
      const ids = [...this.#picked];
      const which = `the ${count(ids.length, "picked episode")}`;
      prompt(page, "tag", () => page.editor.askForTags(which, { ids }));
    };
  }

  refresh = unhurried(async () => {
    const fields = { selection: this.#page.query.selection, key: chosenKey() };
    if (!this.#dots.length) write("map-state", "Laying the episodes out…");
    try {
      const { dots, lacking } = await ask("Map", fields);
      this.#show(dots, `${count(dots.length, "episode")}. ${HELP}${describeLacking(lacking)}`);
    } catch (error) {
      this.#show([], "", explain(error));
    }
  });

  /** @param {Dot[]} dots @param {string} state */
  #show(dots, state, problem = "") {
    this.#dots = dots;
    write("map-state", state);
    say("map-problem", problem);
    const buttons = COLOURS.flatMap((colour, number) => {
      const members = dots.filter(({ cluster }) => cluster === number);
      const onclick = (/** @type {MouseEvent} */ event) => this.#pick(members, event.shiftKey);
      const button = make("button", { onclick, ariaLabel: `Cluster ${number + 1}` });
      button.append(make("i", {}), whole(members.length));
      button.style.setProperty("--tone", colour);
      return members.length ? [button] : [];
    });
    element("clusters").replaceChildren(...buttons);
    this.#pick([], true);
  }

  /** @param {Dot[]} dots @param {boolean} adds */
  #pick(dots, adds) {
    const wanted = new Set([...(adds ? this.#picked : []), ...dots.map(({ id }) => id)]);
    const picked = this.#dots.filter(({ id }) => wanted.has(id));
    this.#picked = new Set(picked.map(({ id }) => id));
    element("map-tag").disabled = !picked.length;
    write("map-tag", picked.length ? `Tag ${count(picked.length, "episode")}` : "Tag");
    const every = Math.ceil(picked.length / MOST_COVERS);
    const covers = picked.filter((_, at) => at % every === 0);
    element("picked").replaceChildren(
      ...covers.map((dot) =>
        make("button", { title: dot.id, onclick: () => this.#page.open(dot.id) }, thumbnail(dot)),
      ),
    );
    this.#paint();
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const dot = this.#drag ? null : this.#dotAt(placeOf(event));
    tip(dot ? `${shortId(dot.id)}: ${count(dot.length, "step")}` : "", event);
    if (!this.#drag) return;
    this.#drag.to = placeOf(event);
    this.#paint();
  }

  /** @param {PointerEvent} event @returns {void} */
  #release(event) {
    if (!this.#drag) return;
    const [from, to] = [this.#drag.from, placeOf(event)];
    this.#drag = null;
    const isClick = distance(from, to) < REACH;
    const clicked = isClick && this.#dotAt(to);
    if (clicked && !event.shiftKey) return void this.#page.open(clicked.id);
    const isWithin = (/** @type {Place} */ { x, y }) =>
      (x - from.x) * (x - to.x) <= 0 && (y - from.y) * (y - to.y) <= 0;
    const boxed = isClick ? [] : this.#dots.filter((dot) => isWithin(pixelOf(dot)));
    this.#pick(clicked ? [clicked] : boxed, event.shiftKey);
  }

  /** @param {Place} place */
  #dotAt(place) {
    const near = this.#dots.filter((dot) => distance(pixelOf(dot), place) < REACH);
    return near.sort((a, b) => distance(pixelOf(a), place) - distance(pixelOf(b), place))[0];
  }

  #paint() {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = this.#dots.length > 2000 ? 2 : 4.5;
    for (const dot of this.#dots) {
      const { x, y } = pixelOf(dot);
      pen.globalAlpha = !this.#picked.size || this.#picked.has(dot.id) ? 0.9 : 0.2;
      pen.fillStyle = COLOURS[dot.cluster];
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
    if (!this.#drag) return;
    const { from, to } = this.#drag;
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "white" });
    pen.strokeRect(from.x, from.y, to.x - from.x, to.y - from.y);
  }
}

/** @param {PointerEvent} event */
const placeOf = ({ offsetX, offsetY }) => ({ x: offsetX, y: offsetY });

/** @param {Place} a @param {Place} b */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @param {Dot} dot */
function pixelOf({ x, y }) {
  const [width, height] = [canvas.width, canvas.height].map((side) => side / devicePixelRatio);
  return { x: MARGIN + x * (width - 2 * MARGIN), y: MARGIN + y * (height - 2 * MARGIN) };
}
