// What a player has chosen, kept in the browser. Storage may be blocked, or hold anything.

/**
 * @template T
 * @param {string} name
 * @param {(value: T) => boolean} isSound
 * @param {T} usual
 * @returns {T}
 */
export function recall(name, isSound, usual) {
  try {
    const value = JSON.parse(localStorage.getItem(`demoreel.${name}`));
    return value !== null && isSound(value) ? value : usual;
  } catch {
    return usual;
  }
}

/** @param {string} name @param {unknown} value */
export function remember(name, value) {
  try {
    localStorage.setItem(`demoreel.${name}`, JSON.stringify(value));
  } catch {
    // The setting then lasts only as long as the tab does.
  }
}
