// Turns the keyboard and the mouse into the events of input.py.

// By position, so that other layouts play alike. Sprint is not Ctrl: Ctrl+W closes the tab.
const KEYS = {
  KeyW: "forward",
  KeyS: "back",
  KeyA: "left",
  KeyD: "right",
  Space: "jump",
  KeyR: "sprint",
  ShiftLeft: "sneak",
  KeyE: "inventory",
  KeyQ: "drop",
};
const BUTTONS = { 0: "attack", 2: "use" };
const DOUBLE_TAP_MS = 350;
const SCROLL_PAUSE_MS = 60; // A touchpad sends many small events for one stroke.

export function forwardInput(send) {
  let lastForward = -Infinity;
  let lastScroll = -Infinity;
  let tapSprinting = false;

  function whilePlaying(type, handle) {
    const listener = (event) => {
      if (document.pointerLockElement) handle(event);
    };
    document.addEventListener(type, listener, { passive: false });
  }

  whilePlaying("keydown", (event) => {
    const key = KEYS[event.code];
    const digit = event.code.match(/^Digit([1-9])$/);
    if (key || digit) event.preventDefault();
    if (event.repeat) return;
    if (digit) send({ type: "select", slot: digit[1] - 1 });
    if (key) send({ type: "press", key });
    if (key === "forward") {
      tapSprinting = event.timeStamp - lastForward < DOUBLE_TAP_MS;
      lastForward = event.timeStamp;
      if (tapSprinting) send({ type: "press", key: "sprint" });
    }
  });

  whilePlaying("keyup", (event) => {
    const key = KEYS[event.code];
    if (key) send({ type: "release", key });
    if (key === "forward" && tapSprinting) send({ type: "release", key: "sprint" });
  });

  for (const [name, type] of [["mousedown", "press"], ["mouseup", "release"]]) {
    whilePlaying(name, (event) => {
      event.preventDefault(); // The side buttons would leave the page.
      if (event.button in BUTTONS) send({ type, key: BUTTONS[event.button] });
    });
  }

  whilePlaying("mousemove", (event) => {
    send({ type: "move", x: event.movementX, y: event.movementY });
  });

  whilePlaying("wheel", (event) => {
    event.preventDefault();
    const notches = Math.sign(event.deltaY || event.deltaX); // Shift turns the wheel sideways.
    if (notches && event.timeStamp - lastScroll > SCROLL_PAUSE_MS) {
      lastScroll = event.timeStamp;
      send({ type: "scroll", notches });
    }
  });

  whilePlaying("contextmenu", (event) => event.preventDefault());
}
