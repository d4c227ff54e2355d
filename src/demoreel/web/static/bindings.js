// Which keys work which control: the env's controls, and the page's own.

import { recall, remember } from "./settings.js";

const PAGE_CONTROLS = [
  { name: "pause", label: "Play or pause", keys: ["Enter", "Pad9"] },
  { name: "handback", label: "Hand back", keys: ["KeyH", "Pad2"], needs: "with_policy" },
  { name: "success", label: "End as a success", keys: ["KeyY"] },
  { name: "failure", label: "End as a failure", keys: ["KeyN"] },
  { name: "next", label: "Keep and move on", keys: ["KeyM"] },
  { name: "discard", label: "Discard and redo", keys: ["Backspace", "Pad8"] },
  { name: "goal", label: "Point at a goal", keys: ["KeyG"] },
  { name: "command", label: "Game command", keys: ["KeyT", "Slash"], needs: "takes_commands" },
];
const MENU_KEYS = { handback: ["Tab", "Pad2"] }; // There, letters are typed.

const PAD_BUTTONS = "A,B,X,Y,LB,RB,LT,RT,Back,Start,L press,R press,Pad ↑,Pad ↓,Pad ←,Pad →".split(
  ",",
);
const NAMES = {
  ...Object.fromEntries(PAD_BUTTONS.map((name, index) => [`Pad${index}`, name])),
  "Axis0-": "L stick ←",
  "Axis0+": "L stick →",
  "Axis1-": "L stick ↑",
  "Axis1+": "L stick ↓",
  "Axis2-": "R stick ←",
  "Axis2+": "R stick →",
  "Axis3-": "R stick ↑",
  "Axis3+": "R stick ↓",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Mouse0: "Left button",
  Mouse1: "Middle button",
  Mouse2: "Right button",
  WheelUp: "Wheel ↑",
  WheelDown: "Wheel ↓",
  ShiftLeft: "Shift",
  ControlLeft: "Ctrl",
  AltLeft: "Alt",
  Slash: "/",
  Comma: ",",
  Period: ".",
};

// Keys go by position, so that every layout plays alike. Some browsers say what is printed on them.
const printed = await navigator.keyboard?.getLayoutMap?.().catch(() => null);

export const isPad = (key) => /^(Pad|Axis)\d/.test(key);

export class Bindings {
  #usual;
  #storedAs;
  #chosen;

  constructor(setup) {
    const taken = setup.controls.flatMap(({ keys }) => keys);
    const inMenu = setup.options.length ? MENU_KEYS : {};
    const own = PAGE_CONTROLS.filter(({ needs }) => !needs || setup[needs]).map((control) => ({
      ...control,
      keys: (inMenu[control.name] ?? control.keys).filter((key) => !taken.includes(key)),
      ofPage: true,
    }));
    this.#usual = [...own, ...setup.controls];
    this.#storedAs = `keys.${setup.controls.map(({ name }) => name)}`;
    const isSound = (all) => Object.values(all).every((keys) => keys.every((k) => k.startsWith));
    this.#chosen = recall(this.#storedAs, isSound, {});
  }

  get controls() {
    return this.#usual.map((usual) => ({ ...usual, keys: this.#chosen[usual.name] ?? usual.keys }));
  }

  controlOf(key) {
    // The last, so that a key of the env's is never lost to one of the page's.
    return this.controls.findLast(({ keys }) => keys.includes(key));
  }

  // What to press for a control, on the gamepad or otherwise. It is empty if there is nothing.
  describe(name, onPad = false) {
    const keys = this.controls.find((control) => control.name === name)?.keys ?? [];
    const key = keys.find((key) => isPad(key) === onPad && !key.startsWith("Twice:"));
    if (!key) return "";
    const letter = key.startsWith("Key") && printed?.get(key)?.toUpperCase();
    return NAMES[key] ?? (letter || key.replace(/^(Key|Digit)/, ""));
  }

  // The key takes the place of the control's others on that device, and leaves any other control.
  bind(name, key) {
    for (const control of this.controls) {
      if (control.name === name) {
        this.#chosen[name] = [key, ...control.keys.filter((old) => isPad(old) !== isPad(key))];
      } else if (control.keys.includes(key)) {
        this.#chosen[control.name] = control.keys.filter((old) => old !== key);
      }
    }
    remember(this.#storedAs, this.#chosen);
  }

  restore() {
    remember(this.#storedAs, (this.#chosen = {}));
  }
}
