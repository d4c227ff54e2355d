// Ties the page together: which state it is in, and where each key goes in that state.

import { Bindings, isPad } from "./bindings.js";
import { Console } from "./console.js";
import { watchDevices } from "./devices.js";
import { element } from "./dom.js";
import { watchGamepad } from "./gamepad.js";
import { Hands } from "./hands.js";
import { Link } from "./link.js";
import { Menu } from "./menu.js";
import { noticeFor } from "./notices.js";
import { Panel } from "./panel.js";
import { showFacts, showGoal, showNotice, showPicture, showWords, toast } from "./screen.js";

const SETTLE_MS = 600; // A player who was clicking as an episode ended must not start the next.
const ENDINGS = { success: true, failure: false, next: null };
// macOS reports no key's release while Command is down.
const LEAVING_KEYS = ["Escape", "MetaLeft", "MetaRight"];

let connection = "connecting"; // Or "open", "lost", "full", "finished" or "failed".
let role = null; // "player", "watcher", or "heir" while no tab plays.
// After a reload or a lost connection, the server may think for a while that the old socket plays.
let wantsSeat = performance.getEntriesByType("navigation")[0]?.type === "reload";
let mode = "paused"; // Or "playing", "command", "goal" or "discard".
let scene = { attempt: 0, running: false };
let setup = null;
let bindings = null;

const link = new Link({ opened, updated, closed });
const hands = new Hands((type, fields) => link.send(type, fields));
const panel = new Panel({ perform, pause, changed: settingsChanged });
const commandLine = new Console((text) => link.send("command", { text }), play);
const menu = new Menu({
  choose(option, step) {
    toast("");
    link.send("choose", { option, step });
  },
  consider: () => scene.duty === "watch" && link.send("consider"),
  refuse: (text) => toast(text, true),
});

function state() {
  if (connection !== "open") return connection;
  if (role !== "player") return role ?? "connecting";
  return scene.running ? mode : "waiting";
}

function render() {
  const keyOf = (name) => bindings?.describe(name) ?? "";
  showFacts(state(), scene);
  showNotice(noticeFor(state(), scene, setup, keyOf), scene.ended, keyOf, perform);
  showGoal(scene.goal);
  showWords(scene);
  menu.show(scene.offer, state() === "playing");
  panel.enable(isPossible);
}

// From the server

function opened() {
  [connection, role] = ["open", null];
}

function updated(news, picture, updates) {
  const before = scene;
  scene = news.scene ?? scene;
  if (picture) showPicture(picture);
  if (news.setup) setUp(news.setup);
  if (news.role) seat(news.role);
  if (scene.attempt !== before.attempt || scene.running !== before.running) {
    pause();
    toast("");
    if (before.running) settle();
  }
  link.send("drawn", { attempt: scene.attempt, step: scene.status?.step ?? 0, updates });
  if (scene.reply && scene.reply.number !== before.reply?.number) replied(scene.reply);
  if (news.refused) toast("A message from this tab could not be understood, and was ignored.");
  render();
}

function closed(why) {
  connection = why;
  pause();
}

function setUp(given) {
  [setup, bindings] = [given, new Bindings(given)];
  panel.setUp(bindings, setup.uses_mouse);
  menu.setUp(setup.options);
  document.body.classList.add("set-up");
  document.body.classList.toggle("with-menu", setup.options.length > 0);
  document.body.classList.toggle("with-policy", setup.with_policy);
}

function seat(given) {
  role = given;
  wantsSeat ||= role === "player";
  if (role === "player") sendDisplay();
  if (role === "heir" && wantsSeat) link.send("claim");
}

function replied({ text, refused }) {
  if (mode !== "command" && mode !== "goal" && !(refused && setup.options.length)) return;
  if (!refused) play();
  toast(text, refused);
}

function settle() {
  element("stage").classList.add("settling");
  setTimeout(() => element("stage").classList.remove("settling"), SETTLE_MS);
}

// Changing mode

function enter(next) {
  if ((next === "playing") !== (mode === "playing")) {
    link.send("run", { playing: next === "playing" });
    hands.forget();
  }
  mode = next;
  // The command line keeps the pointer, so that play can go on without a click.
  if (next !== "playing" && next !== "command") document.exitPointerLock();
  if (element("toast").classList.contains("refused")) toast("");
  document.activeElement?.blur();
  render();
}

