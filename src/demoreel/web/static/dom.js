// Text reaches the page only through these, so it stays text.

/** @template {string} Id @param {Id} id */
export const element = (id) => /** @type {ElementOf<Id>} */ (document.getElementById(id));

/** @param {Event} event */
export const targetOf = (event) => /** @type {HTMLElement} */ (event.target);

/** @param {string} id @param {string | number} text */
export function write(id, text) {
  const target = element(id);
  if (target.textContent !== String(text)) target.textContent = String(text);
}

// With no text, the element is hidden.
/** @param {string} id @param {string} text */
export function say(id, text) {
  write(id, text);
  element(id).hidden = !text;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function make(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

// A button that keeps the focus after a click would take Enter, Space and the arrows.
export function blurWhatIsClicked() {
  const letGo = (/** @type {MouseEvent} */ event) => {
    const clicked = /** @type {HTMLElement} */ (targetOf(event).closest("button, summary"));
    if (event.detail) clicked?.blur();
  };
  addEventListener("click", letGo, { capture: true });
  addEventListener("change", (event) => {
    if (targetOf(event).matches("select, [type=range]")) targetOf(event).blur();
  });
}
