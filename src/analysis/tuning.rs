//! The tuning constants of the analyses. They trade time against completeness; no claim's correctness depends on them.
//!
//! A work limit is in the solver's deterministic work units, each about a nanosecond.

use std::ops::RangeInclusive;
use std::time::Duration;

// Queries.

/// Initial timeout of one feasibility query. It is short, so that a hard query cannot starve the easy ones.
pub const INITIAL_TIMEOUT: Duration = Duration::from_millis(250);
/// Each retry multiplies the timeout by this, so all earlier attempts together cost at most a third of the last one.
pub const TIMEOUT_GROWTH_FACTOR: u32 = 4;
/// Up to this many blocks, the solver's uninterruptible setup is fast even if every pair of blocks is dependent.
pub const MAX_BLOCKS_FOR_INLINE_SETUP: usize = 2000;
/// Limit on the total block count of concurrent queries, which bounds their memory.
pub const MAX_CONCURRENT_BLOCKS: usize = 16_000;
/// The work limit of a size search's probes, which starts at a few milliseconds. It grows whenever a full query finds a
/// placement that a probe missed.
pub const PROBE_WORK: RangeInclusive<u64> = 1_000_000..=50_000_000;
pub const PROBE_WORK_GROWTH_PERCENT: u64 = 150;
/// After such a placement, probes reach this multiple of its gain further.
pub const GALLOP_FACTOR: u64 = 4;
/// A bisection for the upper bound has several queries that time out, so each gets only this fraction of the timeout.
pub const UPPER_BOUND_TIMEOUT_DIVISOR: u32 = 32;
/// `capacity` keeps the placement of each unfinished table as its hint, while they have at most this many blocks in all.
pub const MAX_HINT_BLOCKS: usize = 1_000_000;

// Conflict minimization.

/// Default time limit for minimizing a core, which keeps an explanation interactive.
pub const CORE_MINIMIZATION_TIMEOUT: Duration = Duration::from_secs(3);
/// Feasible queries required before speculation can start, so that their mean time is a usable estimate.
pub const MIN_FEASIBLE_SAMPLES: usize = 10;
/// Speculation only pays once a refutation takes this many times the mean time of a feasible query.
pub const SLOW_REFUTATION_FACTOR: u32 = 10;
/// A query that outlasts this many times that mean is rarely feasible, so speculation assumes that it is infeasible.
pub const SPECULATION_TIMEOUT_FACTOR: u32 = 5;
/// Above this product of core blocks and arcs, listing every block is faster than finding the linking blocks.
pub const MAX_LINKING_STEPS: usize = 30_000_000;

// The steps of an explanation.

/// The last step adds all remaining rules, so that the steps can be read at a glance.
pub const MAX_STEP_COUNT: usize = 8;
/// One relaxation gets 1 / this of the remaining time, so that a hard one leaves time for the others.
pub const STEP_QUERY_TIME_DIVISOR: u32 = 4;

// What-if.

/// Above this many non-transitive dependencies, trying each is too slow, so only variables are tried.
pub const MAX_SINGLE_DEPENDENCIES: usize = 100_000;
/// Work limit for refuting a batch of changes. Splitting the batch is cheaper than a longer search.
pub const BATCH_WORK_LIMIT: u64 = 50_000_000;
/// A smaller batch is usually half of one with several savings. If counting proves the bound, it is split untested.
pub const MIN_BATCH_SIZE: usize = 4;

// Diff.

/// More candidate causes than this at the deadline explain nothing and are slow to print, so none is reported.
pub const MAX_UNMINIMIZED_CAUSES: usize = 50_000;
/// Cost steps compared between two memory layouts. Beyond that the layout stays a candidate, which the solver decides.
pub const MAX_COMPARED_COST_STEPS: usize = 200;

// Plan.

