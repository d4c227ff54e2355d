// What each command of keys.js does.

import { element } from "../dom.js";
import { Refusal } from "./ask.js";
import { prompt } from "./prompt.js";
import { toast } from "./toast.js";

/** @param {ReviewPage} page @param {string | null} whyReadOnly */
export function performer(page, whyReadOnly) {
  const { player, editor } = page;
  const { reel, timeline } = player;

  // Keys act in the order in which they were pressed, each after the previous key's effect.
  /** @param {() => unknown} work */
  const inTurn = (work) => () => page.attempt(work);

  /** @param {() => unknown} work */
  const watching = (work) =>
    inTurn(() => {
      if (!player.episode) return;
      page.view = "player";
      work();
    });

  // No key edits an episode that is not on the screen.
  function requireShown() {
    if (page.view !== "player") throw new Refusal("No episode is shown. V opens the player.");
    if (!player.episode) throw new Refusal("No episode is left: the list is done.");
  }

  /** @param {() => unknown} work */
  const onShown = (work) =>
    inTurn(() => {
      requireShown();
      return work();
    });

  /** @param {PromptKind} kind @param {() => Asking} describe */
  const asking = (kind, describe) => () => {
    reel.pause();
    prompt(page, kind, () => {
      page.view = "player";
      requireShown();
      return describe();
    });
  };

  /** @type {Record<string, () => unknown>} */
  const reading = {
    filter: () => page.filter.focus(),
    search: () => page.search.focus(),
    like: onShown(() => page.search.likeShown()),
    masks: watching(() => player.stage.toggleMasks()),
    overview: inTurn(() => (page.view = page.view === "player" ? "overview" : "player")),
    help: () => element("help").showModal(),
    previous: () => page.browse(-1),
    next: () => page.browse(1),
    pageUp: () => page.browse(-10),
    pageDown: () => page.browse(10),
    play: watching(() => player.togglePlay()),
    back: watching(() => reel.seek(reel.step - 1)),
    on: watching(() => reel.seek(reel.step + 1)),
    farBack: watching(() => reel.seek(reel.step - 10)),
    farOn: watching(() => reel.seek(reel.step + 10)),
    lastEvent: watching(() => reel.seek(timeline.landmark(-1))),
    nextEvent: watching(() => reel.seek(timeline.landmark(1))),
    first: watching(() => reel.seek(0)),
    last: watching(() => reel.seek(reel.lastSeen)),
    go: asking("step", () => player.askForStep()),
    slower: () => player.changeSpeed(-1),
    faster: () => player.changeSpeed(1),
    camera: watching(() => player.stage.nextCamera()),
    alone: watching(() => player.stage.toggleAlone()),
    zoom: watching(() => timeline.zoom()),
    audit: watching(() => player.audit()),
    auditAll: inTurn(() => page.findings.start()),
    start: watching(() => player.markEnd("start")),
    stop: watching(() => player.markEnd("stop")),
    unmark: inTurn(() => {
      if (!page.clicking.stop()) timeline.mark(null);
      toast("");
    }),
  };
  /** @type {Record<string, () => unknown>} */
  const writing = {
    keep: onShown(() => editor.judgeAndGoOn("keep")),
    drop: onShown(() => editor.judgeAndGoOn("drop")),
    unjudge: onShown(() => editor.unjudge()),
    object: onShown(() => page.clicking.toggle()),
    trim: onShown(() => editor.trim()),
    undo: inTurn(() => editor.undo()),
    redo: inTurn(() => editor.redo()),
    tag: asking("tag", () => editor.askForTags()),
    note: asking("note", () => editor.askForNote()),
    caption: asking("caption", () => editor.askForCaption()),
    keepAll: () => prompt(page, "yes", () => editor.askAboutAll("keep")),
    dropAll: () => prompt(page, "yes", () => editor.askAboutAll("drop")),
    tagAll: () => prompt(page, "tag", () => editor.askAboutAll("tag")),
    takeOver: onShown(() => {
      reel.pause();
      page.takeover.start(player.episode, reel.step);
    }),
  };

  for (const button of document.querySelectorAll("button")) {
    if (whyReadOnly && button.name in writing) button.disabled = true;
  }
  return (/** @type {string} */ name) => {
    if (name in reading) reading[name]();
    else if (whyReadOnly) toast(`Nothing can be changed here, since ${whyReadOnly}.`, "refused");
    else writing[name]();
  };
}
