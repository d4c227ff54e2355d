// Every command, with its keys. The help sheet and the buttons are made from this one list.

import { blurWhatIsClicked, element, make, targetOf } from "../dom.js";

// Each command has its name, its keys, its line on the help sheet, and its button's label.
/** @type {Record<string, [string, string[], string, string?][]>} */
const GROUPS = {
  Episodes: [
    ["previous", ["ArrowUp"], "The episode above"],
    ["next", ["ArrowDown"], "The episode below"],
    ["pageUp", ["PageUp"], "Ten above"],
    ["pageDown", ["PageDown"], "Ten below"],
    ["filter", ["/"], "Filter"],
    ["search", ["s"], "Search for a sentence, or for ID:STEP"],
    ["overview", ["v"], "Overview, or player"],
    ["help", ["?"], "This sheet", "Keys"],
  ],
  Watching: [
    ["play", [" "], "Play or pause"],
    ["back", ["ArrowLeft"], "One step back"],
    ["on", ["ArrowRight"], "One step on"],
    ["farBack", ["Shift+ArrowLeft"], "Ten steps back"],
    ["farOn", ["Shift+ArrowRight"], "Ten steps on"],
    ["lastEvent", [","], "Back to the last event or change"],
    ["nextEvent", ["."], "On to the next"],
    ["first", ["Home"], "The first step"],
    ["last", ["End"], "The end"],
    ["go", ["g"], "Go to a step"],
    ["slower", ["-"], "Slower"],
    ["faster", ["+", "="], "Faster"],
    ["camera", ["c"], "Enlarge the next camera"],
    ["alone", ["f"], "Show the large one alone, or all"],
    ["masks", ["h"], "Hide or show the masks"],
    ["zoom", ["z"], "Zoom the timeline in or out"],
    ["audit", ["a"], "Audit this episode", "Audit"],
    ["auditAll", ["Shift+a"], "Audit all that are listed", "Audit the listed episodes"],
  ],
  Curating: [
    ["keep", ["k"], "Keep, and go to the next", "Keep"],
    ["drop", ["d"], "Drop, and go to the next", "Drop"],
    ["unjudge", ["j"], "Not yet judged: neither kept nor dropped", "Not judged"],
    ["tag", ["t"], "Add or remove tags", "Tag"],
    ["note", ["n"], "Write a note", "Note"],
    ["keepAll", ["Shift+k"], "Keep all that are listed"],
    ["dropAll", ["Shift+d"], "Drop all that are listed"],
    ["tagAll", ["Shift+t"], "Tag all that are listed"],
    ["undo", ["u", "Ctrl+z"], "Undo this tab's last edit", "Undo"],
    ["redo", ["Shift+u", "Ctrl+Shift+z"], "Redo"],
  ],
  Stretches: [
    ["start", ["i"], "The stretch starts here", "In"],
    ["stop", ["o"], "The stretch ends here", "Out"],
    ["unmark", ["Escape"], "Forget the stretch"],
    ["caption", ["l"], "Label it with a caption", "Caption"],
    ["trim", ["x"], "Trim the episode to it", "Trim"],
    ["like", ["Shift+s"], "Find more like the stretch, or like this frame", "More like this"],
    ["object", ["m"], "Click an object to mask, and save it", "Mask"],
    ["takeOver", ["p"], "Take over from here, and play on", "Take over"],
  ],
};
const MOUSE = [
  ["Drag", "Scrub"],
  ["Shift+drag", "Mark a stretch"],
  ["Double-click", "Mark what is under it"],
  ["Ctrl+wheel", "Zoom"],
  ["Shift+wheel", "Pan"],
];
// Only these repeat, since a held D must not drop a dozen episodes.
const REPEATING = /^(previous|next|page|back|on|far|lastEvent)/;
/** @type {Record<string, string>} */
const NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", " ": "Space" };

const COMMANDS = Object.values(GROUPS).flat();
const help = element("help");

/** @param {(name: string) => void} perform */
export function listenForKeys(perform) {
  addEventListener("keydown", (event) => {
    const chord = chordOf(event);
    if (help.open && chord === "?") return help.close();
    const name = COMMANDS.find(([, keys]) => keys.includes(chord))?.[0];
    if (!name || isForElement(event)) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.test(name)) perform(name);
  });
  blurWhatIsClicked();
  for (const button of document.querySelectorAll("button")) {
    if (!button.name) continue;
    const [name, [key], title, label] = COMMANDS.find(([name]) => name === button.name);
    button.replaceChildren(make("span", {}, label), keycap(key));
    Object.assign(button, { title, onclick: () => perform(name) });
  }
  fillHelp();
}

/** @param {KeyboardEvent} event */
function chordOf({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  // Ignore Shift for punctuation, since keyboard layouts differ in which signs need it.
  const isSign = key.length === 1 && key.toLowerCase() === key.toUpperCase();
  const held = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && !isSign && "Shift"];
  return [...held.filter(Boolean), key.length === 1 ? key.toLowerCase() : key].join("+");
}

/** @param {KeyboardEvent} event */
function isForElement(event) {
  const [target, { key }] = [targetOf(event), event];
  if (document.querySelector("dialog[open]")) return true;
  // A dialog that has just closed may keep the focus for a moment.
  if (target.closest("dialog")) return false;
  return target.matches("input, select") || (key === " " && target.matches("button, summary"));
}

/** @param {string} chord */
function keycap(chord) {
  const named = chord.replace(/Arrow\w+| /, (key) => NAMES[key]).replace("Escape", "Esc");
  return make(
    "kbd",
    {},
    named.replace(/(^|\+)[a-z]$/, (letter) => letter.toUpperCase()),
  );
}

function fillHelp() {
  /** @param {string} title @param {(Node | string)[][]} lines */
  const section = (title, lines) => {
    const items = lines.map(([cap, text]) => make("li", {}, make("span", {}, text), cap));
    return make("section", {}, make("h3", {}, title), make("ul", {}, ...items));
  };
  const groups = Object.entries(GROUPS).map(([title, commands]) =>
    section(
      title,
      commands.map(([, [key], text]) => [keycap(key), text]),
    ),
  );
  const mouse = MOUSE.map(([gesture, text]) => [make("kbd", {}, gesture), text]);
  element("help-groups").replaceChildren(...groups.toSpliced(1, 0, section("The timeline", mouse)));
  help.addEventListener("click", ({ target }) => target === help && help.close());
}
