// Reports a gamepad as keys with an amount: "Pad0" for a button, "Axis1-" for half of an axis.

const POLL_MS = 8;
const DEAD_ZONE = 0.2; // A stick at rest must not take over from a policy.
const LEVELS = 32;

/** @param {OnKey} onKey @param {(present: boolean) => void} onPresence */
export function watchGamepad(onKey, onPresence) {
  /** @type {Record<string, number>} */
  let amounts = {};
  let present = false;

  setInterval(() => {
    const pad = [...(navigator.getGamepads?.() ?? [])].find((found) => found?.connected);
    if (present !== Boolean(pad)) onPresence((present = Boolean(pad)));
    const before = amounts;
    amounts = pad ? amountsOf(pad) : {};
    for (const key of Object.keys({ ...before, ...amounts })) {
      if ((amounts[key] ?? 0) !== (before[key] ?? 0)) onKey(key, amounts[key] ?? 0);
    }
  }, POLL_MS);
}

/** @param {Gamepad} pad */
function amountsOf(pad) {
  /** @type {Record<string, number>} */
  const amounts = {};
  for (const [index, { pressed }] of pad.buttons.entries())
    amounts[`Pad${index}`] = Number(pressed);
  pad.axes.slice(0, 4).forEach((value, index) => {
    amounts[`Axis${index}+`] = beyondDeadZone(value);
    amounts[`Axis${index}-`] = beyondDeadZone(-value);
  });
  return amounts;
}

/** @param {number} value */
function beyondDeadZone(value) {
  const share = Math.min(Math.max((value - DEAD_ZONE) / (1 - DEAD_ZONE), 0), 1);
  return Math.round(share * LEVELS) / LEVELS;
}
