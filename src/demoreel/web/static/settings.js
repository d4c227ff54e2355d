// What a player has chosen, kept in the browser. Storage may be blocked, or hold anything.

export function recall(name, isSound, usual) {
  try {
    const value = JSON.parse(localStorage.getItem(`demoreel.${name}`));
    return value !== null && isSound(value) ? value : usual;
  } catch {
    return usual;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(`demoreel.${name}`, JSON.stringify(value));
  } catch {
    // It then lasts as long as the tab does.
  }
}
