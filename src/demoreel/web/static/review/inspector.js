// The text around the picture, which describes the episode and the step.

import { element, make, say, write } from "../dom.js";
import { chip } from "./columns.js";
import { clock, count, moment, outcomeOf, shortId, whole } from "./words.js";

/** @param {Episode} episode @param {ReviewPage} page */
export function showEpisode(episode, page) {
  const { id, task, length, trimmed_start, trimmed_end, parent_id, parent_step, note } = episode;
  const [outcome, tone] = outcomeOf(episode);
  Object.assign(element("task"), {
    textContent: task ?? episode.env_id ?? "Episode",
    title: task ?? "",
  });
  write("id", id);
  Object.assign(element("outcome"), { textContent: outcome, className: tone });
  write("length", count(length, "step"));
  const cuts = [
    trimmed_start > 0 && `${whole(trimmed_start)} before`,
    trimmed_end > 0 && `${whole(trimmed_end)} after`,
  ].filter(Boolean);
  write("trimmed", cuts.length ? `trimmed: ${cuts.join(", ")}` : "");
  const where = parent_step < 0 ? ", before its trim" : `, step ${parent_step}`;
  Object.assign(element("parent"), {
    hidden: !parent_id,
    textContent: parent_id && `from ${shortId(parent_id)}${parent_step === null ? "" : where}`,
    onclick: () => page.open(parent_id, parent_step),
  });
  const untag = (/** @type {string} */ tag) => page.attempt(() => page.editor.untag(id, tag));
  const remover = (/** @type {string} */ tag) =>
    make("button", { ariaLabel: `Remove the tag ${tag}`, onclick: () => untag(tag) }, "×");
  const gone = episode.deleted ? "deleted by gc" : "dropped";
  element("tags").replaceChildren(
    ...(episode.dropped ? [make("span", { className: "chip bad" }, gone)] : []),
    ...episode.tags.map((tag) => chip(tag, remover(tag))),
  );
  Object.assign(element("note"), { hidden: !note, textContent: note });
  const { quality, quality_reason } = Object.fromEntries(episode.others);
  say(
    "reason",
    Number(quality) < 0.5 && quality_reason ? `Quality ${quality}. ${quality_reason}` : "",
  );
  const started = episode.started_at === null ? [] : [["started", moment(episode.started_at)]];
  list("facts", [...episode.others, ...started]);
  const verdict = episode.dropped ? "drop" : episode.tags.includes("keep") ? "keep" : "unjudge";
  for (const button of element("verdicts").querySelectorAll("button")) {
    button.ariaPressed = String(button.name === verdict);
  }
}

/** @param {Episode} episode @param {Frame} frame */
export function showStep(episode, { step, details }) {
  const time = episode.is_timed ? ` · ${clock(step / episode.rate)}` : "";
  const end = step < episode.observations ? "The last observation" : "The end";
  write("this-step", (step < episode.length ? `Step ${whole(step)}` : end) + time);
  const captions = episode.captions.filter(({ start, stop }) => start <= step && step < stop);
  list("notes", [...(details?.notes ?? []), ...captions.map(({ text }) => ["caption", text])]);
  const events = (details?.events ?? []).toSorted((a, b) => Number(b[2]) - Number(a[2]));
  element("events").replaceChildren(
    ...events.map(([kind, rest, isTelling]) =>
      make(
        "li",
        { className: isTelling ? "" : "faint", title: rest },
        make("b", {}, kind),
        ` ${rest}`,
      ),
    ),
  );
  list("observed", details?.observed ?? []);
  write("info", details?.info ?? "");
}

// Rows are changed in place, which is quicker and leaves text that is being selected alone.
/** @param {string} id @param {string[][]} pairs */
function list(id, pairs) {
  const parent = element(id);
  while (parent.children.length > 2 * pairs.length) parent.lastChild.remove();
  pairs.flat().forEach((text, at) => {
    const cell = parent.children[at] ?? parent.appendChild(make(at % 2 ? "dd" : "dt", {}));
    if (cell.textContent !== text) Object.assign(cell, { textContent: text, title: text });
  });
}
