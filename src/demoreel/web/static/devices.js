// Reports the keyboard and the mouse as keys with an amount: "KeyW", "Mouse0", "WheelUp" and so on.

import { targetOf } from "./dom.js";

const WHOLE_NOTCH = 50; // Pixels. A touchpad sends many smaller events for one stroke.
const STROKE_MS = 100;

/** @param {OnKey} onKey @param {(x: number, y: number) => void} onMotion */
export function watchDevices(onKey, onMotion) {
  /**
   * @template {keyof DocumentEventMap} Type
   * @param {Type} type
   * @param {(event: DocumentEventMap[Type]) => boolean} handle
   */
  function listen(type, handle) {
    document.addEventListener(type, (event) => handle(event) && event.preventDefault(), {
      passive: false,
    });
  }

  listen("keydown", (event) => onKey(event.code, 1, event));
  listen("keyup", (event) => onKey(event.code, 0, event));
  listen("mousedown", (event) => onKey(`Mouse${event.button}`, 1, event));
  listen("mouseup", (event) => onKey(`Mouse${event.button}`, 0, event));
  listen("contextmenu", (event) => !targetOf(event).matches?.("input"));

  listen("mousemove", ({ movementX, movementY }) => {
    if (document.pointerLockElement && (movementX || movementY)) onMotion(movementX, movementY);
    return false;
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
