// Sends the server the questions that questions.py defines.

const RESTARTED = "demoreel was started again. Open the new link that it printed.";

// The server refused, and said why. Any other error means that the server did not answer.
export class Refusal extends Error {}

/**
 * @template {keyof Answers} Question
 * @param {Question} question
 * @param {object} [fields]
 * @returns {Promise<Answers[Question]>}
 */
export async function ask(question, fields = {}) {
  const reply = await fetch(`ask/${question}`, { method: "POST", body: JSON.stringify(fields) });
  if (reply.ok) return reply.json();
  if (reply.status === 400) throw new Refusal((await reply.json()).error);
  if (reply.status === 403) throw new Refusal(RESTARTED);
  throw new Refusal(`The server could not answer (${reply.status} ${reply.statusText}).`);
}

/** @param {Error} error */
export const explain = (error) =>
  error instanceof Refusal ? error.message : "The server did not answer.";

// What the server needs in order to count an episode's steps as this tab does.
/** @param {Shown} episode */
export const asShown = ({ id, offset, length }) => ({ id, offset, length });
/** @param {Shown} a @param {Shown} b */
export const sameSteps = (a, b) =>
  a?.id === b?.id && a?.offset === b?.offset && a?.length === b?.length;

// Wraps `work` so that only one run is active at a time, with one more run after the last call. So
// a held key or a dragged mouse builds up no backlog.
/** @param {() => Promise<void>} work */
export function unhurried(work) {
  /** @type {Promise<unknown>} */
  let running = Promise.resolve();
  /** @type {Promise<void>} */
  let waiting = null;
  return () => {
    waiting ??= running.then(() => {
      waiting = null;
      return work();
    });
    running = waiting.catch(() => {});
    return waiting;
  };
}

/** @param {string} base64 */
export function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/** @param {string} base64 */
export const bitmapOf = (base64) => createImageBitmap(new Blob([bytesOf(base64)]));
