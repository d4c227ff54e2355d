// Ties the page together: which state it is in, and where each key goes in that state.

import { isPad } from "./bindings.js";
import { Console } from "./console.js";
import { watchDevices } from "./devices.js";
import { blurWhatIsClicked, element, sharesOf, targetOf } from "./dom.js";
import { watchGamepad } from "./gamepad.js";
import { Hands } from "./hands.js";
import { Link } from "./link.js";
import { Menu } from "./menu.js";
import { canTakeBack, noticeFor } from "./notices.js";
import { Panel } from "./panel.js";
import { showFacts, showGoal, showNotice, showPicture, showWords, toast } from "./screen.js";

// Input is ignored briefly after an episode ends, so that a late click or key does not answer the
// prompt.
const SETTLE_MS = 600;
/** @type {Record<string, boolean | null>} */
const ENDINGS = { success: true, failure: false, next: null };
/** @type {Record<string, string>} */
const ANSWERS = { y: "discard", n: "pause" }; // The answers to "Discard this attempt?"
// macOS reports no key's release while Command is down.
const LEAVING_KEYS = ["Escape", "MetaLeft", "MetaRight"];

/** @type {Connection} */
let connection = "connecting";
/** @type {Role} */
let role = null;
// After a reload or a lost connection, the server may think for a while that the old socket plays.
let wantsSeat = performance
  .getEntriesByType("navigation")
  .some((entry) => "type" in entry && entry.type === "reload");
/** @type {Mode} */
let mode = "paused";
let hasEscaped = false; // In a game with a menu, letters are commands only after Esc has paused.
/** @type {{ byPad: boolean } | null} */
let startsNext = null; // The player has asked for the next episode, which needs no second click.
let settleTimer = 0;
let typedAt = -Infinity;
let closesAt = 0; // The time at which the last episode's ending becomes final.
/** @type {PlayScene} */
let scene = { attempt: 0, running: false };
/** @type {PlaySetup} */
let setup = null;

const link = new Link({ opened, updated, closed });
const hands = new Hands((type, fields) => link.send(type, fields));
const commandLine = new Console((text) => link.send("command", { text }), play);
const panel = new Panel({
  perform,
  pause,
  changed: settingsChanged,
  prefer: (preferences) => link.send("prefer", { preferences }),
  warn: (text) => toast(text, true),
});
const menu = new Menu({
  choose(option, step) {
    toast("");
    link.send("choose", { option, step });
  },
  consider: () => scene.duty === "watch" && link.send("consider"),
  refuse: (text) => toast(text, true),
});

/** @returns {State} */
function state() {
  if (connection !== "open") return connection;
  if (role !== "player") return role ?? "connecting";
  if (!scene.running) return "waiting";
  return scene.ended?.is_open && mode !== "discard" ? "ended" : mode;
}

const hasList = () => Boolean(setup?.options.length);
const lettersSearch = () => hasList() && !hasEscaped;

function render() {
  const { bindings } = panel;
  const secondsLeft = Math.max(Math.ceil((closesAt - performance.now()) / 1000), 0);
  const situation = { scene, setup, bindings, secondsLeft, lettersSearch: lettersSearch() };
  showFacts(state(), scene);
  showNotice(noticeFor({ state: state(), ...situation }), scene.ended, bindings, perform);
  showGoal(scene.goal);
  showWords(scene);
  menu.show(scene.offer, state() === "playing");
  panel.enable(isPossible);
}

// From the server

function opened() {
  [connection, role] = ["open", null];
}

/** @param {Update} news @param {ImageBitmap | null} picture @param {number} updates */
function updated(news, picture, updates) {
  const before = scene;
  scene = news.scene ?? scene;
  if (picture) showPicture(picture);
  if (news.setup) setUp(news.setup);
  if (news.role) seat(news.role);
  link.send("drawn", { attempt: scene.attempt, step: scene.status?.step ?? 0, updates });
  if (phaseOf(scene) !== phaseOf(before)) movedOn(before);
  if (JSON.stringify(scene.ended) !== JSON.stringify(before.ended)) {
    closesAt = performance.now() + 1000 * (scene.ended?.closes_in ?? 0);
  }
  if (scene.reply && scene.reply.number !== before.reply?.number) replied(scene.reply);
  if (news.refused) toast("A message from this tab could not be understood, and was ignored.");
  render();
}

/** @param {PlayScene} scene */
const phaseOf = ({ attempt, running, ended }) => [attempt, running, !ended?.is_open].join();

