//! The tuning constants of the solver, each with its reason.
//!
//! No result's validity depends on them, but a change can alter which optimal placement is found. A comment states the
//! trade-off that its constant controls, and does not imply that the value was measured on its own. A unit of [`Work`] is
//! about a nanosecond; [`super::work`] has the cost model.

use std::ops::RangeInclusive;

use super::Work;

// Instances.

/// Dropping nodes from a relaxation takes a sweep over the links per kept node. Above this cost, all nodes stay.
pub(super) const MAX_CONTRACTION_STEPS: usize = 60_000_000;
/// It can also create a link for each predecessor and successor. If the links grow by more than this factor, all stay.
pub(super) const MAX_CONTRACTION_GROWTH: usize = 2;
/// Beam search tests every dominator against every stage load, so a node keeps only those nearest in rank.
pub(super) const MAX_DOMINATORS: usize = 64;
/// Part costs are evaluated in inner loops, so they are cached up to this many units.
pub(super) const CACHED_UNITS: i32 = 128;

// Bounds.

/// The paths that represent a shared resource. Each adds a weight function to every sweep.
pub(super) const SHARED_PATH_COUNT: usize = 3;
/// The grid of dual feasible functions to try. Each point takes a pass over the distinct demands.
pub(super) const MAX_ROUNDING_STEPS: i64 = 8;
pub(super) const MAX_ROUNDING_THRESHOLDS: usize = 40;
/// A smaller relative gain from rounding may be a floating-point error.
pub(super) const MIN_ROUNDING_GAIN: f64 = 1e-9;
/// The nodes of a window sweep between two checks of the stop, each of which reads the clock.
pub(super) const NODES_PER_STOP_CHECK: usize = 64;
/// Strengthening the lags takes time cubic in the node count.
pub(super) const MAX_STRENGTHENED_NODES: usize = 200;
/// These limit the time of column generation: the cells of one knapsack, its item sizes, and the LP's patterns.
pub(super) const MAX_KNAPSACK_CELLS: usize = 1_000_000;
pub(super) const MAX_KNAPSACK_SIZES: usize = 150;
pub(super) const MAX_PATTERNS: usize = 1000;
/// A weight function with a lower utilization rarely prunes anything.
pub(super) const MIN_LP_UTILIZATION: f64 = 0.8;
/// A function refutes a subproblem only with a utilization above 1. The margin allows for floating-point error.
pub(super) const MIN_OVERLOAD_UTILIZATION: f64 = 1.0001;
/// Makes the LP also maximise the weights of items that are not required, which helps in other subproblems.
pub(super) const BASE_LP_COEFFICIENT: f64 = 1e-5;
/// An item's maximum weight, in average bins. It keeps the LP bounded before it has any pattern.
pub(super) const MAX_LP_WEIGHT: f64 = 4.0;
/// Column generation ends once no pattern exceeds its bin by this scaled weight, which is small relative to a bin.
pub(super) const MIN_PATTERN_EXCESS: i32 = 100;
/// Beam search evaluates every weight function for every state.
pub(super) const MAX_POOL_FUNCTIONS: usize = 60;
/// Parity padding lengthens a placement, so it is tried only for a resource with more users per even stage than this.
pub(super) const MIN_USERS_PER_EVEN_STAGE: usize = 4;
/// Each number of even stages within the folds takes its own sweep. That pays in a program this many times as long as
/// the folds, and for an even-stage limit below `MAX_FOLD_CASES`.
pub(super) const MIN_LENGTH_IN_FOLDS: i32 = 3;
pub(super) const MAX_FOLD_CASES: i32 = 16;
/// Beyond this multiple of their length, the folds rarely affect a head.
pub(super) const SWEEP_LENGTH_IN_FOLDS: i32 = 2;

// Heuristics.

