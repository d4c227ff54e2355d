// What the page says in each state.

// The page counts down this many last steps.
const NEAR_LIMIT = { share: 0.1, fewest: 5, most: 200 };

/** @type {Partial<Record<State, Notice>>} */
const FIXED = {
  connecting: { headline: "Connecting" },
  lost: {
    headline: "No connection",
    advice:
      "The game is paused, and what you played is kept. Trying again.\n" +
      "If you have started demoreel again, open the new link that it printed.",
  },
  replaced: {
    headline: "Open the new link",
    advice: "demoreel was started again, and printed a new link. What you played is kept.",
  },
  full: { headline: "Too many tabs", advice: "Close another that shows this game, then reload." },
  finished: {
    headline: "Finished",
    advice: "Recording has stopped. You can close this tab.",
    outcome: true,
  },
  failed: {
    headline: "Stopped by an error",
    advice: "What you played is kept. The terminal says what went wrong.",
  },
  watcher: { strip: true, headline: "Watching", advice: "Another tab has the controls." },
  heir: { headline: "Nobody is playing", choices: [["claim", "Play here"]] },
  command: { strip: true, headline: "Game command", advice: "Enter runs it, and Esc cancels." },
};

/** @type {Partial<Record<State, (situation: Situation) => Notice | null>>} */
const CHANGING = { playing, paused, ended, waiting, discard, goal };

/** @type {Choice[]} */
const MARKS = [
  ["success", "Success"],
  ["failure", "Failure"],
  ["next", "No outcome"],
  ["discard", "Discard"],
];

// Returns what to lay over the picture, or null for nothing.
/** @param {Situation} situation */
export function noticeFor(situation) {
  return FIXED[situation.state] ?? CHANGING[situation.state](situation);
}

/** @param {Ended} ended */
export function describeOutcome({ verdict, steps: count }) {
  if (!verdict.keep) return "The last attempt was not kept.";
  return `Last episode kept: ${outcomeOf(verdict)}, ${steps(count)}.`;
}

/** @param {Status} status */
export function isNearLimit({ step, limit }) {
  const { share, fewest, most } = NEAR_LIMIT;
  return (
    step > 0 && limit !== null && limit - step <= Math.min(Math.max(limit * share, fewest), most)
  );
}

/** @param {Ended} ended */
export function canTakeBack({ verdict, envs_verdict }) {
  return verdict.keep !== envs_verdict?.keep || verdict.success !== envs_verdict.success;
}

/** @param {Situation} situation @returns {Notice | null} */
function playing({ scene: { duty, status }, setup, bindings }) {
  const how = setup.options.length ? "Choose an action" : "Touch the controls";
  const key = bindings.describe("handback");
  const strip = (/** @type {string} */ headline, advice = "") => ({
    strip: true,
    headline,
    advice,
  });
  if (duty === "help") {
    const decline = key && `, or press ${key} to let it go on`;
    return strip("The policy asks for help", `The game waits. ${how} to take over${decline}.`);
  }
  if (duty === "play" && setup.waits_for_keys && setup.with_policy) {
    return strip("Your move", `The game waits. ${handingBack(setup, key)}`);
  }
  if (isNearLimit(status)) return strip(`${steps(status.limit - status.step)} left`);
  if (duty === "play" && setup.waits_for_keys && !setup.options.length && !status.step) {
    return strip("Your move", "This game steps when you press a key.");
  }
  return null;
}

/** @param {Situation} situation @returns {Notice} */
function paused({ scene: { status }, setup, bindings, lettersSearch }) {
  const unbound = bindings.unbound.length && `No key for: ${bindings.unbound.join("; ")}.`;
  if (status.step) {
    const typing = lettersSearch && "Type to go on. For the keys that end the episode, press Esc.";
    return {
      headline: "Paused",
      advice: lines("Nothing is recorded until you go on.", typing, unbound),
      choices: [["pause", "Play on"], ...(lettersSearch ? [] : MARKS)],
    };
  }
  const until = setup.options.length ? "you begin to choose" : "you touch the controls";
  const roles = `The policy plays until ${until}. ${handingBack(setup, bindings.describe("handback"))}`;
  const limit = status.limit && `The limit is ${steps(status.limit)}.`;
  return {
    outcome: true,
    headline: "Click to play",
    advice: lines(status.task, setup.with_policy && roles, limit, "Esc pauses.", unbound),
    choices: [["pause", "Start"]],
  };
}

/** @param {Situation} situation @returns {Notice} */
function ended({ scene: { status, ended }, secondsLeft }) {
  const { verdict, envs_verdict, closes_in } = ended;
  const byEnv =
    status.step === status.limit ? "The step limit is reached." : "The episode is over.";
  const onward = !verdict.keep ? "Play it again" : closes_in ? "Finish" : "Play the next";
  /** @type {Choice[]} */
  const back = canTakeBack(ended)
    ? [["takeback", envs_verdict ? "Take back" : "Take back, and play on"]]
    : [];
  const current = { true: "success", false: "failure", null: "next" }[`${verdict.success}`];
  const marks = verdict.keep ? MARKS.filter(([name]) => name !== current) : [];
  return {
    headline: verdict.keep ? `Kept: ${outcomeOf(verdict)}, ${steps(ended.steps)}` : "Discarded",
    advice: lines(
      envs_verdict && byEnv,
      closes_in
        ? `You can change this for ${secondsLeft} s.`
        : "You can change this until you go on.",
    ),
    choices: [["pause", onward], ...back, ...marks],
  };
}

/** @param {Situation} situation @returns {Notice} */
function waiting({ scene: { announcement } }) {
  return {
    outcome: true,
    headline: announcement?.text ?? "Waiting for the next episode",
    advice: announcement?.is_last
      ? "There is nothing more to play. You can close this tab."
      : "Leave this tab open. Its title changes when it is your turn.",
    progress: announcement?.progress,
  };
}

/** @param {Situation} situation @returns {Notice} */
function discard({ scene: { status, ended } }) {
  return {
    headline: "Discard this attempt?",
    advice: `Its ${steps(status.step)} will be deleted, and the same episode will start again.`,
    choices: [
      ["discard", "Yes, discard", "Y"],
      ["pause", ended?.is_open ? "No, keep it" : "No, play on", "N"],
    ],
  };
}

/** @param {Situation} situation @returns {Notice} */
function goal({ scene: { goal } }) {
  /** @type {Choice[]} */
  const removal = goal ? [["cleargoal", "Remove"]] : [];
  const refining =
    "It is stored with the next step. Ctrl-click adds to it; right-click takes away.";
  return {
    strip: true,
    headline: goal
      ? `Goal: ${goal.object?.replaceAll("_", " ") ?? (goal.mask ? "this object" : "this point")}`
      : "Click a goal",
    advice: goal ? (goal.note ?? refining) : "Hold Shift for a point with no object.",
    choices: [["pause", "Play on"], ...removal],
  };
}

/** @param {PlaySetup} setup @param {string} key */
function handingBack({ hand_back }, key) {
  if (hand_back === 0) return "The policy goes on after each of your moves.";
  const ways = [key && `when you press ${key}`, hand_back && `after ${hand_back} s with no input`];
  return `The policy goes on ${ways.filter(Boolean).join(", or ") || "when you hand back"}.`;
}

/** @param {Verdict} verdict */
const outcomeOf = ({ success }) =>
  success === null ? "no outcome" : success ? "a success" : "a failure";

/** @param {number} count */
const steps = (count) => `${count.toLocaleString("en")} step${count === 1 ? "" : "s"}`;

/** @param {...unknown} parts */
const lines = (...parts) => parts.filter(Boolean).join("\n");
