// All text reaches the page through these functions, so it is never read as markup.

/** @template {string} Id @param {Id} id */
export const element = (id) => /** @type {ElementOf<Id>} */ (document.getElementById(id));

/** @param {Event} event */
export const targetOf = (event) => /** @type {HTMLElement} */ (event.target);

/** @param {string} id @param {string | number} text */
export function write(id, text) {
  const target = element(id);
  if (target.textContent !== String(text)) target.textContent = String(text);
}

// Writes text into an element, and hides the element if the text is empty.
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

// Makes a ring that marks where the picture was clicked.
/** @param {Spot} spot */
export function markerAt([x, y, isFor]) {
  const marker = make("span", { className: isFor ? "marker" : "marker against" });
  Object.assign(marker.style, { left: `${x * 100}%`, top: `${y * 100}%` });
  return marker;
}

// Returns a click's position as shares of the clicked element's width and height.
/** @param {MouseEvent} event */
export function sharesOf(event) {
  const { left, top, width, height } = targetOf(event).getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share) => Math.min(Math.max(share, 0), 1));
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
