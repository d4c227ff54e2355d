// Numbers and facts as people read them.

/** @param {number} number */
export const whole = (number) => number.toLocaleString("en");
/** @param {number} number @param {string} thing */
export const count = (number, thing) => `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;
/** @param {string} id */
export const shortId = (id) => id.slice(0, 8);
/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number} share */
export function percent(share) {
  const isSliver = (share > 0 && share < 0.01) || (share > 0.99 && share < 1);
  return `${(share * 100).toFixed(isSliver ? 1 : 0)}%`;
}

/** @param {number} value */
export function figure(value) {
  if (!Number.isFinite(value)) return String(value ?? NaN);
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
}

/** @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${whole(Math.round(seconds / 360) / 10)} h`;
}

/** @param {number | null} unixTime */
export function moment(unixTime) {
  if (unixTime === null) return "";
  /** @type {Intl.DateTimeFormatOptions} */
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return new Date(unixTime * 1000).toLocaleString("en", { ...parts, hourCycle: "h23" });
}

// Returns a word for the outcome, and the tone in which to show it.
/** @param {Listed} episode */
export function outcomeOf({ success, end_reason }) {
  if (["error", "interrupted"].includes(end_reason)) return [end_reason, "warning"];
  if (success === null) return [end_reason, "faint"];
  return success ? ["success", "good"] : ["failure", "bad"];
}

// A store says "agent" of the steps that the policy controlled.
/** @param {string} source */
export const streamOf = (source) => (source === "agent" ? "policy" : source);

/** @param {Version} version */
export function describeVersion({ operation, summary, episodes, id }) {
  const which = episodes > 1 ? count(episodes, "episode") : id && shortId(id);
  return [[operation, which].filter(Boolean).join(" "), summary].filter(Boolean).join(": ");
}

/** @template {Stretch} T @param {T[]} spans */
export const longestFirst = (spans) =>
  spans.toSorted((a, b) => b.stop - b.start - (a.stop - a.start));
