// Asks for a tag, a note, a caption, a step, or only for a yes.

import { element, write } from "../dom.js";
import { explain } from "./ask.js";
import { toast } from "./toast.js";

const dialog = element("prompt");
const input = element("prompt-text");
const form = dialog.querySelector("form");
/** @type {Partial<Record<PromptKind, string[]>>} */
const earlier = { tag: [], caption: [] }; // What the up arrow recalls, the latest first.
/** @type {Promise<Asking>} */
let latest = null;

element("prompt-cancel").onclick = () => dialog.close();

// The prompt opens at once, before earlier keys have taken effect and its details are known.
// Otherwise the first letters of a quick typist's note would be taken for commands.
/**
 * @param {ReviewPage} page
 * @param {PromptKind} kind
 * @param {() => Asking} describe It is called in its turn, and may refuse.
 */
export async function prompt(page, kind, describe, complaint = "") {
  const inTurn = page.forKey();
  const details = (latest = page.turns.queue(describe).catch(refusing));
  let isFilled = false;
  Object.assign(input, { value: "", rows: kind === "note" ? 3 : 1, hidden: kind === "yes" });
  input.onkeydown = (event) => heed(event, kind);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [typed, isWhole] = [input.value, isFilled];
    const textFor = (/** @type {Asking} */ { text }) => (isWhole ? typed : (text ?? "") + typed);
    dialog.close(); // The next key is a command again.
    if (typed) earlier[kind] &&= [...new Set([typed, ...earlier[kind]])];
    try {
      await inTurn(async () => (await details).submit(textFor(await details)));
    } catch (error) {
      // Open the prompt again, so that nothing typed is lost.
      const asked = { ...(await details), text: textFor(await details) };
      if (dialog.open) toast(`${explain(error)} Not done: ${asked.text}`, "refused");
      else prompt(page, kind, () => asked, explain(error));
    }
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
  if (complaint && kind === "step") input.select();
  isFilled = true;
}

// Shows a refusal in the prompt, which stays open to absorb whatever is still being typed.
/** @param {Error} error @returns {Asking} */
function refusing(error) {
  return { title: explain(error), submit: () => toast(explain(error), "refused") };
}

/** @param {KeyboardEvent} event @param {PromptKind} kind */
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
