// The parts of a serialised `Report` that the page reads. The Rust types in src/report say what each field means.

interface SolveSummary {
  status: "optimal" | "feasible" | "infeasible" | "unknown";
  stages: number | null;
  lower_bound: number | null;
}

interface ReportData extends SolveSummary {
  title: string;
  chip: string;
  control: "paths" | "branches" | "classic";
  assumptions: string[];
  compiler_latency: Record<string, number>;
  build: { left_out: string[]; broken_rules: string[] } | null;
  caveat: string | null;
  overflow: { beyond_chip: string[]; without_limits: SolveSummary; shortages: Shortage[] } | null;
  failed_build: boolean;
  proved_by: string;
  chip_stages: number | null;
  max_stages: number | null;
  fits_max_stages: boolean | null;
  chain_equals_optimum: boolean;
  fits_chip: boolean | null;
  resources: { name: string; per_stage: number; shared?: boolean }[];
  reason: Reason | null;
  steps: Step[];
  plan: { status: string; edits: PlannedEdit[] | null; stages: number | null; trade_offs: unknown[] } | null;
  obstacles?: { message: string; blocks: string[] }[];
  without_obstacles?: SolveSummary;
  longest_chain: Chain | null;
  best: Layout | null;
  given: Layout | null;
  given_is_compilers: boolean;
  blocks: Block[];
  groups: { name: string; demand: number[] }[];
  meanings: Record<string, string>;
  listed: "all" | "data" | "essential" | "tightest" | "none";
  dependencies: Dependency[];
}

interface Shortage {
  resource: string;
  needed: number;
  available: number;
  alone: SolveSummary;
  largest_users: Record<string, number>;
}

interface Step {
  rules: { description: string }[];
  lower_bound: number;
  optimal: boolean;
  proved_by: string;
  bottleneck: { description: string; blocks: string[] } | null;
}

interface Located {
  name: string;
  source?: { file: string; line: number };
}

interface PlannedEdit {
  description: string;
  safety: string;
  condition?: string;
  tables: Located[];
  dependencies: { kind: Dependency["kind"]; fields: string[]; from: Located; to: Located }[];
  annotations: string[];
  least?: boolean;
}

interface Block {
  name: string;
  pipeline: string;
  demand: number[];
  entries: number | null;
  divisible: boolean;
  reads: string[];
  writes: string[];
  source: string | null;
  pin: string | null;
  groups: number[];
  part: { table: string; number: number; of: number } | null;
}

interface Dependency {
  from: string;
  to: string;
  kind:
    | "write_read"
    | "write_write"
    | "read_write"
    | "control"
    | "part"
    | "exit"
    | "branch_order"
    | "overlay"
    | "explicit"
    | "same_stage";
  lag: number;
  variables?: string[];
}

interface Chain {
  first: string;
  first_stage: number;
  links: Dependency[];
  tables: LongTable[];
}

interface LongTable {
  table: string;
  entries: number;
  entries_per_stage: number;
  resources: string[];
}

interface Core {
  stages: number | null;
  blocks: { name: string; demand: Record<string, number>; entries?: number; earliest: number; latest: number | null }[];
  dependencies: Dependency[];
  linking_blocks: string[];
  minimal: boolean;
  out_of_time: boolean;
  proved_by: string | null;
}

type Reason = { rules: string[] } & (
  | ({ kind: "chain" } & Chain)
  | ({ kind: "core" } & Core)
  | { kind: "too_large"; blocks: string[] }
  | { kind: "source" }
  | { kind: "cycle"; chain: Dependency[] }
);

interface Gauge {
  used: number;
  limit: number;
  over: boolean;
}

interface Row {
  stage: number;
  blocks: string[];
  groups: number[];
  loads: Gauge[];
}

interface Part {
  stage: number;
  entries: number;
  demand: number[];
}

interface Fault {
  rule: string;
  message: string;
  involves: string[];
  suspect: string | null;
}

interface Layout {
  valid: boolean;
  only_too_long: boolean;
  stages: number;
  gap: number | null;
  rows: Row[];
  folds: { stages: [number, number]; loads: (Gauge | null)[] }[];
  even_stages: ({ resource: string; stages: number[] } & Gauge)[];
  parts: Record<string, Part[]>;
  violations: Fault[];
  unlisted_violations: number;
  suspects: { name: string; violations: number }[];
  at_fault: string[];
}

/** What an element can hold. Whatever is false or null is left out. */
type Content = Node | string | number | false | null | undefined | Content[];

/** What the details panel is open on. */
type Subject = { kind: "block" | "variable" | "search"; name: string };

/** The marks that come and go with the subject: for each, the blocks that get it. */
type Marks = Partial<Record<"selected" | "before" | "after" | "writer" | "reader" | "match", string[]>>;

/** What the details panel shows for a subject. */
type View = { content: Content; marks: Marks };