/// Timeout for the unedited program. If that fits, listing all its dependencies is avoided.
pub const UNEDITED_QUERY_TIMEOUT: Duration = Duration::from_millis(100);
/// Initial timeout of the planner's queries, which is shorter than [`INITIAL_TIMEOUT`] because there are thousands.
pub const INITIAL_PLAN_TIMEOUT: Duration = Duration::from_millis(100);
/// Timeout of a query while tables grow in proportion. That step needs no proof.
pub const JOINT_GROWTH_TIMEOUT: Duration = Duration::from_millis(50);
/// Timeout for solving the edited program. It starts from a valid placement, so it only looks for a shorter one.
pub const EDITED_SOLVE_TIMEOUT: Duration = Duration::from_millis(200);
/// Work limit of a query that minimizes a core. Reaching it only leaves the core larger.
pub const CORE_WORK_LIMIT: u64 = 3_000_000;
/// Window of the moving average of how often a rule occurs in cores. A short one makes consecutive cores differ.
pub const RECENT_CORE_COUNT: f32 = 4.0;
/// That average is rounded to this many levels, so that rules of similar frequency keep their order.
pub const CORE_FREQUENCY_LEVELS: f32 = 10.0;
/// Swaps after which the local search for a hitting set yields to the exact search.
pub const MAX_LOCAL_SEARCH_SWAPS: usize = 1000;
/// Time limit for finding a smallest plan directly, before all edits are pruned to have any plan.
pub const BOTTOM_UP_TIMEOUT: Duration = Duration::from_secs(1);
/// Limits the enumeration of hitting sets to about a second. The local search and HiGHS suit larger plans better.
pub const MAX_ENUMERATION_STEPS: usize = 500_000_000;
/// The steps that it counts for one call of the relaxation, and between two polls of the stop.
pub const CORE_GENERATION_STEPS: usize = 100_000;
pub const ENUMERATION_STEPS_PER_POLL: usize = 100_000;
/// This many hitting sets are checked before all are enumerated, since one of the first is often a plan.
pub const PROBED_SET_COUNT: usize = 4;
/// One hitting set may be far easier to place than another, so their timeouts are divided by this.
pub const SET_TIMEOUT_DIVISOR: u32 = 4;
/// A call of the relaxation is quadratic in the blocks and the stages, and linear in the links. Above these limits it
/// saves little over the solver.
pub const MAX_RELAXATION_BLOCKS: usize = 1000;
pub const MAX_RELAXATION_STAGES: u32 = 128;
pub const MAX_RELAXATION_LINKS: usize = 100_000;
/// The relaxation keeps this many resources, whose amounts then fit in two SIMD registers.
pub const RELAXATION_RESOURCES: usize = 8;
/// The estimated number of edits in the core of a count, which makes an explanation prefer a chain.
pub const COUNT_EXPLANATION_COST: usize = 20;
/// Up to this many hitting sets are faster to check one by one than to exclude by cores of about 100 queries each.
pub const MAX_SETS_TO_CHECK: usize = 300;
/// The search spends at most 1 / this of its time on smaller plans, which leaves most of it for the lower bound.
pub const SWAP_TIME_DIVISOR: u32 = 3;
/// A plan that still has more edits than this at the deadline is useless and slow to print, so it is not reported.
pub const MAX_UNPRUNED_EDITS: usize = 1000;

// Each phase of `plan` gets a percentage of the remaining time, so that the later phases always get some.

/// Finding any plan, without which there is no result.
pub const FIRST_PLAN_PERCENT: u32 = 90;
/// Explaining why no plan exists.
pub const REASON_PERCENT: u32 = 50;
/// Minimizing the number of edits. It is halved if alternatives or trade-offs follow.
pub const IMPROVE_PERCENT: u32 = 90;
/// Looking for an equally small plan without a `shrink_block` edit.
pub const PREFERRED_PLAN_PERCENT: u32 = 40;
/// Finding smaller plans of riskier classes, divided among the remaining classes.
pub const TRADE_OFF_PERCENT: u32 = 70;
/// Finding alternative plans.
pub const ALTERNATIVES_PERCENT: u32 = 60;
/// Proving that each edit is needed, divided among the remaining plans.
pub const PRUNE_PERCENT: u32 = 50;
/// Minimizing the amounts of the edits, divided among the remaining plans.
pub const REGROW_PERCENT: u32 = 90;

// Text, sized to fit one terminal screen.

/// Default line width in characters.
pub const LINE_WIDTH: usize = 110;
/// Lines of a list before it is truncated.
pub const MAX_LIST_LINES: usize = 36;
/// Names of tables or fields in one sentence.
pub const MAX_LISTED_NAMES: usize = 4;
/// Ranges of stages in one sentence.
pub const MAX_LISTED_RANGES: usize = 8;
/// Users listed for each resource of an overflow.
pub const LARGEST_USER_COUNT: usize = 3;
/// A core of up to this many blocks is readable without a summary.
pub const MAX_BLOCKS_WITHOUT_SUMMARY: usize = 12;
/// Stage ranges for each resource in the summary of a core.
pub const MAX_SUMMARY_RANGES: usize = 8;