// An attempt has begun or ended, or its ending has been taken back.
/** @param {PlayScene} before */
function movedOn(before) {
  const isNew = scene.attempt !== before.attempt;
  const isAsking = mode === "discard" && !isNew && scene.ended?.is_open && scene.ended.verdict.keep;
  hasEscaped = false;
  if (!isAsking) pause();
  toast("");
  settle(Boolean(scene.ended?.is_open) && before.running);
  if (!isNew) return;
  if (startsNext && scene.running) play(startsNext);
  startsNext = null;
}

/** @param {Connection} why */
function closed(why) {
  [connection, startsNext, hasEscaped] = [why, null, false];
  pause();
}

/** @param {PlaySetup} given */
function setUp(given) {
  setup = given;
  panel.setUp(setup);
  menu.setUp(setup.options);
  document.body.classList.add("set-up");
  document.body.classList.toggle("with-menu", hasList());
  document.body.classList.toggle("with-policy", setup.with_policy);
}

/** @param {Role} given */
function seat(given) {
  role = given;
  wantsSeat ||= role === "player";
  if (role === "player") sendDisplay();
  if (role === "heir" && wantsSeat) link.send("claim");
}

/** @param {Reply} reply */
function replied({ text, refused }) {
  if (!refused && mode !== "command") return;
  if (!refused) play();
  toast(text, refused);
}

/** @param {boolean} hasJustEnded */
function settle(hasJustEnded) {
  clearTimeout(settleTimer);
  element("stage").classList.toggle("settling", hasJustEnded);
  if (hasJustEnded) settleTimer = setTimeout(() => settle(false), SETTLE_MS);
}

// Changing mode

/** @param {Mode} next */
function enter(next) {
  if ((next === "playing") !== (mode === "playing")) {
    link.send("run", { playing: next === "playing" });
    hands.forget();
  }
  mode = next;
  if (next === "playing") hasEscaped = false;
  // The command line keeps the pointer, so that play can go on without a click.
  else if (next !== "command") document.exitPointerLock();
  if (next !== "paused" && element("toast").classList.contains("refused")) toast("");
  /** @type {HTMLElement} */ (document.activeElement)?.blur();
  render();
}

function pause() {
  enter("paused");
}

async function play({ byPad = false } = {}) {
  const phase = phaseOf(scene);
  if (setup.uses_mouse && !byPad && !document.pointerLockElement) {
    try {
      await element("picture").requestPointerLock();
    } catch {
      return toast("The browser kept the pointer. Try again in a moment.", true);
    }
  }
  // The episode or the connection may have ended while we waited for the pointer lock.
  enter(phase === phaseOf(scene) && state() === mode ? "playing" : "paused");
}

// Returns whether a command makes sense in the present state.
/** @param {string} name */
function isPossible(name) {
  const isMark = name in ENDINGS || name === "discard";
  switch (state()) {
    case "heir":
      return name === "claim";
    case "discard":
      return name === "discard" || name === "pause";
    case "ended":
      if (name === "takeback") return canTakeBack(scene.ended);
      return name === "pause" || (isMark && scene.ended.verdict.keep);
    case mode:
      if (name === "handback") return mode === "playing";
      if (name === "goal") return !scene.words;
      return isMark ? scene.status.step > 0 : name !== "takeback";
    default:
      return false;
  }
}

/** @param {string} name */
function perform(name, byPad = false) {
  if (!isPossible(name)) return;
  if (name in ENDINGS) return link.send("end", { keep: true, success: ENDINGS[name] });
  switch (name) {
    case "pause":
      if (state() === "ended") return goOn(byPad);
      return mode === "playing" || scene.ended?.is_open ? pause() : play({ byPad });
    case "discard":
      if (mode !== "discard") return enter("discard");
      link.send("end", { keep: false });
      return scene.ended?.is_open && pause();
    case "goal":
      return mode === "goal" ? play({ byPad }) : enter("goal");
    case "command":
      enter("command");
      return commandLine.open();
    case "handback":
      hands.forget();
      return link.send("handback");
    default:
      return link.send(name);
  }
}

/** @param {boolean} byPad */
function goOn(byPad) {
  startsNext = scene.ended.closes_in === null ? { byPad } : null;
  link.send("goon");
}

// From the player

