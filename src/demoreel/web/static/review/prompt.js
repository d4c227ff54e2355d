// Asks for a tag, a note, a caption, or only for a yes.

import { element, write } from "../dom.js";
import { explain } from "./ask.js";
import { toast } from "./toast.js";

const dialog = element("prompt");
const input = element("prompt-text");
const form = dialog.querySelector("form");
const earlier = { tag: [], caption: [] }; // What the up arrow recalls, the latest first.
let latest = null;

element("prompt-cancel").onclick = () => dialog.close();

// It opens at once, before earlier keys have had their effect and the details can be known.
// Otherwise the first letters of a quick typist's note would be taken for commands.
//
// `kind` is "tag", "note", "caption" or "yes". `describe` gives a title, a hint, a text to start
// from, and submit(text). It and `submit` are both called through `inTurn`.
export async function prompt(kind, describe, inTurn, complaint = "") {
  const details = (latest = inTurn(describe));
  let isFilled = false;
  Object.assign(input, { value: "", rows: kind === "note" ? 3 : 1, hidden: kind === "yes" });
  input.onkeydown = (event) => heed(event, kind);
  form.onsubmit = (event) => {
    event.preventDefault();
    const [typed, isWhole] = [input.value, isFilled];
    dialog.close(); // The next key is a command again.
    inTurn(async () => {
      const known = await details;
      const text = isWhole ? typed : (known.text ?? "") + typed;
      if (text) earlier[kind] &&= [...new Set([text, ...earlier[kind]])];
      await known.submit(text).catch((error) => {
        // It is asked again, so that nothing typed is lost.
        if (dialog.open) toast(`${explain(error)} Not saved: ${text}`, "refused");
        else prompt(kind, () => ({ ...known, text }), inTurn, explain(error));
      });
    });
  };
  write("prompt-title", "");
  write("prompt-error", complaint);
  dialog.showModal();
  (kind === "yes" ? element("prompt-submit") : input).focus();
  const { title, hint, text } = await details;
  if (details !== latest) return;
  write("prompt-title", title);
  write("prompt-hint", [hint, earlier[kind]?.length && "↑ recalls."].filter(Boolean).join(" "));
  input.value = (text ?? "") + input.value;
  isFilled = true;
}

function heed(event, kind) {
  const recalled = earlier[kind] ?? [];
  if (event.isComposing) return;
  if (event.key === "ArrowUp" && recalled.length) {
    event.preventDefault();
    input.value = recalled[(recalled.indexOf(input.value) + 1) % recalled.length];
  } else if (event.key === "Enter" && !(event.shiftKey && kind === "note")) {
    event.preventDefault();
    form.requestSubmit();
  }
}