function pause() {
  enter("paused");
}

async function play({ byPad = false } = {}) {
  const attempt = scene.attempt;
  if (setup.uses_mouse && !byPad && !document.pointerLockElement) {
    try {
      await element("picture").requestPointerLock();
    } catch {
      return toast("The browser kept the pointer. Try again in a moment.", true);
    }
  }
  // The episode or the connection may have ended while the browser made up its mind.
  enter(attempt === scene.attempt && isPossible("pause") ? "playing" : "paused");
}

function isPossible(name) {
  if (state() !== mode) return name === "claim" && state() === "heir";
  if (name === "handback") return mode === "playing";
  if (name === "goal") return !scene.words;
  return !(name in ENDINGS || name === "discard") || scene.status.step > 0;
}

function perform(name, how) {
  if (!isPossible(name)) return;
  if (name in ENDINGS) return link.send("end", { keep: true, success: ENDINGS[name] });
  switch (name) {
    case "pause":
      return mode === "playing" ? pause() : play(how);
    case "discard":
      return mode === "discard" ? link.send("end", { keep: false }) : enter("discard");
    case "goal":
      return mode === "goal" ? play(how) : enter("goal");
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

// From the player

// Returns whether the key was used. A gamepad's have no event.
function onKey(key, amount, event) {
  const isPress = amount === 1 && !event?.repeat;
  if (!event?.repeat && panel.capture(key, amount)) return true;
  const control = bindings?.controlOf(key);
  const mayType = state() === "playing" && control?.name !== "handback";
  const usedByMenu = mayType ? menu.onKey(key, amount, event) : null;
  if (usedByMenu !== null) return usedByMenu;
  if (isPress && (key === "Escape" || (mode === "playing" && LEAVING_KEYS.includes(key)))) pause();
  if (!control || !isMeantForGame(key, amount, event)) return false;
  if (control.ofPage) {
    if (isPress) perform(control.name, { byPad: isPad(key) });
    return true;
  }
  if (state() !== "playing") return false;
  if (!event?.repeat) hands.set(key, control.name, amount, bindings);
  return true;
}

function isMeantForGame(key, amount, event) {
  if (!event) return true;
  if (mode === "command") return false;
  if (event instanceof MouseEvent) return Boolean(document.pointerLockElement) || !amount;
  const worksButton = ["Enter", "Space"].includes(key) && event.target.matches("button, select");
  if (key === "Tab" && setup.options.length) return mode === "playing";
  return mode === "playing" || !(worksButton || event.ctrlKey || event.metaKey || event.altKey);
}

function onMotion(x, y) {
  if (state() === "playing") link.move(x * panel.sensitivity, y * panel.sensitivity);
}

function onClick(event) {
  if (event.target.closest("button, form")) return;
  if (state() === "goal" && event.target.id === "picture") {
    const { left, top, width, height } = event.target.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    const [x, y] = [within((event.clientX - left) / width), within((event.clientY - top) / height)];
    link.send("point", { x, y, object: !event.shiftKey, step: scene.status.step });
  } else if (state() === "paused" || (state() === "playing" && !document.pointerLockElement)) {
    play();
  } else if (state() === "command") {
    element("command").focus();
  }
}

function sendDisplay() {
  const { clientWidth, clientHeight } = element("stage");
  const side = (length) => Math.min(Math.max(Math.round(length * devicePixelRatio), 16), 16384);
  link.send("display", {
    width: side(clientWidth),
    height: side(clientHeight),
    picture: panel.quality,
  });
}

// Keys that are released in another window would stay down. A menu holds none, and waits anyway.
function lookAway() {
  if (mode === "playing" && (!setup.options.length || scene.duty === "watch")) pause();
}

function settingsChanged() {
  sendDisplay();
  render();
}

watchDevices(onKey, onMotion);
watchGamepad(onKey, (present) => {
  panel.hasPad = present;
  if (!present && mode === "playing") pause();
  render();
});
element("stage").addEventListener("click", onClick);
element("menu").addEventListener("click", () => state() === "paused" && play());
new ResizeObserver(sendDisplay).observe(element("stage"));

document.addEventListener("pointerlockchange", () => {
  if (!document.pointerLockElement && (mode === "playing" || mode === "command")) pause();
});
addEventListener("blur", lookAway);
document.addEventListener("visibilitychange", lookAway);
