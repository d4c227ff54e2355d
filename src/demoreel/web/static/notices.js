// What the page says in each state. A choice is a page control's name and its button's label.

const FIXED = {
  connecting: { headline: "Connecting" },
  lost: {
    headline: "No connection",
    advice: "The game is paused, and what you played is kept. Trying again.",
  },
  full: { headline: "Too many tabs", advice: "Close another that shows this game, then reload." },
  finished: { headline: "Finished", advice: "Recording has stopped. You can close this tab." },
  failed: {
    headline: "Stopped by an error",
    advice: "What you played is kept. The terminal says what went wrong.",
  },
  watcher: { strip: true, headline: "Watching", advice: "Another tab has the controls." },
  heir: { headline: "Nobody is playing", choices: [["claim", "Play here"]] },
  command: { strip: true, headline: "Game command", advice: "Enter runs it, and Esc cancels." },
};

// `keyOf` names the key of a page control. With no notice, the picture is left alone.
export function noticeFor(state, scene, setup, keyOf) {
  const { status, goal } = scene;
  switch (state) {
    case "playing":
      return whilePlaying(scene, setup, keyOf);
    case "paused":
      return status.step ? paused() : ready(scene, setup);
    case "waiting":
      return {
        outcome: true,
        headline: scene.announcement ?? "Waiting for the next episode",
        advice: "Leave this tab open. Its title changes when it is your turn.",
      };
    case "discard":
      return {
        headline: "Discard this attempt?",
        advice: `Its ${steps(status.step)} will be deleted, and the same episode will start again.`,
        choices: [
          ["discard", "Discard"],
          ["pause", "Play on"],
        ],
      };
    case "goal":
      return {
        strip: true,
        headline: goal
          ? `Goal: ${goal.object?.replaceAll("_", " ") ?? "this point"}`
          : "Click a goal",
        advice: goal
          ? "It is stored with the next step."
          : "Hold Shift for a point with no object.",
        choices: [["pause", "Play on"], ...(goal ? [["cleargoal", "Remove"]] : [])],
      };
    default:
      return { ...FIXED[state], outcome: state === "finished" };
  }
}

export function describeOutcome({ verdict, steps: count }) {
  if (!verdict.keep) return "The last attempt was not kept.";
  const result = { true: "a success", false: "a failure" }[verdict.success] ?? "unmarked";
  return `Last episode kept: ${result}, ${steps(count)}.`;
}

function whilePlaying({ duty, status }, setup, keyOf) {
  if (duty === "help") {
    const decline = keyOf("handback") && `, or press ${keyOf("handback")} to let it go on`;
    const how = setup.options.length ? "Choose an action" : "Touch the controls";
    return {
      strip: true,
      headline: "The policy asks for help",
      advice: `The game waits. ${how} to take over${decline}.`,
    };
  }
  if (duty === "play" && setup.waits_for_keys && !setup.options.length && !status.step) {
    return { strip: true, headline: "Your move", advice: "This game steps when you press a key." };
  }
  return null;
}

function paused() {
  return {
    headline: "Paused",
    advice: "Nothing is recorded until you go on.",
    choices: [["pause", "Play on"]],
  };
}

function ready({ status }, setup) {
  const until = setup.options.length ? "you begin to choose" : "you touch the controls";
  const role = setup.with_policy ? `The policy plays until ${until}.` : "";
  return {
    outcome: true,
    headline: "Click to play",
    advice: [status.task, role, "Esc pauses."].filter(Boolean).join("\n"),
    choices: [["pause", "Start"]],
  };
}

const steps = (count) => `${count.toLocaleString("en")} step${count === 1 ? "" : "s"}`;
