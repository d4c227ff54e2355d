// The questions of questions.py with their answers, and what the review page's scripts pass around.

type ReviewPage = import("../review/main.js").Page;
type View = "player" | "overview" | "found" | "map" | "findings";

interface Dial {
  name: string;
  kind: "choice" | "number" | "text";
  low: number | null;
  high: number | null;
  names: string[];
}

interface Camera {
  column: string;
  name: string;
  size: [height: number, width: number];
}

interface Key {
  name: string;
  label: string;
  codes: string[];
}

interface ReviewSetup {
  name: string;
  path: string;
  quoted_path: string; // The path, quoted for a shell.
  has_covers: boolean;
  rereads: number;
  why_read_only: string | null;
  keys: Key[]; // Empty unless the env is played with keys and a mouse.
  dials: Dial[];
  cameras: Camera[];
  can_render: boolean;
  facts: string[];
  sortable: string[];
  photos: string[]; // The cameras in which an object can be clicked.
  embeddings: string[];
}

interface Stretch {
  start: number;
  stop: number;
}

interface Caption extends Stretch {
  text: string;
}

// Enough to count an episode's steps as this tab does.
interface Shown {
  id: string;
  offset: number;
  length: number;
}

interface Listed extends Shown {
  dropped: boolean;
  success: boolean | null;
  end_reason: string;
  tags: string[];
  task: string | null;
  note: string | null;
  started_at: number | null;
  parent_id: string | null;
}

interface Row extends Listed, Record<"policy" | "expert" | "human" | "mode" | "seed", string> {
  number: number | null;
  round: number | null;
  is_trimmed: boolean;
  model: string | null;
  sorted_by?: string; // The fact that gives the order, if no column shows it.
}

interface Episode extends Listed {
  captions: Caption[];
  env_id: string | null;
  parent_step: number | null;
  trimmed_start: number;
  trimmed_end: number;
  deleted: boolean;
  observations: number;
  rate: number;
  is_timed: boolean;
  others: string[][];
  computed: [layer: string, at: number][];
}

interface Chosen {
  where: string;
  show: string;
}

interface Order {
  sort: string | null;
  descending: boolean;
}

interface Query extends Order {
  selection: Chosen;
}

interface Rows {
  version: number;
  total: number;
  dropped: number;
  found?: number | null;
  rows: Row[];
}

interface Version {
  number: number;
  time: number | null;
  operation: string;
  summary: string | null;
  episodes: number;
  id: string | null;
}

interface TakeoverProgress {
  parent: string;
  step: number;
  url: string;
  state: "playing" | "recorded" | "stopped" | "failed";
  episode: string | null;
  problem: string | null;
}

interface AuditProgress {
  number: number;
  running: boolean;
  done: number;
  total: number;
  findings: number;
  problem: string | null;
}

interface News {
  version: number;
  rereads: number;
  episodes: number;
  running: number;
  recoverable: number;
  problems: string[];
  versions: Version[];
  takeover: TakeoverProgress | null;
  audit: AuditProgress | null;
}

interface FindingsFilter {
  audit: number;
  first: number;
  kind: string | null;
  text: string;
}

interface Finding extends Stretch {
  episode_id: string;
  kind: string;
  detail: string;
  tags: string[];
  dropped: boolean;
}

// Which episodes an edit is for.
type Target =
  | { id: string }
  | { ids: string[] }
  | { batch: { selection: Chosen; version: number } }
  | { findings: FindingsFilter };

// What the policy, the human or the expert did. Every field but `dials` is for keys and a mouse.
interface Given extends Partial<Record<"yaw" | "pitch" | "across" | "down", number>> {
  dials: (number | string)[];
  keys?: string[];
  chosen?: Key | null;
}

interface Details {
  observed: string[][];
  info: string | null;
  source?: string;
  streams?: Record<string, Given>;
  notes?: string[][];
  events?: [kind: string, rest: string, isTelling: boolean][];
  goal?: { x: number; y: number };
  clicks?: Clicked[];
}

interface SentFrame {
  step: number;
  pictures: Record<string, { data: string; exact: boolean }>;
  masks: [camera: string, data: string][];
  details: Details | null;
  problems: string[];
}

interface Frame extends Omit<SentFrame, "pictures" | "masks"> {
  masks: { camera: string; bitmap: ImageBitmap }[];
  pictures: Map<string, ImageBitmap>;
  isExact: boolean;
}

interface Clicked {
  camera: string;
  points: Spot[];
  outline?: ImageBitmap;
}

interface Match extends Stretch {
  episode: Shown;
  step: number;
  similarity: number;
  task: string | null;
}

interface Dot extends Shown {
  x: number;
  y: number;
  cluster: number;
}

type Run = [start: number, stop: number, text: string];

interface Lane {
  name: string;
  kind: string;
  runs?: Run[];
  values?: Float32Array;
  low?: number;
  high?: number;
  is_level?: boolean;
  isDetail?: boolean;
  isOpen?: boolean;
}

type SentLane = Omit<Lane, "values"> & { values?: string };

interface Success {
  episodes: number;
  rate: number | null;
  interval: [number, number] | null;
}

interface Figures extends Success {
  steps: number;
  seconds: number | null;
  median: number | null;
  rounds: (Success & { round: number | null })[];
  lengths: { first: number; width: number; counts: Record<string, number[]> };
  tallies: Record<string, [string, number][]>;
}

interface Histogram {
  title: string;
  labels: string[];
  shares: Record<string, number[]>;
  continuous?: boolean;
}

interface Histograms {
  episodes: number;
  steps: number;
  sources: [string, number][];
  charts: Histogram[];
  problems: string[];
}

// The bars over one label of a chart. Each is a tone and a value.
interface BarGroup {
  label: string;
  words: string; // The tooltip.
  bars: [tone: string, value: number][];
  above?: string;
  interval?: [number, number];
  onclick?: () => void;
}

interface Scale {
  most: number;
  format: (value: number) => string;
  isStacked?: boolean;
  everyLabel?: boolean;
}

type Edit = "Judge" | "Tag" | "Note" | "Caption" | "CaptionAll" | "MarkObject" | "Trim" | "Undo";

interface Answers extends Record<Edit, Version | null> {
  Setup: ReviewSetup;
  News: News;
  History: Version[];
  Rows: Rows;
  Overview: Figures;
  Histograms: Histograms;
  Facts: Episode;
  Lanes: { lanes: SentLane[]; actions: SentLane[]; total: string; streams: string[] };
  Plots: SentLane[];
  Audit: Lane;
  AuditAll: AuditProgress;
  StopAudit: null;
  Findings: { kinds: [string, number][]; total: number; episodes: number; rows: Finding[] };
  Search: { matches: Match[]; lacking: number };
  Map: { dots: Dot[]; lacking: number };
  Outline: string;
  Step: SentFrame;
  Thumbnail: string;
  Pixel: string;
  TakeOver: TakeoverProgress;
  StopPlaying: null;
}

// What a prompt asks, and what it does with the answer.
interface Asking {
  title: string;
  hint?: string;
  text?: string;
  submit: (text: string) => unknown;
}

type PromptKind = "tag" | "note" | "caption" | "step" | "yes";
