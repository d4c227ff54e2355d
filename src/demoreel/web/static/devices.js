// The keyboard and the mouse, as keys with an amount: "KeyW", "Mouse0", "WheelUp" and so on.

const WHOLE_NOTCH = 50; // Pixels. A touchpad sends many smaller events for one stroke.
const STROKE_MS = 100;

// `onKey(key, amount, event)` returns true if the browser should do nothing more with the event.
export function watchDevices(onKey, onMotion) {
  function listen(type, handle) {
    const listener = (event) => {
      if (handle(event)) event.preventDefault();
    };
    document.addEventListener(type, listener, { passive: false });
  }

  listen("keydown", (event) => onKey(event.code, 1, event));
  listen("keyup", (event) => onKey(event.code, 0, event));
  listen("mousedown", (event) => onKey(`Mouse${event.button}`, 1, event));
  listen("mouseup", (event) => onKey(`Mouse${event.button}`, 0, event));
  listen("contextmenu", (event) => !event.target.matches?.("input"));

  listen("mousemove", ({ movementX, movementY }) => {
    if (document.pointerLockElement && (movementX || movementY)) onMotion(movementX, movementY);
  });

  let lastNotch = -Infinity;
  listen("wheel", (event) => {
    const delta = event.deltaY || event.deltaX; // Shift turns the wheel sideways.
    const isWhole =
      event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL || Math.abs(delta) >= WHOLE_NOTCH;
    if (!delta || !(isWhole || event.timeStamp - lastNotch > STROKE_MS)) return false;
    lastNotch = event.timeStamp;
    const key = delta > 0 ? "WheelDown" : "WheelUp";
    const used = onKey(key, 1, event);
    onKey(key, 0, event);
    return used;
  });
}