/// List scheduling tries this many stages from a node's earliest, then as many before the last, to stay linear in time.
pub(super) const MAX_SCANNED_STAGES: i32 = 150;
/// Part merging makes this many attempts even after the stop is due, so that a stopped run has few parts too.
pub(super) const MIN_MERGE_ATTEMPTS: usize = 200_000;
/// A perturbation must be small enough to keep most of a schedule. It shifts a few nodes, and splits units from a few
/// table parts and shifts those. Shifts are in stages.
pub(super) const MAX_PERTURBED_NODES: usize = 4;
pub(super) const MAX_NODE_SHIFT: f32 = 16.0;
pub(super) const SPLIT_PROBABILITY: f32 = 0.02;
pub(super) const MAX_UNIT_SHIFT: f32 = 4.0;
/// The node to shift is drawn from this percentage of the table count, and is a table's if the draw is a table's index.
pub(super) const PERTURBATION_RANGE_PERCENT: usize = 150;
/// The resolution of the integer keys that the shifted steps are sorted by.
pub(super) const SORT_KEYS_PER_STAGE: f32 = 256.0;
/// The annealing temperature falls by `COOLING_FACTOR` over each cycle, then is reset to escape local minima.
pub(super) const INITIAL_TEMPERATURE: f32 = 2.0;
pub(super) const COOLING_FACTOR: f32 = 0.015;
pub(super) const ANNEALING_CYCLE: u32 = 500;
/// Makes a late node count even if it has no demand.
pub(super) const BASE_TARDINESS_WEIGHT: f32 = 0.02;
/// A step of the breakout method scans the loads of all stages, and its moves recurse along chains of nodes. In a larger
/// instance, forward-backward improvement also closes a wide gap faster.
pub(super) const MAX_BREAKOUT_NODES: usize = 2000;
pub(super) const MAX_BREAKOUT_NODE_STAGES: usize = 50_000;
/// The steps per unit of the Luby sequence. Most runs that succeed need fewer.
pub(super) const BREAKOUT_RESTART_UNIT: u64 = 1500;
/// A restart moves up to this many random nodes, and then forces up to this many moves out of overloaded stages.
pub(super) const MAX_RESTART_MOVES: usize = 30;
pub(super) const MAX_FORCED_MOVES: usize = 3;
/// Each run draws how many moves a step compares. A larger sample is too greedy, and stalls sooner.
pub(super) const MAX_SAMPLED_MOVES: usize = 6;
/// A random number of units is at most this, which spans the rows of most memories.
pub(super) const MAX_DRAWN_UNITS: i32 = 12;
/// A weight rises in steps of this divided by the root of the capacity, which is between counting an overload in units
/// and counting it in stages. It starts at a few steps.
pub(super) const WEIGHT_SCALE: i64 = 4096;
pub(super) const INITIAL_WEIGHT_STEPS: i64 = 3;
/// Weights decay, so that they reflect recent overloads.
pub(super) const RAISES_PER_WEIGHT_DECAY: u64 = 200;
pub(super) const WEIGHT_DECAY_PERCENT: i64 = 70;
/// A load costs this percentage of its resource's mean raise. Much more would forbid dividing a table at all.
pub(super) const LOAD_PRICE_PERCENT: i64 = 20;
pub(super) const STEPS_PER_PRICE_UPDATE: u64 = 16;

// Lazy clause generation.