/** @type {OnKey} */
function onKey(key, amount, event) {
  const isRepeat = event instanceof KeyboardEvent && event.repeat;
  const isPress = amount === 1 && !isRepeat;
  if (!isRepeat && panel.capture(key, amount, event)) return true;
  const control = panel.bindings?.controlOf(key, state() !== "ended");
  if (amount && event instanceof KeyboardEvent) {
    const answer = state() === "discard" && isPlain(event) && ANSWERS[event.key.toLowerCase()];
    if (answer && isPress) perform(answer);
    if (answer || (hasList() && isStrayTyping(event, control))) return true;
  }
  const mayType = state() === "playing" && control?.name !== "handback";
  const usedByMenu = mayType ? menu.onKey(key, amount, event) : null;
  if (usedByMenu !== null) return usedByMenu;
  if (isPress && (key === "Escape" || (mode === "playing" && LEAVING_KEYS.includes(key)))) {
    [hasEscaped, startsNext] = [key === "Escape", null];
    pause();
  }
  if (!control || !isMeantForGame(key, amount, event)) return false;
  if (control.ofPage) {
    if (isPress) perform(control.name, isPad(key));
    return true;
  }
  if (state() !== "playing") return false;
  if (!isRepeat) hands.set(key, control.name, amount, panel.bindings);
  return true;
}

// In a game with a menu, typing is a search, and must never trigger a command by accident. Typing
// ends a pause. Typing that continues after the episode's end does nothing.
/** @param {KeyboardEvent} event @param {Control} [control] */
function isStrayTyping(event, control) {
  const isText = isPlain(event) && (event.key.length === 1 || event.key === "Backspace");
  const isFlowing = event.timeStamp - typedAt < SETTLE_MS;
  const isStray = state() === "ended" && (isFlowing || (isText && !control));
  if (state() === "paused" && isText && (lettersSearch() || !control)) play();
  if (isStray || state() === "playing")
    typedAt = event.key === "Escape" ? -Infinity : event.timeStamp;
  return isStray;
}

/** @param {KeyboardEvent} event */
const isPlain = ({ ctrlKey, metaKey, altKey }) => !(ctrlKey || metaKey || altKey);

/** @type {OnKey} */
function isMeantForGame(key, amount, event) {
  if (!event) return true;
  if (mode === "command") return false;
  if (event instanceof MouseEvent) return Boolean(document.pointerLockElement) || !amount;
  const worksButton = ["Enter", "Space"].includes(key) && targetOf(event).matches("button, select");
  if (key === "Tab" && hasList()) return mode === "playing";
  return mode === "playing" || (isPlain(event) && !worksButton);
}

/** @param {number} x @param {number} y */
function onMotion(x, y) {
  if (state() === "playing") link.move(x * panel.sensitivity, y * panel.sensitivity);
}

/** @param {MouseEvent} event */
function onClick(event) {
  const target = targetOf(event);
  if (target.closest("button, form")) return;
  if (state() === "goal" && target.id === "picture") {
    sendPoint(event, scene.goal && (event.ctrlKey || event.metaKey) ? "for" : null);
  } else if (state() === "paused" || (state() === "playing" && !document.pointerLockElement)) {
    play();
  } else if (state() === "command") {
    element("command").focus();
  }
}

/** @param {MouseEvent} event @param {"for" | "against" | null} refines */
function sendPoint(event, refines) {
  const [x, y] = sharesOf(event);
  link.send("point", { x, y, object: !event.shiftKey, step: scene.status.step, refines });
}

element("picture").addEventListener("contextmenu", (event) => {
  // On a Mac, Ctrl-click opens the context menu.
  if (state() === "goal") sendPoint(event, event.ctrlKey ? "for" : "against");
});

function sendDisplay() {
  const { clientWidth, clientHeight } = element("stage");
  const [width, height] = [clientWidth, clientHeight].map((length) =>
    Math.min(Math.max(Math.round(length * devicePixelRatio), 16), 16384),
  );
  link.send("display", { width, height, picture: panel.quality });
}

// Pauses when the window loses focus, since a key released elsewhere would stay down. A game with a
// menu holds no keys, and waits anyway.
function lookAway() {
  [hasEscaped, startsNext] = [false, null];
  if (mode === "playing" && (!hasList() || scene.duty === "watch")) pause();
  else render();
}

function settingsChanged() {
  sendDisplay();
  render();
}

blurWhatIsClicked();
watchDevices(onKey, onMotion);
watchGamepad(onKey, (present) => {
  panel.hasPad = present;
  if (!present && mode === "playing") pause();
  render();
});
element("stage").addEventListener("click", onClick);
element("menu").addEventListener("click", () => state() === "paused" && play());
new ResizeObserver(sendDisplay).observe(element("stage"));
setInterval(() => state() === "ended" && render(), 250); // Updates the countdown.

document.addEventListener("pointerlockchange", () => {
  if (!document.pointerLockElement && (mode === "playing" || mode === "command")) pause();
});
addEventListener("blur", lookAway);
document.addEventListener("visibilitychange", lookAway);
