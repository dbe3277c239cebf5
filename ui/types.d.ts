// SPDX-License-Identifier: Apache-2.0
// The data that the program hands to the page, and the shapes that modules share.

/** A cost as two amounts, neither negative. Without a base, `before` is 0. */
interface Balance {
  after: number;
  before: number;
}

type Field = "function" | "file" | "line" | "column" | "address" | "binary" | "instance" | "symbol";

/** What the server tells of a frame. A field that is empty or 0 is absent. */
type FrameFields = { [field in Field]?: field extends "line" | "column" ? number : string };

/** The fields that a frame must have to be the one meant; analysis/identity.h explains them. */
type Identity = { [field in Field]?: string };

/** A pattern on frames. Either part may be empty. */
interface Pattern {
  regexp: string;
  identities: Identity[];
}

/** `key=value` or `key!=value`. */
interface Term {
  key: string;
  value: string;
  isNegated: boolean;
}

interface FrameList {
  /** Those that tell the frames apart. Frames in which the first is empty also differ by their binary. */
  fields: Field[];
  frames: FrameFields[];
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
  /** As in a FrameList. */
  fields: Field[];
  /** The inputs on each side, by their numbers. */
  inputs: number[];
  base_inputs: number[];
  total: number;
  /** "net": `after` is what grew and `before` what shrank. "totals": they are the two sides' own costs. */
  comparison: "none" | "net" | "totals";
  /** The two sides' own costs, where a net comparison knows them. */
  sides?: Balance;
  unnamed_leaf: number;
  unnamed_any: number;
  /** The reply's list, once the page has adopted it. */
  standing_out?: import("./lib/identity.js").FrameSet;
}

/** What a reply says of the options, whatever the view. */
interface Heading {
  header: Header;
  /** In a comparison whose noise is known: the frames that changed by more than that. */
  standing_out?: FrameList;
  warnings: string[];
}

interface Success<Result> extends Heading {
  result: Result;
}

/** It has a heading if only the view is at fault. */
interface Failure extends Partial<Heading> {
  error: string;
  no_match?: boolean;
  too_large?: boolean;
  is_offline?: boolean;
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
  /** The types of the time that threads ran, waited and did either, by their numbers; or none. */
  waiting_types: number[];
  /** The inputs. */
  sources: { name: string; is_base: boolean; time_ms: number }[];
  has_event_times: boolean;
  has_labels: boolean;
  options: OptionInfo[];
}

interface FlameFrame extends FrameFields {
  /** The full name, then ever shorter ones. */
  captions: string[];
  family: number;
  unnamed?: boolean;
  /** How many it merges. */
  instantiations?: number;
  /** In a file: the frames that stand for it, as in analysis/flame/flame.h, and the texts that a pattern is tried on. */
  merged?: number;
  opened?: number;
  searched?: number[];
  /** The page adds these. The root and groups have no identity. */
  identity?: Identity;
  isNoise?: boolean;
}

interface SearchTotals {
  matches?: Balance & { count: number };
  search_error?: string;
}

type SearchResult = SearchTotals & FrameList;

/** Frame 0 stands for the whole profile. */
interface FlameResult extends Balance, SearchTotals {
  frames: FlameFrame[];
  /**
   * Eight numbers for each: frame; 1 if it is inlined, plus 2 if it matches; row, left, after, before, and the last two
   * again for its self cost.
   */
  boxes: number[];
  /** Seven for each box of narrow neighbours: how many, whether they lead to a match, row, left, after, before, widest. */
  groups: number[];
  pivoted: boolean;
  too_deep: boolean;
}

/** What -flamegraph writes. */
interface FlameFile {
  header: Header;
  frames: FlameFrame[];
  texts: string[];
  literal: boolean;
  /**
   * For each stack: after, before, how many frames from the root it shares with the one before, how many follow,
   * and those, each as twice its index, plus 1 if it is inlined.
   */
  stacks: number[];
}

interface Box extends Balance {
  frame: FlameFrame;
  inlined: boolean;
  matches: boolean;
  /** A leaf heads an inverted graph. A caller has the part of a cost that came through it. */
  role: "callee" | "leaf" | "caller";
  row: number;
  /** As shares of the whole graph's width. */
  left: number;
  width: number;
  self: Balance;
  /** 0 unless it is a group. */
  widestMember: number;
  /** What the box says after its name, if not its cost. */
  figure?: string;
}

/** A part of a flame graph's width, within 0 to 1. */
interface Span {
  from: number;
  to: number;
}

/** From here to LabelsResult: the JSON of -top, -peek and -tags. */
interface ReportFrame extends FrameFields {
  name: string;
  function: string;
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
  number?: number | string;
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
  function?: string;
  symbol?: string;
  lines?: ListingLine[];
  instructions?: Instruction[];
}

interface Listing {
  routines: Routine[];
  notes: string[];
  omitted: number;
}

interface Timeline {
  /** 0 if each bar is an input. */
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

/** Knows what is under the pointer, and what the arrow keys have moved to. */
interface Pointer {
  pointedAt?(): Identity | null;
  cursorAt?(): Identity | null;
}

interface View<Result> extends Pointer {
  element: HTMLElement;
  /** Gets new data. */
  show(result: Result, header: Header): void;
  /** Follows `show`, and every change to the URL that needs no new data. The note is of a search in its own data. */
  refresh?(): SearchNote | null;
  /** Its rows or nodes. The stage marks them, and asks them in place of the view what is pointed at. */
  named?: import("./views/rows.js").NamedElements;
  /** Brings a new search's first match into sight, where scrolling to the element will not do. */
  revealMatch?(matches: Element[]): void;
  /** Where the user is, as JSON can hold it, if that is more than how far the element is scrolled. */
  place?(): unknown;
  restore?(place: any): void;
  /** What its own keys do at the moment. */
  keyActions?(): (Action | null)[];
}