/// Each part variable takes about 600 bytes.
pub(super) const MAX_PART_VARIABLES: usize = 400_000;
/// The conflicts per unit of the Luby sequence. Restarts undo poor early decisions.
pub(super) const RESTART_UNIT: u64 = 50;
/// Learned clauses slow propagation, so the first reduction comes at this count.
pub(super) const INITIAL_CLAUSE_LIMIT: usize = 4000;
/// Each reduction raises the limit by the increment, and to at least this percentage of the clauses that it kept.
pub(super) const CLAUSE_LIMIT_INCREMENT: usize = INITIAL_CLAUSE_LIMIT / 10;
pub(super) const CLAUSE_LIMIT_PERCENT: usize = 150;
/// Clauses with at most this literal block distance link few decisions, and are never deleted.
pub(super) const MAX_PERMANENT_LBD: u32 = 2;
/// The watchers of a view are split by value into this many lists, so that a small bound change visits few of them.
pub(super) const WATCHER_BUCKETS: usize = 8;
/// Limits the time of the recursive test for one redundant literal in a learned clause.
pub(super) const MAX_MINIMISATION_STEPS: u32 = 40;
/// The decay per conflict, which makes branching follow recent conflicts.
pub(super) const ACTIVITY_DECAY: f32 = 0.95;
/// Activities are rescaled once their increment exceeds this, long before an `f32` overflows.
pub(super) const MAX_ACTIVITY_BUMP: f32 = 1e20;
/// With tables, a node's activity grows this many times as fast as a part variable's, so that nodes are decided first.
pub(super) const NODE_ACTIVITY_FACTOR: f32 = 2.0;
/// With tables, the size of the largest assignment decays by this per conflict, so that its phases are replaced in time.
pub(super) const TARGET_PHASE_DECAY: f32 = 0.999;
/// Energetic reasoning is expensive and redundant, so it skips more calls while it prunes nothing: up to
/// `MAX_ENERGY_SKIPS` for each `WORK_PER_ENERGY_SKIP` that one call takes.
pub(super) const MAX_ENERGY_SKIPS: u32 = 200;
pub(super) const WORK_PER_ENERGY_SKIP: Work = 20_000;
/// Edge-finding pays only on the few tightest ranges whose slack is below this percentage of a stage.
pub(super) const EDGE_FINDING_RANGES: usize = 3;
pub(super) const EDGE_FINDING_SLACK_PERCENT: i64 = 60;
/// Disjunctions tighten windows late and force small nodes into few stages, so up to this size no call is skipped.
pub(super) const MAX_EAGER_ENERGY_NODES: usize = 200;
/// Limits the dense tableau of the assignment LP to 16 MB, and the part sizes that its set-up evaluates.
pub(super) const MAX_TABLEAU_SIZE: usize = 2_000_000;
pub(super) const MAX_EVALUATED_UNITS: i64 = 200_000;
/// The pivots of one call, enough to solve the LP from its first basis.
pub(super) const MAX_ASSIGNMENT_PIVOTS: usize = 1000;
/// The LP skips one more call for each two without a conflict, up to this many.
pub(super) const MAX_ASSIGNMENT_SKIPS: u32 = 5;
/// Assumption repair drifts from its guide, so it restores all assumptions after this many conflicts.
pub(super) const CONFLICTS_PER_REPAIR_ROUND: u64 = 150;
/// Each repair round draws from this range the divisor of a core's size that gives the number of assumptions to drop.
pub(super) const CORE_DROP_DIVISORS: RangeInclusive<usize> = 1..=5;
/// The budget of move minimisation for finding a core, and the smaller one for optional shrinking and improvement.
pub(super) const CORE_BUDGET: Work = 20_000_000;
pub(super) const CORE_SHRINK_BUDGET: Work = 2_000_000;

// Beam search.

