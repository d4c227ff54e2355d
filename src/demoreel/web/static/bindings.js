// Maps keys to controls, which are the env's controls and the page's own.

/** @type {Control[]} */
const PAGE_CONTROLS = [
  { name: "pause", label: "Play or pause", keys: ["Enter", "Pad9"] },
  { name: "handback", label: "Hand back", keys: ["KeyH", "Pad2"], needs: "with_policy" },
  { name: "success", label: "End as a success", keys: ["KeyY"] },
  { name: "failure", label: "End as a failure", keys: ["KeyN"] },
  { name: "next", label: "End with no outcome", keys: ["KeyM"] },
  { name: "discard", label: "Discard and redo", keys: ["Backspace", "Pad8"] },
  { name: "takeback", label: "Take the ending back", keys: ["KeyU"] },
  { name: "goal", label: "Point at a goal", keys: ["KeyG"] },
  { name: "command", label: "Game command", keys: ["KeyT", "Slash"], needs: "takes_commands" },
];
/** @type {Record<string, string[]>} */
const MENU_KEYS = { handback: ["Tab", "Pad2"] }; // In the menu, letters are typed as text.

const PAD_BUTTONS = "A,B,X,Y,LB,RB,LT,RT,Back,Start,L press,R press,Pad ↑,Pad ↓,Pad ←,Pad →".split(
  ",",
);
/** @type {Record<string, string>} */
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

// Keys are bound by position, so every layout plays alike. Some browsers also give their labels.
const printed = await navigator.keyboard?.getLayoutMap?.().catch(() => new Map());

/** @param {string} key */
export const isPad = (key) => /^(Pad|Axis)\d/.test(key);

/** @param {string} key */
export function nameOf(key) {
  const letter = key.startsWith("Key") && printed?.get(key)?.toUpperCase();
  return NAMES[key] ?? (letter || key.replace(/^(Key|Digit)/, ""));
}

export class Bindings {
  #usual;

  /** @param {PlaySetup} setup */
  constructor(setup) {
    const taken = setup.controls.flatMap(({ keys }) => keys);
    const inMenu = setup.options.length ? MENU_KEYS : {};
    const own = PAGE_CONTROLS.filter(({ needs }) => !needs || setup[needs]).map((control) => {
      const keys = inMenu[control.name] ?? control.keys;
      // "takeback" may share the game's keys, since it works only while the game is stopped.
      const free = control.name === "takeback" ? keys : keys.filter((key) => !taken.includes(key));
      return { ...control, keys: free, ofPage: true };
    });
    this.#usual = [...own, ...setup.controls];
    this.chosen = setup.preferences.keys;
  }

  /** @returns {Control[]} */
  get controls() {
    return this.#usual.map((usual) => ({ ...usual, keys: this.chosen[usual.name] ?? usual.keys }));
  }

  // The labels of the controls whose key has been given to another control.
  get unbound() {
    const hadKey = (/** @type {Control} */ { name, ofPage }) => ofPage || name in this.chosen;
    return this.controls.filter((c) => hadKey(c) && !this.describe(c.name)).map((c) => c.label);
  }

  // While the game runs, its keys come before the page's.
  /** @param {string} key */
  controlOf(key, isRunning = true) {
    const having = this.controls.filter(({ keys }) => keys.includes(key));
    return isRunning ? having.at(-1) : having[0];
  }

  // Returns the name of the key or the gamepad button for a control, or "" if it has none.
  /** @param {string} name */
  describe(name, onPad = false) {
    const key = this.#shownKey(name, onPad);
    return key ? nameOf(key) : "";
  }

  // Replaces the key that the panel shows. Returns the controls that have lost the new key.
  /** @param {string} name @param {string} key */
  bind(name, key) {
    const replaced = this.#shownKey(name, isPad(key));
    const robbed = this.controls.filter((c) => c.name !== name && c.keys.includes(key));
    for (const control of this.controls) {
      const others = control.keys.filter((old) => old !== key);
      if (control.name === name) this.chosen[name] = [key, ...others.filter((k) => k !== replaced)];
      else if (control.keys.includes(key)) this.chosen[control.name] = others;
    }
    return robbed;
  }

  /** @param {string} name @param {boolean} onPad */
  #shownKey(name, onPad) {
    const keys = this.controls.find((control) => control.name === name)?.keys ?? [];
    return keys.find((key) => isPad(key) === onPad && !key.startsWith("Twice:"));
  }
}
