// What the play page's server sends, as scene.py defines it, and what the scripts pass around.

interface Control {
  name: string;
  label: string;
  keys: string[];
  ofPage?: boolean;
  needs?: "with_policy" | "takes_commands";
}

interface MenuOption {
  name: string;
  note: string;
}

interface Offer {
  step: number;
  legal: number[];
  proposed: number | null;
  history: string[];
}

interface Preferences {
  keys: Record<string, string[]>;
  sensitivity: number;
}

interface PlaySetup {
  controls: Control[];
  uses_mouse: boolean;
  waits_for_keys: boolean;
  takes_commands: boolean;
  with_policy: boolean;
  hand_back: number | null;
  options: MenuOption[];
  preferences: Preferences;
}

interface Status {
  task: string | null;
  round: number | null;
  episode: number;
  episodes: number;
  limit: number | null;
  step: number;
  reward: number | null;
}

interface Verdict {
  keep: boolean;
  success: boolean | null;
}

interface Ended {
  verdict: Verdict;
  steps: number;
  envs_verdict: Verdict | null;
  is_open: boolean;
  closes_in: number | null;
}

interface ClickedGoal {
  x: number;
  y: number;
  points: Spot[];
  object: string | null;
  mask: string | null;
  note: string | null;
}

interface Reply {
  number: number;
  text: string;
  refused: boolean;
}

interface PlayScene {
  attempt: number;
  running: boolean;
  status?: Status;
  kept?: number;
  late?: number;
  duty?: "play" | "watch" | "help";
  offer?: Offer;
  words?: Record<string, string[]>;
  goal?: ClickedGoal;
  reply?: Reply;
  ended?: Ended;
  announcement?: { text: string; progress: number | null; is_last: boolean };
  rounds?: number;
}

// An "heir" is a tab that is open while no tab plays.
type Role = "player" | "watcher" | "heir";

interface Update {
  scene?: PlayScene;
  setup?: PlaySetup;
  role?: Role;
  refused?: number;
}

type Connection = "connecting" | "open" | "lost" | "replaced" | "full" | "finished" | "failed";
type Mode = "paused" | "playing" | "command" | "goal" | "discard";
type State = Connection | Role | Mode | "waiting" | "ended";

// All that a notice depends on.
interface Situation {
  state: State;
  scene: PlayScene;
  setup: PlaySetup;
  bindings: import("../bindings.js").Bindings;
  lettersSearch: boolean;
  secondsLeft: number;
}

// A page control's name, its button's label, and its key if that is not the control's own.
type Choice = [name: string, label: string, key?: string];

interface Notice {
  headline: string;
  advice?: string;
  choices?: Choice[];
  strip?: boolean;
  outcome?: boolean;
  progress?: number | null;
}

// A gamepad's keys have no event. The function returns true to prevent the browser's default.
type OnKey = (key: string, amount: number, event?: KeyboardEvent | MouseEvent) => boolean;
type Send = (type: string, fields?: object) => void;

interface Navigator {
  keyboard?: { getLayoutMap?(): Promise<Map<string, string>> };
}
