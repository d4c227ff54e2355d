// Draws the picture, the facts above it, and whatever is laid over it.

import { element, make, markerAt, say, write } from "./dom.js";
import { describeOutcome, isNearLimit } from "./notices.js";

const COARSE_PIXELS = 2 ** 16; // A picture this small is sent exactly, and smoothing would blur it.
const TOAST_MS = 2500;
/** @type {Partial<Record<State, string>>} */
const TITLES = {
  paused: "Your turn",
  ended: "Your turn",
  waiting: "Waiting",
  finished: "Finished",
};

const canvas = element("picture");
let shownChoices = "";
/** @type {{ text: string, lines: string[] }} */
let shownWords = { text: "", lines: [] };
let toastTimer = 0;

/** @param {ImageBitmap} picture */
export function showPicture(picture) {
  const { width, height } = picture;
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    canvas.classList.toggle("coarse", width * height <= COARSE_PIXELS);
    element("frame").style.setProperty("--aspect", String(width / height));
  }
  canvas.getContext("2d", { alpha: false }).drawImage(picture, 0, 0);
}

// Shows the state as text, for an env with no picture. Lines that have just changed stand out.
/** @param {PlayScene} scene */
export function showWords({ words, offer, status }) {
  const parts = Object.entries(words ?? {});
  element("words").hidden = !parts.length;
  document.body.classList.toggle("in-words", parts.length > 0);
  const text = JSON.stringify([words, offer?.history]);
  if (text === shownWords.text) return;
  const before = new Set(shownWords.lines);
  shownWords = { text, lines: parts.flatMap(([title, lines]) => lines.map((l) => title + l)) };
  /** @param {string} title @param {string[]} lines */
  const part = (title, lines, className = "") => {
    const isNew = (/** @type {string} */ line) => status.step && !before.has(title + line);
    const items = lines.map((line) => make("li", { className: isNew(line) ? "new" : "" }, line));
    return make("section", { className }, make("h3", {}, title), make("ul", {}, ...items));
  };
  element("words").replaceChildren(...parts.map(([title, lines]) => part(title, lines)));
  if (offer?.history.length) element("words").append(part("Last steps", offer.history, "history"));
}

/** @param {State} state @param {PlayScene} scene */
export function showFacts(state, { status, running, kept, late, duty, rounds }) {
  const recording = state === "playing" && duty !== "help";
  document.body.dataset.state = state;
  document.body.dataset.duty = running ? duty : "";
  // A player who has gone to another tab during training sees when they are needed.
  const title = [TITLES[state], "demoreel"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  write("light", state === "watcher" ? "Watching" : recording ? "Recording" : "Not recording");
  element("light").classList.toggle("on", recording);
  if (!status) return;
  const human = state === "watcher" ? "player" : state === "heir" ? "nobody" : "you";
  const counted = running ? kept + 1 : Math.max(kept, 1);
  write("task", status.task ?? "");
  write("source", running ? { play: human, watch: "policy", help: "nobody" }[duty] : "-");
  write("round", rounds ? `${status.round + 1} of ${rounds}` : (status.round ?? ""));
  element("round-fact").title = `Stored as round ${status.round}`;
  element("round-fact").hidden = status.round === null;
  write("episode", status.episodes > 1 ? `${status.episode + 1} of ${status.episodes}` : counted);
  write("step", status.step);
  say("limit", status.limit ? `of ${status.limit}` : "");
  element("step-fact").classList.toggle("some", running && isNearLimit(status));
  write("reward", status.reward?.toFixed(2) ?? "-");
  write("late", late);
  element("late").classList.toggle("some", late > 0);
}

/**
 * @param {Notice | null} notice
 * @param {Ended} ended
 * @param {Situation["bindings"]} bindings
 * @param {(name: string) => void} perform
 */
export function showNotice(notice, ended, bindings, perform) {
  element("notice").hidden = !notice;
  if (!notice) return;
  element("notice").classList.toggle("strip", Boolean(notice.strip));
  write("headline", notice.headline);
  write("advice", notice.advice ?? "");
  write("outcome", notice.outcome && ended ? describeOutcome(ended) : "");
  element("outcome").dataset.success = String(ended?.verdict.success);
  element("progress").hidden = typeof notice.progress !== "number";
  element("progress").value = notice.progress ?? 0;
  const choices = (notice.choices ?? []).map(([name, label, key]) => [
    name,
    label,
    key ?? bindings?.describe(name) ?? "",
  ]);
  // Replacing a button in mid-click would lose the click.
  if (shownChoices === String(choices)) return;
  shownChoices = String(choices);
  element("choices").replaceChildren(
    ...choices.map(([name, label, key]) =>
      make("button", { onclick: () => perform(name) }, label, make("kbd", {}, key)),
    ),
  );
}

/** @param {ClickedGoal} [goal] */
export function showGoal(goal) {
  element("markers").replaceChildren(...(goal?.points ?? []).map(markerAt));
  element("mask").hidden = !goal?.mask;
  if (goal?.mask) element("mask").src = `data:image/png;base64,${goal.mask}`;
}

// A refusal stays until it is replaced, or until the player goes on. Empty text removes it.
/** @param {string} text */
export function toast(text, refused = false) {
  clearTimeout(toastTimer);
  say("toast", text);
  element("toast").classList.toggle("refused", refused);
  if (text && !refused) toastTimer = setTimeout(() => toast(""), TOAST_MS);
}
