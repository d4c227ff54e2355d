// The words around the picture: those about the episode, and those about the step.

import { element, make, write } from "../dom.js";
import { chip } from "./columns.js";
import { clock, count, moment, outcomeOf, shortId, whole } from "./words.js";

// `page` has open(id, recordedStep) and untag(tag).
export function showEpisode(episode, page) {
  const { id, task, length, offset, trimmed_end, parent_id, parent_step, note } = episode;
  const [outcome, tone] = outcomeOf(episode);
  Object.assign(element("task"), {
    textContent: task ?? episode.env_id ?? "Episode",
    title: task ?? "",
  });
  write("id", id);
  Object.assign(element("outcome"), { textContent: outcome, className: tone });
  write("length", count(length, "step"));
  const cuts = [offset && `${whole(offset)} before`, trimmed_end && `${whole(trimmed_end)} after`];
  write("trimmed", offset || trimmed_end ? `trimmed: ${cuts.filter(Boolean).join(", ")}` : "");
  Object.assign(element("parent"), {
    hidden: !parent_id,
    textContent: parent_id && `from ${shortId(parent_id)}, step ${parent_step}`,
    onclick: () => page.open(parent_id, parent_step),
  });
  const remover = (tag) =>
    make("button", { ariaLabel: `Remove the tag ${tag}`, onclick: () => page.untag(tag) }, "×");
  const gone = episode.deleted ? "deleted by gc" : "dropped";
  element("tags").replaceChildren(
    ...(episode.dropped ? [make("span", { className: "chip bad" }, gone)] : []),
    ...episode.tags.map((tag) => chip(tag, remover(tag))),
  );
  Object.assign(element("note"), { hidden: !note, textContent: note });
  const started = episode.started_at === null ? [] : [["started", moment(episode.started_at)]];
  list("facts", [...episode.others, ...started]);
  element("player").classList.toggle("dropped", episode.dropped);
}

export function showStep(episode, { step, details }) {
  const time = episode.is_timed ? ` · ${clock(step / episode.rate)}` : "";
  const end = step < episode.observations ? "The last observation" : "The end";
  write("this-step", (step < episode.length ? `Step ${whole(step)}` : end) + time);
  const captions = episode.captions.filter(({ start, stop }) => start <= step && step < stop);
  list("notes", [...(details?.notes ?? []), ...captions.map(({ text }) => ["caption", text])]);
  const events = (details?.events ?? []).toSorted((a, b) => b[2] - a[2]);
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
function list(id, pairs) {
  const parent = element(id);
  while (parent.children.length > 2 * pairs.length) parent.lastChild.remove();
  pairs.flat().forEach((text, at) => {
    const cell = parent.children[at] ?? parent.appendChild(make(at % 2 ? "dd" : "dt", {}));
    if (cell.textContent !== text) Object.assign(cell, { textContent: text, title: text });
  });
}
