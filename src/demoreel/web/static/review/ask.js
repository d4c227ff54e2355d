// Questions to the server, which are those of questions.py.

// The server said no, and why. Any other error means that it did not answer.
export class Refusal extends Error {}

export async function ask(question, fields = {}) {
  const reply = await fetch(`ask/${question}`, { method: "POST", body: JSON.stringify(fields) });
  if (reply.ok) return reply.json();
  if (reply.status === 400) throw new Refusal((await reply.json()).error);
  throw new Refusal(`The server could not answer (${reply.status} ${reply.statusText}).`);
}

export const explain = (error) =>
  error instanceof Refusal ? error.message : "The server did not answer.";

// What the server needs in order to count an episode's steps as this tab does.
export const asShown = ({ id, offset, length }) => ({ id, offset, length });
export const sameSteps = (a, b) =>
  a?.id === b?.id && a?.offset === b?.offset && a?.length === b?.length;

// However often the result is called, `work` runs once at a time, and once more after the last
// call. So a held key or a dragged mouse builds up no backlog.
export function unhurried(work) {
  let running = Promise.resolve();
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

export function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

export const bitmapOf = (base64) => createImageBitmap(new Blob([bytesOf(base64)]));
