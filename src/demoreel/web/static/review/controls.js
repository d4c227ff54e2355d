// What the policy, the human and the expert each did or proposed at a step, side by side.

import { element, make } from "../dom.js";
import { clamp, figure, streamOf } from "./words.js";

const PLAYERS = ["policy", "human", "expert"];
const OTHERS = ["model", "executed"]; // These streams get a panel only in an episode that has them.
// Keys with these codes are drawn as on a keyboard. CHOICE stands for a key such as a hotbar slot.
const CHOICE = "choice";
const LAYOUT = [
  "KeyQ",
  "KeyW",
  "KeyE",
  "KeyR",
  "KeyA",
  "KeyS",
  "KeyD",
  CHOICE,
  "ShiftLeft",
  "Space",
];
const BUTTONS = ["Mouse0", "Mouse2"];
const FULL_TURN = 40; // The degrees, and the percent of the screen, that reach the pad's edge.
const MOST_CELLS = 10; // With more choices than this, only the chosen one is named.
// With more dials than this, the panels of absent players are hidden to make room.
const FEW_DIALS = 4;

/** @typedef {{ box: HTMLElement, show: (given?: Given) => void }} Part */

export class Controls {
  #panels;
  #isCrowded;

  /** @param {ReviewSetup} setup */
  constructor({ keys, dials }) {
    this.#panels = [...PLAYERS, ...OTHERS].map((stream) => new Panel(stream, keys, dials));
    element("controls").replaceChildren(...this.#panels.map(({ box }) => box));
    this.#isCrowded = dials.length > FEW_DIALS;
    this.streams = PLAYERS;
  }

  // Shows the panels of the episode's streams. "executed" is one only if nobody proposed it.
  /** @param {string[]} streams */
  set streams(streams) {
    const onlyThose = this.#isCrowded || streams.includes("model");
    for (const { box, stream } of this.#panels) {
      box.hidden = !streams.includes(stream) && (onlyThose || OTHERS.includes(stream));
    }
  }

  /** @param {Details | null} details */
  show(details) {
    for (const panel of this.#panels) {
      const inControl = streamOf(details?.source) === panel.stream;
      panel.show(details?.streams?.[panel.stream], inControl);
    }
  }
}

class Panel {
  #role = make("small", {});
  #parts;