/// The value of a used even stage shows only many levels later, so states are ranked in classes by that count.
pub(super) const STATE_CLASSES: usize = 16;
/// These keep dominance tests linear: the comparisons with states of equal items, and with the best states of a class.
pub(super) const MAX_EQUAL_KEY_COMPARISONS: usize = 64;
pub(super) const MAX_DOMINATING_STATES: usize = 256;
/// A state can have exponentially many stage loads, so a level visits only this many per state on average.
pub(super) const LOADS_PER_STATE: usize = 50;
/// States differ in their number of loads, so one may use up to this many equal shares of its level's remaining budget.
pub(super) const MAX_BUDGET_SHARES: usize = 4;
/// Truncating a layer sorts it, so that waits until it has this multiple of the beam width.
pub(super) const FIRST_TRUNCATION_WIDTHS: usize = 2;
/// The stage loads between two checks of the work budget, which limits how far a step overruns it.
pub(super) const LOADS_PER_STEP: usize = 500;
/// A search takes about six times the first and once the second, or 400 MiB in total.
pub(super) const MAX_LAYER_BYTES: usize = 32 << 20;
pub(super) const MAX_HISTORY_BYTES: usize = 200 << 20;
/// The levels scanned for the minimum load of a coupled resource. The windows cover most of what lies further.
pub(super) const LOOKAHEAD_LEVELS: usize = 64;
/// A constraint with more slack than this many levels is skipped, since the effects of one load rarely exceed that.
pub(super) const MAX_EFFECT_LEVELS: i64 = 2;
/// Gives a demand some value even if no scarce weight function counts it.
pub(super) const BASE_VALUE: f32 = 0.02;
/// Each search draws its priorities, so that a failure does not repeat. A node's size is raised to a power of up to 1
/// plus the bonus, and its position in the branching order varies by up to the noise, in stages.
pub(super) const MAX_SIZE_BONUS: f32 = 0.2;
pub(super) const MAX_ORDER_NOISE: f32 = 2.0;
/// The exponents of two uniform draws, which make a strong preference for urgent or for large nodes rare.
pub(super) const URGENCY_EXPONENT: i32 = 3;
pub(super) const SIZE_LEAD_EXPONENT: i32 = 2;
/// Concentrates a node's value on the weight functions with the highest utilization.
pub(super) const UTILIZATION_EXPONENT: i32 = 4;
/// The bonus of a node that is due is up to this multiple of its value. Its half-life is 1 stage plus up to the spread,
/// and it is dropped after `MAX_HALF_LIVES`, so that few nodes have one.
pub(super) const MAX_URGENCY_SCALE: f32 = 4.0;
pub(super) const HALF_LIFE_SPREAD: f32 = 4.0;
pub(super) const MAX_HALF_LIVES: f32 = 5.0;
/// In a large instance, one search per period has no margin, so that it can end in a proof, and every second search of
/// the other period uses urgency. The periods are coprime with each other and with 2, so all combinations occur.
pub(super) const EXACT_SEARCH_PERIOD: u32 = 3;
pub(super) const URGENCY_PERIOD: u32 = 5;
/// After an inconclusive search, the next gets about twice the work. That is an estimate, so the width's growth is capped.
pub(super) const MAX_WIDTH_GROWTH: f64 = 8.0;
/// A direction that is cheaper by `DIRECTION_COST_RATIO` gets `DIRECTION_WORK_RATIO` times the work of the other.
pub(super) const DIRECTION_COST_RATIO: f64 = 1.2;
pub(super) const DIRECTION_WORK_RATIO: f64 = 3.0;
/// No search is aborted before this much work, which limits what an early estimate of the cost can discard.
pub(super) const WORK_BEFORE_BEAM_ABORT: Work = 50_000_000;
/// Most solves end before column generation would pay.
pub(super) const WORK_BEFORE_COLUMN_GENERATION: Work = 2_000_000;
/// An LP then waits until its estimated work is within this multiple of the further work of beam search.
pub(super) const LP_WORK_PER_BEAM_WORK: Work = 4;
/// Finding dominators takes the distances between all nodes, and compares all pairs of nodes with a demand.
pub(super) const MAX_DOMINANCE_NODES: usize = 1000;
pub(super) const MAX_DOMINANCE_DEMANDING_NODES: usize = 300;

// Branch, bound and remember.

