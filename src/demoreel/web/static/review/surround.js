// What surrounds the panes: the header, the banners, the divider, and the address.

import { element, write } from "../dom.js";
import { recall, remember } from "../settings.js";
import { clamp, count, whole } from "./words.js";

const ADDRESS_MS = 300; // Browsers limit how often a page may change it.
const DAMAGED =
  "Episodes or edits may be left out. Restore that from a copy, and start demoreel view again.";
let addressTimer;

export function showSetup({ name, path, why_read_only }) {
  document.title = `${name} · demoreel`;
  Object.assign(element("name"), { textContent: name, title: path });
  Object.assign(element("read-only"), { hidden: !why_read_only, title: `Since ${why_read_only}` });
  document.body.classList.toggle("read-only", Boolean(why_read_only));
  wireDivider();
}

export function showNews({ version, episodes, running, recoverable, problems }) {
  write("episodes", whole(episodes));
  write("episodes-unit", episodes === 1 ? "episode" : "episodes");
  write("version", whole(version));
  say("recording", running ? `${whole(running)} being recorded` : "");
  const left = `A writer died and left ${count(recoverable, "episode")}. Run: demoreel recover`;
  const damage = problems.length ? [...problems, DAMAGED] : [];
  say("troubles", [...damage, ...(recoverable ? [left] : [])].join("\n"));
}

export function say(id, text) {
  write(id, text);
  element(id).hidden = !text;
}

// The address says what is shown, so that a reload, or a link to a step, comes back to it.
export function readAddress() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return {
    selection: { where: given.where ?? "", show: given.show ?? "all" },
    order: { sort: given.sort ?? null, descending: "descending" in given },
    view: given.view === "overview" ? "overview" : "player",
    id: given.episode,
    step: /^\d+$/.test(given.step) ? Number(given.step) : undefined,
  };
}

export function writeAddress({ selection, sort, descending }, view, episode, step) {
  const parts = {
    episode: episode?.id,
    step: episode && episode.offset + step, // As recorded, so that a trim does not move it.
    where: selection.where,
    show: selection.show !== "all" && selection.show,
    sort,
    descending,
    view: view !== "player" && view,
  };
  const hash = new URLSearchParams(Object.entries(parts).filter(([, value]) => value));
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${hash}`), ADDRESS_MS);
}

function wireDivider() {
  const divider = element("divider");
  const resize = (share) => document.body.style.setProperty("--table", `${share * 100}vw`);
  const kept = recall("table", (share) => share >= 0.1 && share <= 0.75, null);
  if (kept) resize(kept);
  divider.onpointerdown = (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = ({ pointerId, clientX }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    const share = clamp(clientX / innerWidth, 0.1, 0.75);
    resize(share);
    remember("table", share);
  };
}