  /** @param {string} stream @param {Key[]} keys @param {Dial[]} dials */
  constructor(stream, keys, dials) {
    this.stream = stream;
    const gauges = dials.map((dial, at) => gauge(dial, (given) => given?.dials[at]));
    this.#parts = [...(keys.length ? [keyboard(keys), mouse(keys)] : []), ...gauges];
    const body = make("div", {}, ...this.#parts.map(({ box }) => box));
    const title = make("h3", {}, stream, this.#role);
    this.box = make("section", { className: `panel ${stream}`, ariaLabel: stream }, title, body);
  }

  /** @param {Given | undefined} given @param {boolean} inControl */
  show(given, inControl) {
    const role =
      { policy: "proposed", executed: "", model: "model-labelled" }[this.stream] ?? "label";
    if (!given && this.box.classList.contains("absent")) return;
    this.#role.textContent = inControl ? "in control" : given ? role : "none";
    this.box.classList.toggle("in-control", inControl);
    this.box.classList.toggle("absent", !given);
    for (const part of this.#parts) part.show(given);
  }
}

/** @param {string} title */
const lamp = (title, text = "", kind = "choice") =>
  make("span", { className: `lamp ${kind}`, title }, text);

/** @param {Key} key */
const cap = ({ codes: [code = "?"] }) =>
  ({ ShiftLeft: "⇧", Space: "space" })[code] ?? code.replace(/^(Key|Digit)/, "").slice(0, 2);

/** @param {Key[]} keys @returns {Part} */
function keyboard(keys) {
  const choice = lamp(CHOICE, "#");
  const placed = LAYOUT.map((code) => {
    const key = keys.find(({ codes }) => codes[0] === code);
    return code === CHOICE
      ? choice
      : lamp(key?.name ?? "", key ? cap(key) : "", key ? code : `${code} unused`);
  });
  const others = keys.filter(({ codes }) => ![...LAYOUT, ...BUTTONS].includes(codes[0]));
  const lamps = [...placed, ...others.map((key) => lamp(key.name, cap(key)))];
  const show = (/** @type {Given} */ given) => {
    for (const key of lamps) key.classList.toggle("on", Boolean(given?.keys.includes(key.title)));
    choice.classList.toggle("on", Boolean(given?.chosen));
    choice.title = given?.chosen?.name ?? CHOICE;
    choice.textContent = given?.chosen ? cap(given.chosen) : "#";
  };
  return { box: make("div", { className: "keyboard" }, ...lamps), show };
}

/** @param {Key[]} keys @returns {Part} */
function mouse(keys) {
  const buttons = BUTTONS.map((code) =>
    lamp(keys.find(({ codes }) => codes[0] === code)?.name ?? "", "", code),
  );
  const stroke = make("i", {});
  const pad = make("span", { className: "pad" }, stroke);
  const words = make("small", {});
  const show = (/** @type {Given} */ given) => {
    for (const key of buttons) key.classList.toggle("on", Boolean(given?.keys.includes(key.title)));
    const { yaw = 0, pitch = 0, across = 0, down = 0 } = given ?? {};
    const [x, y, unit] = across || down ? [across * 100, down * 100, "%"] : [yaw, pitch, "°"];
    // Take the root, so that both a small turn and a large turn are visible.
    const reach = Math.min(Math.sqrt(Math.hypot(x, y) / FULL_TURN), 1);
    Object.assign(stroke.style, { width: `${reach * 46}%`, rotate: `${Math.atan2(y, x)}rad` });
    const both = [signed(x, "←→", unit), signed(y, "↑↓", unit)];
    words.replaceChildren(...both.map((text) => make("span", {}, text)));
  };
  const body = make("div", { className: "shell" }, ...buttons, pad);
  return { box: make("div", { className: "mouse" }, body, words), show };
}

/** @param {number} value @param {string} arrows @param {string} unit */
function signed(value, arrows, unit) {
  const size = Math.abs(value);
  return size < 0.05
    ? ""
    : `${arrows[Number(value > 0)]}${size.toFixed(size < 9.95 ? 1 : 0)}${unit}`;
}

// Draws one value of an action, as a lamp for each choice, a bar between its bounds, or text.
/** @param {Dial} dial @param {(given?: Given) => number | string} read @returns {Part} */
function gauge(dial, read) {
  const { name, kind, low, high, names } = dial;
  const choices =
    kind === "choice" && high - low < MOST_CELLS && !names.length ? high - low + 1 : 0;
  const lamps = Array.from({ length: choices }, (_, at) => lamp("choice", String(low + at)));
  const bar = kind === "number" && low !== null && high > low ? make("i", {}) : null;
  const text = make("output", {});
  const show = (/** @type {Given} */ given) => {
    const value = read(given);
    for (const [at, each] of lamps.entries())
      each.classList.toggle("on", Number(value) === low + at);
    const words =
      kind === "text"
        ? String(value)
        : (names[Number(value) - low] ?? figure(Number(value ?? NaN)));
    text.textContent = given && !choices ? words : "";
    if (!bar) return;
    const [zero, tip] = [0, Number(value ?? 0)].map(
      (at) => clamp((at - low) / (high - low), 0, 1) * 100,
    );
    Object.assign(bar.style, {
      left: `${Math.min(zero, tip)}%`,
      width: `${Math.abs(tip - zero)}%`,
    });
  };
  const meter = bar ? [make("span", { className: "meter" }, bar)] : lamps;
  const label = make("bdi", { title: name }, name);
  return { box: make("div", { className: `gauge ${kind}` }, label, ...meter, text), show };
}
