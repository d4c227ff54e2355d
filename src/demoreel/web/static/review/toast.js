// A line at the foot of the page, and one beside the mouse.

import { element, write } from "../dom.js";

const SHOWN_MS = { done: 3500, refused: 12_000 };
let timer;

// Empty text removes it.
export function toast(text, kind = "done") {
  clearTimeout(timer);
  write("toast", text);
  Object.assign(element("toast"), { hidden: !text, className: kind });
  if (text) timer = setTimeout(() => toast(""), SHOWN_MS[kind]);
}

export function tip(text, { clientX, clientY } = {}) {
  const box = element("tip");
  write("tip", text ?? "");
  box.hidden = !text;
  if (!text) return;
  box.style.left = `${Math.min(clientX + 12, innerWidth - box.offsetWidth - 8)}px`;
  box.style.top = `${Math.max(clientY - box.offsetHeight - 10, 0)}px`;
}