/// Each knapsack of the LP has a column for every unit of a stage's capacity.
pub(super) const MAX_LINE_CAPACITY: usize = 20_000;
/// A state takes about 60 bytes.
pub(super) const MAX_LINE_STATES: usize = 4_000_000;
/// With many small tasks, a state has too many stage loads for a complete search.
pub(super) const MAX_LINE_ENUMERATION_STEPS: usize = 200_000;
/// Every state is tested against every cached weight function.
pub(super) const MAX_LINE_FUNCTIONS: usize = 64;
/// The direction with fewer open states is likelier to finish, so its work is in inverse ratio to this power of them.
pub(super) const OPEN_STATES_EXPONENT: i32 = 2;
/// An LP costs as much as many states, so it gets this multiple of the search's work times its success rate. That
/// rate counts some prior successes, so that early failures do not stop the LP.
pub(super) const MAX_LP_WORK_PER_LINE_WORK: Work = 4;
pub(super) const PRIOR_LP_SUCCESSES: u64 = 10;
/// Most solves end before finding dominators and solving the first LP would pay.
pub(super) const WORK_BEFORE_LINE_SEARCH: Work = 1_000_000;
/// The simplex method treats a smaller infeasibility, reduced cost or pivot as zero.
pub(super) const LP_TOLERANCE: f64 = 1e-8;
/// Far above `LP_TOLERANCE`, so that it breaks ties, and too small to add up to `MIN_LP_OVERLOAD` in a pattern.
pub(super) const LP_COST_PERTURBATION: f64 = 1e-6;
/// A smaller excess over the bin count, in bins, may not survive the rounding of the weights.
pub(super) const MIN_LP_OVERLOAD: f64 = 2e-3;
/// These limit the time of one LP, the rounding errors of the basis inverse, and the time of pricing.
pub(super) const MAX_PIVOTS_PER_LP: usize = 2000;
pub(super) const MAX_PIVOTS_PER_BASIS: usize = 5000;
pub(super) const MAX_LP_COLUMNS: usize = 1500;

// Segments of a long program.

/// A shorter program is searched as a whole, and most solves end before this much work.
pub(super) const MIN_STAGES_FOR_SEGMENTS: i32 = 100;
pub(super) const WORK_BEFORE_SEGMENTS: Work = 200_000_000;
/// Nearby nodes share most ancestors, so one node is probed for this many stages.
pub(super) const STAGES_PER_PROBE: i32 = 5;
/// A probe's depth in stages, and its budget. Each sweep adds as much again. Later sweeps rarely raise the bound.
pub(super) const PROBE_DEPTH: i32 = 30;
pub(super) const PROBE_BUDGET: Work = 10_000_000;
pub(super) const PROBING_SWEEPS: i32 = 3;
/// Sweeps of large neighbourhood search take these lengths in turn: a long segment has more to gain, and costs more.
pub(super) const SEGMENT_LENGTHS: [i32; 3] = [20, 40, 80];
/// Successive segments start a random part of their length apart, so that they overlap and sweeps do not repeat.
pub(super) const MAX_SEGMENT_STRIDE_PERCENT: i32 = 67;
/// The beam width doubles after each cycle of lengths, until the memory limit of a layer decides it anyway.
pub(super) const INITIAL_SEGMENT_WIDTH: usize = 32;
pub(super) const MAX_SEGMENT_WIDTH_DOUBLINGS: usize = 16;

// The portfolio.

