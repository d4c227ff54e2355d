// What each command of keys.js does.

import { element } from "../dom.js";
import { toast } from "./toast.js";

export function performer(page, whyReadOnly) {
  const { player, editor } = page;
  const { reel, timeline } = player;
  // Keys act in the order that they were pressed, each on the episode that the last one left.
  const inTurn = (work) => () => page.attempt(work);
  const watching = (work) =>
    inTurn(() => {
      page.view = "player";
      work();
    });

  const always = {
    filter: () => page.filter.focus(),
    overview: () => (page.view = page.view === "player" ? "overview" : "player"),
    help: () => element("help").showModal(),
  };
  const reading = {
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
    go: () => element("step").focus(),
    slower: () => player.changeSpeed(-1),
    faster: () => player.changeSpeed(1),
    camera: watching(() => player.stage.nextCamera()),
    alone: watching(() => player.stage.toggleAlone()),
    zoom: watching(() => timeline.zoom()),
    audit: watching(() => player.audit()),
    start: watching(() => player.markEnd("start")),
    stop: watching(() => player.markEnd("stop")),
    unmark: inTurn(() => {
      timeline.mark(null);
      toast("");
    }),
  };
  const writing = {
    keep: inTurn(() => editor.keep()),
    drop: inTurn(() => editor.drop()),
    trim: inTurn(() => editor.trim()),
    undo: inTurn(() => editor.undo()),
    redo: inTurn(() => editor.redo()),
    tag: () => editor.tag(),
    note: () => editor.note(),
    caption: () => editor.caption(),
    keepAll: () => editor.markAll("keep"),
    dropAll: () => editor.markAll("drop"),
    tagAll: () => editor.markAll("tag"),
    takeOver: watching(() => {
      reel.pause();
      page.takeover.start(player.episode, reel.step);
    }),
  };

  for (const button of document.querySelectorAll("button[name]")) {
    button.disabled = Boolean(whyReadOnly) && button.name in writing;
  }
  return (name) => {
    if (name in always) always[name]();
    else if (!player.episode) return;
    else if (name in reading) reading[name]();
    else if (whyReadOnly) toast(`Nothing can be changed here, since ${whyReadOnly}.`, "refused");
    else writing[name]();
  };
}
