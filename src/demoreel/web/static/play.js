// Shows the game, and holds the pointer while it runs.

import { forwardInput } from "./input.js";

const NOTICES = {
  paused: ["Click to play", "The game waits, and records nothing, until you do."],
  lost: ["No connection", "What you played is kept. Trying again."],
  taken: ["Open in another tab", "Close that tab, then reload this one."],
  finished: ["Finished", "Recording has stopped. You can close this tab."],
};
const CLOSE_STATES = { 4000: "finished", 4001: "taken" };

const element = (id) => document.getElementById(id);
const picture = element("picture");
let socket;
let framesReceived = 0;
let framesDrawn = 0;

function enter(state) {
  document.body.dataset.state = state;
  [element("headline").textContent, element("advice").textContent] = NOTICES[state] ?? ["", ""];
}

function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function showStatus({ task, source, episode, step, reward }) {
  element("task").textContent = task ?? "";
  element("source").textContent = { human: "you", agent: "policy" }[source] ?? "-";
  element("source").dataset.source = source;
  element("episode").textContent = episode + 1;
  element("step").textContent = step;
  element("reward").textContent = reward?.toFixed(2) ?? "-";
}

async function showFrame(png) {
  const number = ++framesReceived;
  const frame = await createImageBitmap(png);
  if (number > framesDrawn) {
    framesDrawn = number;
    [picture.width, picture.height] = [frame.width, frame.height];
    picture.getContext("2d").drawImage(frame, 0, 0);
  }
  frame.close();
}

function connect() {
  socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  socket.onopen = () => enter("paused");
  socket.onmessage = ({ data }) =>
    typeof data === "string" ? showStatus(JSON.parse(data)) : showFrame(data);
  socket.onclose = ({ code }) => {
    enter(CLOSE_STATES[code] ?? "lost");
    document.exitPointerLock();
    if (!(code in CLOSE_STATES)) setTimeout(connect, 1000);
  };
}

document.querySelector("main").addEventListener("click", async () => {
  if (document.body.dataset.state !== "paused") return;
  try {
    await picture.requestPointerLock();
  } catch {
    element("advice").textContent = "The browser kept the pointer. Click again in a moment.";
  }
});

document.addEventListener("pointerlockchange", () => {
  if (socket.readyState !== WebSocket.OPEN) return;
  const playing = document.pointerLockElement === picture;
  enter(playing ? "playing" : "paused");
  send({ type: "focus", playing });
});

// Keys that are released in another window would otherwise stay down.
window.addEventListener("blur", () => document.exitPointerLock());

forwardInput(send);
connect();