/// A round's budget grows with the work so far: short rounds end easy solves early, and long ones synchronise less.
pub(super) const ROUND_BUDGET: RangeInclusive<Work> = 500_000..=20_000_000;
pub(super) const TOTAL_WORK_PER_ROUND_BUDGET: Work = 8;
/// The work between two checks of whether another worker has already decided the round.
pub(super) const STEP_BUDGET: u64 = 200_000;
/// After this much work, LCG evidently has no quick answer.
pub(super) const QUICK_SOLVE_WORK: Work = 40_000_000;
/// Up to this many nodes with a demand, beam search is likely to end in a proof.
pub(super) const MAX_SMALL_NODES: usize = 150;
/// Beam search also suits an instance that one resource fills to this percentage, which is nearly bin packing.
pub(super) const BEAM_UTILIZATION_PERCENT: i64 = 90;
/// A gap is wide if it has at least one stage per this many stages of the incumbent.
pub(super) const STAGES_PER_WIDE_GAP: i32 = 100;
/// With disjunctions, the first schedule is sought at this multiple of the bound, and again after each failure.
pub(super) const HORIZON_GROWTH: i32 = 2;
/// The weight of a worker that gets a whole round's budget.
pub(super) const FULL_WEIGHT: u64 = 100;
/// Worker weights, in percent of one thread: LCG at the lower bound, LCG below the incumbent, and the heuristic.
/// By default LCG gets the most, since it is the exact method that supports every instance.
pub(super) const DEFAULT_WEIGHTS: [u64; 3] = [100, 70, 30];
/// Beam search found the incumbent, and may well improve it again.
pub(super) const BEAM_INCUMBENT_WEIGHTS: [u64; 3] = [100, 40, 60];
/// In a wide gap, the work goes to beam search, which aims at the bound, instead of LCG just below the incumbent.
pub(super) const WIDE_GAP_WEIGHTS: [u64; 3] = [100, 15, 155];
/// The instance suits beam search, which is then the likeliest source of a proof too.
pub(super) const BEAM_WEIGHTS: [u64; 3] = [30, 15, 155];
/// Except for the last open horizon of a large instance, where a second resource may cost the last stage.
pub(super) const LAST_HORIZON_WEIGHTS: [u64; 3] = [100, 15, 85];
/// Where branch, bound and remember applies, it gives nearly all proofs that take more than this much work. It has
/// the full weight, and the others keep the ratio of `BEAM_WEIGHTS`, in case it exceeds a limit.
pub(super) const QUICK_LINE_SOLVE_WORK: Work = 2_000_000;
pub(super) const WEIGHTS_BESIDE_LINE_SEARCH: [u64; 3] = [6, 3, 31];
/// In a long program, beam search gains more on segments than on the whole. Probing ends after a few sweeps.
pub(super) const NEIGHBOURHOOD_WEIGHT: u64 = 100;
pub(super) const MAX_BEAM_WEIGHT_BESIDE_SEGMENTS: u64 = 55;
pub(super) const PROBING_WEIGHT: u64 = 50;
/// The other workers rarely find placements that fill a memory to its last rows.
pub(super) const REPAIR_WEIGHT: u64 = 200;
/// The breakout method gets as much work as the search that would refute its horizon.
pub(super) const BREAKOUT_WEIGHT: u64 = 100;
/// With a hint, the breakout method and one search decide most queries within this work. The other searches then join,
/// since they are better at filling a memory of wide rows exactly.
pub(super) const GENERAL_WORKER_DELAY: Work = 40_000_000;
/// The first solve of the assignment LP takes about this much work, and most searches end before that.
pub(super) const WORK_BEFORE_ASSIGNMENT_LP: Work = 2_000_000;
/// The padded instance gives only bounds, so its worker gets half a thread.
pub(super) const PADDING_WEIGHT: u64 = 50;
/// Padding rarely raises the bound of a program that is shorter than this multiple of the stages added.
pub(super) const MIN_LENGTH_IN_PADDING: i32 = 8;
/// Most solves end before a search of the padded instance would pay.
pub(super) const WORK_BEFORE_PADDING: Work = 30_000_000;
/// Most searches end before symmetry breaking would pay. In a larger instance few nodes are equivalent, and it only
/// leads the search away from its preferred values.
pub(super) const CONFLICTS_BEFORE_SYMMETRY: u64 = 200;
pub(super) const MAX_SYMMETRY_NODES: usize = 100;
/// With tables, a relaxation can be harder than the next one, so the search moves on after this many conflicts.
pub(super) const CONFLICTS_PER_RELAXATION: u64 = 500;
/// With tables, the search can stall near an almost feasible placement, so the brancher is reset at this interval.
pub(super) const CONFLICTS_PER_RESET: u64 = 1500;

// HiGHS.

