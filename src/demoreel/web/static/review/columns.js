// The table's columns. table.css says how many fit.

import { make } from "../dom.js";
import { thumbnail } from "./thumbnails.js";
import { moment, outcomeOf, shortId, whole } from "./words.js";

const PLAYERS = /** @type {const} */ (["policy", "expert", "human"]);

// Each column has the fact that it sorts by, its heading, and a function that fills a cell.
/** @type {[string, string, (row: Row) => string | Node][]} */
export const COLUMNS = [
  ["", "Episode", describe],
  ["length", "Steps", (row) => whole(row.length)],
  ["success", "Outcome", outcome],
  ["round", "Round", (row) => String(row.round ?? "")],
  ["mode", "Played by", players],
  ["seed", "Seed", (row) => row.seed ?? ""],
  ["started_at", "Started", (row) => moment(row.started_at)],
  ["task", "Task", (row) => row.task ?? ""],
];

/** @param {Row} row @param {boolean} hasCover */
export function rowOf(row, hasCover) {
  const cells = COLUMNS.map(([, , show]) => make("span", { role: "gridcell" }, show(row)));
  const made = make("div", { className: "row", role: "row" }, ...cells);
  if (hasCover) made.querySelector(".episode").prepend(thumbnail(row));
  made.classList.toggle("dropped", row.dropped);
  made.dataset.id = row.id;
  return made;
}

/** @param {string} tag @param {...Node} more */
export function chip(tag, ...more) {
  const className = tag === "keep" ? "chip good" : "chip";
  return make("span", { className }, make("bdi", {}, tag), ...more);
}

/** @param {Row} row */
function describe(row) {
  const marks = [
    row.parent_id && "branch",
    row.is_trimmed && "trimmed",
    row.model && "model-labelled",
  ];
  const round = row.round !== null && `round ${row.round}`;
  const aside = row.sorted_by ?? row.note ?? [row.mode, round, ...marks].filter(Boolean).join(", ");
  const name = [
    make("b", {}, row.dropped ? "–" : whole(row.number)),
    make("code", {}, shortId(row.id)),
  ];
  const below = [
    ...(row.dropped ? [make("span", { className: "chip bad" }, "dropped")] : []),
    ...row.tags.slice(0, 8).map((tag) => chip(tag)),
    make("bdi", { className: row.note && !row.sorted_by ? "noted" : "" }, aside),
  ];
  return make(
    "span",
    {
      className: "episode",
      title: [row.id, row.tags.join(", "), row.note ?? ""].join("\n").trim(),
    },
    make("span", {}, ...name),
    make("small", {}, ...below),
  );
}

/** @param {Row} row */
function outcome(row) {
  const [word, className] = outcomeOf(row);
  return make("span", { className }, word);
}

/** @param {Row} row */
function players(row) {
  const named = PLAYERS.filter((who) => row[who] !== null);
  const names = named.map((who) => make("bdi", { className: `${who} who`, title: who }, row[who]));
  return make("span", { className: "players" }, ...names);
}
