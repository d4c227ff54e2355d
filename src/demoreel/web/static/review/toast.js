// A line at the foot of the page, and one beside the mouse.

import { element, say, write } from "../dom.js";

const SHOWN_MS = { done: 3500, refused: 12_000 };
let timer = 0;

// Shows a message at the foot of the page. Empty text removes the message.
/** @param {string} text @param {"done" | "refused"} [kind] */
export function toast(text, kind = "done") {
  clearTimeout(timer);
  say("toast", text);
  say("skipped", "");
  element("toast").className = kind;
  if (text) timer = setTimeout(() => toast(""), SHOWN_MS[kind]);
}

/** @param {string} text @param {Partial<MouseEvent>} [event] */
export function tip(text, { clientX, clientY } = {}) {
  const box = element("tip");
  write("tip", text ?? "");
  box.hidden = !text;
  if (!text) return;
  box.style.left = `${Math.min(clientX + 12, innerWidth - box.offsetWidth - 8)}px`;
  box.style.top = `${Math.max(clientY - box.offsetHeight - 10, 0)}px`;
}
