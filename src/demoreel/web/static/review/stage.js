// Every camera at once: one large, and the others beside it.

import { element, make, markerAt, sharesOf } from "../dom.js";
import { ask, asShown, unhurried } from "./ask.js";
import { tip } from "./toast.js";

const MOST_IN_COLUMN = 3;
// The controls move beside the cameras only if the picture grows by this factor.
const WORTH_MOVING = 1.15;
const WORTH_SCROLLING = 1.4;
const GAP = 0.012; // A share of the large picture's height.

/** @typedef {{ left?: number, top?: number, width: number, height: number, boxes?: Box[] }} Box */
/** @typedef {{ camera: Camera, canvas: HTMLCanvasElement }} Screen */
/** @typedef {Screen & Record<"figure" | "markers", HTMLElement> & Record<"masks" | "outline", HTMLCanvasElement>} Tile */

export class Stage {
  /** @type {((camera: string, spot: Spot) => void) | null} */
  onSpot = null; // While this is set, it receives the clicks on photos.
  /** @type {Tile[]} */
  #tiles;
  #photos;
  /** @type {Frame} */
  #frame = null;
  /** @type {Clicked} */
  #draft = null; // The object that is being clicked.
  /** @type {{ episode: Shown, step: number }} */
  #shown = null; // The episode and the step on the screen.
  /** @type {Screen & { event: PointerEvent }} */
  #pointer = null;
  #isAlone = false;
  // A goal was clicked in the first camera, and is drawn on every camera of that size.
  #playersSize;

