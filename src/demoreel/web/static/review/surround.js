// What surrounds the panes: the header, the banners, the divider, and the address.

import { element, say, write } from "../dom.js";
import { recall, remember } from "../settings.js";
import { clamp, count, whole } from "./words.js";

const ADDRESS_MS = 300; // Browsers limit how often a page may change its address.
const DAMAGED = "Episodes or edits may be left out, and nothing can be changed.";
let addressTimer = 0;

/** @type {View[]} */
export const VIEWS = ["player", "overview", "found", "map", "findings"];

/** @param {ReviewSetup} setup */
export function showSetup({ name, path, quoted_path, why_read_only }) {
  document.title = `${name} · demoreel`;
  Object.assign(element("name"), { textContent: name, title: path });
  element("name").dataset.quoted = quoted_path;
  Object.assign(element("read-only"), { hidden: !why_read_only, title: `Since ${why_read_only}` });
  document.body.classList.toggle("read-only", Boolean(why_read_only));
  wireDivider();
}

/** @param {News} news */
export function showNews({ version, episodes, running, recoverable, problems }) {
  const store = element("name").dataset.quoted;
  write("episodes", whole(episodes));
  write("episodes-unit", episodes === 1 ? "episode" : "episodes");
  write("version", whole(version));
  say("recording", running ? `${whole(running)} being recorded` : "");
  const left = `A writer died and left ${count(recoverable, "episode")}. Run: demoreel recover ${store}`;
  const damage = problems.length ? [...problems, `${DAMAGED} Run: demoreel repair ${store}`] : [];
  say("troubles", [...damage, ...(recoverable ? [left] : [])].join("\n"));
}

// The address says what is shown, so that a reload, or a link to a step, comes back to it.
export function readAddress() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return {
    selection: { where: given.where ?? "", show: given.show ?? "all" },
    order: { sort: given.sort ?? null, descending: "descending" in given },
    view: VIEWS.find((view) => view === given.view) ?? "player",
    id: given.episode,
    step: /^\d+$/.test(given.step) ? Number(given.step) : undefined,
  };
}

/** @param {Query} query @param {View} view @param {Episode | null} episode @param {number} step */
export function writeAddress({ selection, sort, descending }, view, episode, step) {
  const parts = {
    episode: episode?.id,
    step: episode && step,
    where: selection.where,
    show: selection.show !== "all" && selection.show,
    sort,
    descending,
    view: view !== "player" && view,
  };
  const hash = new URLSearchParams(
    Object.entries(parts).flatMap(([key, value]) => (value ? [[key, String(value)]] : [])),
  );
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${hash}`), ADDRESS_MS);
}

function wireDivider() {
  const divider = element("divider");
  const resize = (/** @type {number} */ share) =>
    document.body.style.setProperty("--table", `${share * 100}vw`);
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
