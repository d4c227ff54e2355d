// Draws the picture, the facts above it, and whatever is laid over it.

import { element, make, write } from "./dom.js";
import { describeOutcome } from "./notices.js";

const COARSE_PIXELS = 2 ** 16; // A picture this small is sent exactly, and smoothing would blur it.
const TOAST_MS = 2500;
const TITLES = { paused: "Your turn", waiting: "Waiting", finished: "Finished" };

const canvas = element("picture");
let shownChoices = "";
let shownWords = { text: "", lines: [] };
let toastTimer;

export function showPicture(picture) {
  const { width, height } = picture;
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    canvas.classList.toggle("coarse", width * height <= COARSE_PIXELS);
    element("frame").style.setProperty("--aspect", width / height);
  }
  canvas.getContext("2d", { alpha: false }).drawImage(picture, 0, 0);
}

// For an env that has no picture. What the last step has changed stands out.
export function showWords({ words, offer, status }) {
  const parts = Object.entries(words ?? {});
  element("words").hidden = !parts.length;
  document.body.classList.toggle("in-words", parts.length > 0);
  const text = JSON.stringify([words, offer?.history]);
  if (text === shownWords.text) return;
  const before = new Set(shownWords.lines);
  shownWords = { text, lines: parts.flatMap(([title, lines]) => lines.map((l) => title + l)) };
  const part = (title, lines, className = "") => {
    const isNew = (line) => status.step && !before.has(title + line);
    const items = lines.map((line) => make("li", { className: isNew(line) ? "new" : "" }, line));
    return make("section", { className }, make("h3", {}, title), make("ul", {}, ...items));
  };
  element("words").replaceChildren(...parts.map(([title, lines]) => part(title, lines)));
  if (offer?.history.length) element("words").append(part("Last steps", offer.history, "history"));
}

export function showFacts(state, { status, running, kept, late, duty }) {
  const recording = state === "playing" && duty !== "help";
  document.body.dataset.state = state;
  document.body.dataset.duty = running ? duty : "";
  // A player who has gone to another tab during training sees when they are needed.
  const title = [TITLES[state], "demoreel"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  write("light", state === "watcher" ? "Watching" : recording ? "Recording" : "Not recording");
  element("light").classList.toggle("on", recording);
  if (!status) return;
  const human = { watcher: "player", heir: "nobody" }[state] ?? "you";
  const counted = running ? kept + 1 : Math.max(kept, 1);
  write("task", status.task ?? "");
  write("source", running ? { play: human, watch: "policy", help: "nobody" }[duty] : "-");
  write("round", status.round ?? "");
  element("round-fact").hidden = status.round === null;
  write("episode", status.episodes > 1 ? `${status.episode + 1} of ${status.episodes}` : counted);
  write("step", status.step);
  write("reward", status.reward?.toFixed(2) ?? "-");
  write("late", late);
  element("late").classList.toggle("some", late > 0);
}

export function showNotice(notice, ended, keyOf, perform) {
  element("notice").hidden = !notice;
  if (!notice) return;
  element("notice").classList.toggle("strip", Boolean(notice.strip));
  write("headline", notice.headline);
  write("advice", notice.advice ?? "");
  write("outcome", notice.outcome && ended ? describeOutcome(ended) : "");
  element("outcome").dataset.success = ended?.verdict.success;
  const choices = (notice.choices ?? []).map(([name, label]) => [name, label, keyOf(name)]);
  if (shownChoices === String(choices)) return; // A button must outlast the click on it.
  shownChoices = String(choices);
  element("choices").replaceChildren(
    ...choices.map(([name, label, key]) =>
      make("button", { onclick: () => perform(name) }, label, make("kbd", {}, key)),
    ),
  );
}

export function showGoal(goal) {
  element("marker").hidden = !goal;
  element("mask").hidden = !goal?.mask;
  if (!goal) return;
  Object.assign(element("marker").style, { left: `${goal.x * 100}%`, top: `${goal.y * 100}%` });
  if (goal.mask) element("mask").src = `data:image/png;base64,${goal.mask}`;
}

// A refusal stays until it is replaced, or until the player goes on. Empty text removes it.
export function toast(text, refused = false) {
  clearTimeout(toastTimer);
  write("toast", text);
  element("toast").hidden = !text;
  element("toast").classList.toggle("refused", refused);
  if (text && !refused) toastTimer = setTimeout(() => toast(""), TOAST_MS);
}