  /** @param {ReviewSetup} setup */
  constructor({ cameras, can_render, photos }) {
    this.#photos = photos;
    this.#playersSize = String(cameras[0]?.size);
    this.#tiles = cameras.map((camera) => this.#tile(camera));
    element("cameras").replaceChildren(...this.#tiles.map(({ figure }) => figure));
    element("player").classList.toggle("blind", !cameras.length);
    element("no-frames").hidden = !can_render;
    if (cameras.length) new ResizeObserver(() => this.#arrange()).observe(element("screen"));
  }

  get hasPhotos() {
    return this.#photos.length > 0;
  }

  // Whether an object has been saved at the step on the screen.
  get hasClicks() {
    return this.#frame?.details?.clicks?.length > 0;
  }

  toggleMasks() {
    element("cameras").classList.toggle("unmasked");
  }

  /** @param {Clicked | null} draft */
  showDraft(draft) {
    this.#draft = draft;
    for (const tile of this.#tiles) this.#showObjects(tile);
  }

  nextCamera() {
    if (this.#tiles.length < 2) return;
    this.#tiles.push(this.#tiles.shift());
    this.#arrange();
  }

  toggleAlone() {
    this.#isAlone = !this.#isAlone;
    if (this.#tiles.length) this.#arrange();
  }

  /** @param {Episode} episode @param {Frame} frame */
  show(episode, frame) {
    const { step, pictures } = (this.#frame = frame);
    this.#shown = { episode: asShown(episode), step };
    element("cameras").classList.toggle("unseen", step === episode.observations);
    for (const tile of this.#tiles) {
      const { camera, canvas, figure } = tile;
      const picture = pictures.get(camera.column);
      figure.classList.toggle("missing", !picture);
      if (picture) canvas.getContext("2d", { alpha: false }).drawImage(picture, 0, 0);
      this.#showObjects(tile);
    }
    if (this.#pointer) this.#probe();
  }

  /** @param {Tile} tile */
  #showObjects({ camera, masks, outline, markers }) {
    const isOwn = (/** @type {{ camera: string }} */ each) => each?.camera === camera.column;
    const { goal, clicks = [] } = this.#frame?.details ?? {};
    const spots = [...clicks, this.#draft].filter(isOwn).flatMap(({ points }) => points);
    if (goal && String(camera.size) === this.#playersSize) spots.push([goal.x, goal.y, true]);
    markers.replaceChildren(...spots.map(markerAt));
    layOver(
      masks,
      (this.#frame?.masks ?? []).filter(isOwn).map(({ bitmap }) => bitmap),
    );
    layOver(outline, isOwn(this.#draft) && this.#draft.outline ? [this.#draft.outline] : []);
  }

  /** @param {Camera} camera */
  #tile(camera) {
    const [height, width] = camera.size;
    const canvas = make("canvas", { width, height, ariaLabel: camera.name });
    const [masks, outline] = ["masks", "outline"].map((name) =>
      make("canvas", { width, height, className: `over ${name}`, hidden: true }),
    );
    const markers = make("div", {});
    const caption = make("figcaption", {}, camera.name, make("small", {}, ` ${width}×${height}`));
    const figure = make("figure", {}, canvas, masks, outline, markers, caption);
    const tile = { camera, canvas, masks, outline, markers, figure };
    const isTaken = (/** @type {MouseEvent} */ event, /** @type {boolean} */ isFor) => {
      if (!(this.onSpot && this.#photos.includes(camera.column))) return false;
      const [x, y] = sharesOf(event);
      this.onSpot(camera.column, [x, y, isFor]);
      return true;
    };
    canvas.oncontextmenu = (event) => !isTaken(event, false);
    canvas.dataset.camera = camera.column;
    canvas.onclick = (event) => {
      if (isTaken(event, true)) return;
      if (tile === this.#tiles[0]) return this.toggleAlone();
      this.#tiles = [tile, ...this.#tiles.filter((other) => other !== tile)];
      this.#arrange();
    };
    canvas.onpointermove = (event) => this.#point({ camera, canvas, event });
    canvas.onpointerleave = () => this.#point(null);
    return tile;
  }

  // The controls go below the cameras, unless putting them beside gives a much larger picture.
  #arrange() {
    const { classList } = element("screen");
    classList.remove("abreast");
    const above = this.#bestLayout();
    classList.add("abreast");
    const abreast = this.#bestLayout();
    const { scrollHeight, clientHeight } = element("controls");
    const worth = scrollHeight > clientHeight ? WORTH_SCROLLING : WORTH_MOVING;
    const isBetter = abreast.size > above.size * worth;
    classList.toggle("abreast", isBetter);
    const { width, height, boxes } = isBetter ? abreast : above;
    element("cameras").style.setProperty("--aspect", String(width / height));
    this.#tiles.forEach(({ figure }, at) => {
      figure.hidden = !boxes[at];
      figure.classList.toggle("large", at === 0);
      if (figure.hidden) return;
      place(figure, { left: boxes[at].left / width, width: boxes[at].width / width });
      place(figure, { top: boxes[at].top / height, height: boxes[at].height / height });
    });
  }

  // The other cameras go beside the large one or below it, whichever leaves it larger.
  #bestLayout() {
    const shown = this.#isAlone ? this.#tiles.slice(0, 1) : this.#tiles;
    const aspects = shown.map(({ canvas }) => canvas.width / canvas.height);
    const { clientWidth, clientHeight } = element("stage");
    const layouts = [beside(aspects), turned(beside(aspects.map((aspect) => 1 / aspect)))];
    const [wide, tall] = layouts.map(({ width, height, boxes }) => {
      const size = boxes[0].height * Math.min(clientWidth / width, clientHeight / height);
      return { width, height, boxes, size };
    });
    return tall.size > wide.size ? tall : wide;
  }

  /** @param {(Screen & { event: PointerEvent }) | null} pointer */
  #point(pointer) {
    this.#pointer = pointer;
    if (pointer) this.#probe();
    else tip("");
  }

  // Colours stand for depths and labels, so the stored value comes from the server.
  #probe = unhurried(async () => {
    if (!this.#pointer || !this.#shown) return;
    const { camera, canvas, event } = this.#pointer;
    const box = canvas.getBoundingClientRect();
    const [x, y] = [(event.x - box.x) / box.width, (event.y - box.y) / box.height];
    const text = await ask("Pixel", { ...this.#shown, camera: camera.column, x, y }).catch(
      () => "",
    );
    if (this.#pointer) tip(text, this.#pointer.event);
  });
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap[]} bitmaps */
function layOver(canvas, bitmaps) {
  canvas.hidden = !bitmaps.length;
  if (canvas.hidden) return;
  const pen = canvas.getContext("2d");
  pen.reset();
  for (const bitmap of bitmaps) pen.drawImage(bitmap, 0, 0);
}

// Lays the small cameras out beside the large one, in units of the large picture's height.
/** @param {number[]} aspects @returns {Box} */
function beside([large, ...others]) {
  const rows = Math.min(others.length, MOST_IN_COLUMN);
  const height = (1 - GAP * (rows - 1)) / rows;
  const column = rows && Math.max(...others) * height + GAP;
  const small = others.map((aspect, at) => {
    const left = large + GAP + column * Math.floor(at / rows);
    return { left, top: (at % rows) * (height + GAP), width: aspect * height, height };
  });
  const width = large + column * Math.ceil(others.length / MOST_IN_COLUMN);
  return { width, height: 1, boxes: [{ left: 0, top: 0, width: large, height: 1 }, ...small] };
}

/** @param {Box} box @returns {Box} */
function turned({ left, top, width, height, boxes }) {
  return { left: top, top: left, width: height, height: width, boxes: boxes?.map(turned) };
}

/** @param {HTMLElement} box @param {Record<string, number>} shares */
function place(box, shares) {
  for (const [side, share] of Object.entries(shares))
    box.style.setProperty(side, `${share * 100}%`);
}