/// HiGHS starts after this much work, so that a short solve does not pay for building its model.
pub(super) const WORK_BEFORE_HIGHS: Work = 2_000_000_000;
/// A job is collected when the total work has grown by this factor, so a long solve starts few jobs.
pub(super) const HIGHS_INTERVAL_GROWTH: Work = 2;
/// A background job's budget is the work so far divided by this, so that collecting it need not wait for it.
pub(super) const TOTAL_WORK_PER_HIGHS_BUDGET: Work = 4;
/// The work of HiGHS per nonzero in each LP iteration, and per binary before it first checks its limits.
pub(super) const HIGHS_WORK_PER_NONZERO: u64 = 5;
pub(super) const HIGHS_WORK_PER_BINARY: u64 = 200_000;
/// A folded pair gets a column for the split of its limit only if that has few values, so that a branch decides much.
pub(super) const MAX_FOLD_SPLIT_RANGE: i32 = 3;
/// On a larger model HiGHS needs more than a gigabyte, and makes no progress.
pub(super) const MAX_HIGHS_BINARIES: usize = 300_000;
pub(super) const MAX_HIGHS_NONZEROS: usize = 2_000_000;
/// Above this many per-stage precedence rows, each link becomes one row over stage numbers. The LP relaxation is
/// weaker, but the model no longer grows with links times stages.
pub(super) const MAX_DISAGGREGATED_ROWS: usize = 2_000_000;

// Certificates.

/// The work of one proof search between two checks of the stop.
pub(super) const PROOF_ROUND_BUDGET: Work = 5_000_000;
/// A log of more literals takes over 200 MB, and is unlikely to fit in a file even after trimming.
pub(super) const MAX_PROOF_LOG_SIZE: usize = 10_000_000;
/// The time to a proof depends strongly on the first decisions, so the brancher is reset after this many conflicts.
pub(super) const CONFLICTS_BEFORE_PROOF_RESET: u64 = 1000;
/// Later resets are at least the conflicts so far divided by this apart, so that a long proof can finish.
pub(super) const PROOF_RESET_DIVISOR: u64 = 2;
/// With more nodes, the knapsack of an LP weight function could exceed the checker's limit.
pub(super) const MAX_LP_PROOF_NODES: usize = 2000;
/// Most proofs need only the first search. One with LP weight functions joins it after the first count of rounds, and
/// one for weaker bounds after the second, in case neither finishes.
pub(super) const ROUNDS_BEFORE_LP_PROOF: u64 = 40;
pub(super) const ROUNDS_BEFORE_WEAKER_PROOF: u64 = 200;

// Queries of the analyses.

/// A model with untightened windows needs less trust, but above this size other solvers may take hours on it.
pub(super) const MAX_PLAIN_BINARIES: usize = 600;
/// The tenths of the time that minimising moves gets. The rest is for keeping table entries in their stages.
pub(super) const MOVE_SEARCH_TENTHS: u32 = 9;
/// Limits on the HiGHS model for the fewest moves, which keep it within about 500 MiB.
pub(super) const MAX_MOVES_BINARIES: usize = 60_000;
pub(super) const MAX_MOVES_NONZEROS: usize = 400_000;
/// That HiGHS run proves nothing, so it ends after this many LP iterations.
pub(super) const MAX_MOVES_LP_ITERATIONS: u64 = 5000;
/// The work of a refutation between two polls of the stop, about 5 ms.
pub(super) const REFUTATION_WORK_PER_POLL: Work = 5_000_000;

// Latency and power.

/// The stage solver gets this fraction of the time for the relaxation to time slots, and HiGHS the rest.
pub(super) const RELAXATION_TIME_DIVISOR: u32 = 2;
/// A sweep makes room for the next one in the other direction, but the slot count rarely falls after the first few.
pub(super) const MAX_COMPACTION_SWEEPS: usize = 8;
/// A restriction to the fewest parts proves nothing if it is infeasible, so each gets only this fraction of the time.
pub(super) const RESTRICTION_TIME_DIVISOR: u32 = 8;
/// The work of the search for a latency with groups, after which HiGHS takes over, and the work between two polls of
/// the deadline.
pub(super) const LATENCY_SEARCH_BUDGET: Work = 3_000_000_000;
pub(super) const LATENCY_SLICE_BUDGET: Work = 5_000_000;
/// Keeps the clauses of that search within about 100 MiB.
pub(super) const MAX_LATENCY_CLAUSES: usize = 500_000;
/// Keeps HiGHS within about 500 MiB on the model of an objective.
pub(super) const MAX_OBJECTIVE_NONZEROS: usize = 600_000;
