// Text reaches the page only through these, so it stays text.

export const element = (id) => document.getElementById(id);

export function write(id, text) {
  const target = element(id);
  if (target.textContent !== String(text)) target.textContent = text;
}

export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
