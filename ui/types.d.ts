// SPDX-License-Identifier: Apache-2.0
// The data that the program hands to the page, and the shapes that modules share.

/** A cost as two amounts, neither negative. Without a base, `before` is 0. */
interface Balance {
  after: number;
  before: number;
}

/** Written by report/page.c. Its own balance is that of the samples that pass the filters. */
interface Header extends Balance {
  program: string;
  type: string;
  column: number;
  doc: string;
  lines: string[];
  /** From the smallest up; `size` is in the profile's own unit. */
  units: { name: string; size: number }[];
  total: number;
  /** "net": `after` is what grew and `before` what shrank. "totals": they are the two sides' own costs. */
  comparison: "none" | "net" | "totals";
  /** The two sides' own costs, where a net comparison knows them. */
  sides?: Balance;
  unnamed_leaf: number;
  unnamed_any: number;
  /** The reply's list, once the page has adopted it. */
  standing_out?: Set<string>;
}

interface Success<Result> {
  header: Header;
  /** In a comparison whose noise is known: the names that changed by more than that. */
  standing_out?: string[];
  warnings: string[];
  result: Result;
}

interface Failure {
  error: string;
  no_match?: boolean;
}

type Reply<Result> = Success<Result> | Failure;

interface OptionInfo {
  name: string;
  parameter: string;
  help: string;
  is_switch: boolean;
  saved: boolean;
  /** The default, and the command line's value. */
  standard: string;
  given: string;
}

/** Written by web/reply.c. */
interface Site {
  sample_types: string[];
  sources: { name: string; is_base: boolean; time_ms: number }[];
  has_event_times: boolean;
  has_labels: boolean;
  options: OptionInfo[];
}

interface FlameFrame {
  /** The full name, then ever shorter ones. */
  captions: string[];
  family: number;
  /** Absent if it is the full name; empty if the frame is not a function. */
  function?: string;
  file?: string;
  binary?: string;
  /** How many this frame merges; and for one of those, the index of the frame that merges it. */
  instantiations?: number;
  merged?: number;
  match?: boolean;
}

/** Frame 0 stands for the whole profile. */
interface FlameResult extends Balance {
  frames: FlameFrame[];
  /** Eight numbers for each: frame, inlined, row, left, after, before, and the last two again for its self cost. */
  boxes: number[];
  pivoted: boolean;
  too_deep: boolean;
  matches?: Balance & { count: number };
  search_error?: string;
}

/** What -flamegraph writes. */
interface FlameFile {
  header: Header;
  frames: FlameFrame[];
  /**
   * For each stack: after, before, how many frames from the root it shares with the one before, how many follow,
   * and those, each as twice its index, plus 1 if it is inlined.
   */
  stacks: number[];
}

interface Box extends Balance {
  frame: FlameFrame;
  inlined: boolean;
  row: number;
  /** As shares of the whole graph's width. */
  left: number;
  width: number;
  self: Balance;
}

/** A part of a flame graph's width, within 0 to 1. */
interface Span {
  from: number;
  to: number;
}

/** From here to LabelsResult: the JSON of -top, -peek and -tags. */
interface ReportFrame {
  name: string;
  function: string;
  file?: string;
  binary?: string;
}

interface GraphNode extends ReportFrame {
  flat: number;
  cum: number;
  inlining: "none" | "partial-inline" | "inline";
}

interface NodesResult<Node = GraphNode> {
  nodes: Node[];
  dropped_nodes: number;
}

type Neighbour = ReportFrame & { value: number; inlined: boolean };
type PeekNode = GraphNode & { callers: Neighbour[]; callees: Neighbour[] };

interface LabelValue {
  text?: string;
  number?: number;
  unit?: string;
  value: number;
}

interface LabelsResult {
  tags: { key: string; values: LabelValue[] }[];
}

/** report/listing.h explains the listing's members. */
interface ListingCost {
  flat: number;
  cum: number;
  flat_text?: string;
  cum_text?: string;
}

interface Instruction extends ListingCost {
  address: string;
  text: string;
  function: string;
  file: string;
  line: number;
  target?: string;
  starts_block?: boolean;
  in_base?: boolean;
  inlined?: { function: string; file: string; line: number; text: string | null }[];
}

interface ListingLine extends ListingCost {
  line: number;
  text: string | null;
  base?: ListingCost & { line: number };
  instructions?: Instruction[];
}

interface Routine extends ListingCost {
  name: string;
  side: "all" | "new" | "base" | "both";
  notes: string[];
  file?: string;
  binary?: string;
  lines?: ListingLine[];
  instructions?: Instruction[];
}

interface Listing {
  routines: Routine[];
  notes: string[];
  omitted: number;
}

interface Timeline {
  /** 0 if each bar is a source. */
  step_nanos: number;
  bars: { all: number; shown: number }[];
}

interface SavedConfig {
  name: string;
  values: Record<string, string | number | boolean>;
}

/** New values for URL parameters. An empty one removes the parameter. */
type Changes = Record<string, string | string[]>;

/** Something to do, for a menu or a button: it leads to a URL, or else runs. */
interface Action {
  label: string;
  key?: string;
  hint?: string;
  href?: () => string;
  run?: () => void;
  checked?: boolean;
}

/** Tells that the user is likely to go to this URL next. */
type Expect = (url: string) => void;

/** What a search found, to show beside its field. */
interface SearchNote {
  text: string;
  is_error?: boolean;
}

interface View<Result> {
  element: HTMLElement;
  /** Gets new data. */
  show(result: Result, header: Header): void;
  /** Follows `show`, and every change to the URL that needs no new data. */
  refresh(): SearchNote | null;
  /** The name under the pointer or the cursor, which keys act on rather than on the selection. */
  pointedAt?(): string | null;
  /** What its own keys do at the moment. */
  keyActions?(): (Action | null)[];
}
