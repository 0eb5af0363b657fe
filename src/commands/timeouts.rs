//! How the commands divide their time limit. A percentage is of the time that remains when the step starts.

use std::time::Duration;

/// Total time that optional work may take after the time limit or a signal.
pub const GRACE_PERIOD: Duration = Duration::from_millis(300);

/// The solve of `solve --proof` and `bound --proof`. The rest is for the certificate.
pub const SOLVE_BEFORE_PROOF_PERCENT: u32 = 90;
/// The solve of `explain` and `report`. The rest is for the reason.
pub const SOLVE_BEFORE_REASON_PERCENT: u32 = 70;
/// The first solve of `what-if`. The rest is for the changes.
pub const SOLVE_BEFORE_CHANGES_PERCENT: u32 = 50;
/// The solves of the old and the new program in `diff`. Each gets about a third of the limit, as do the causes.
pub const DIFF_SOLVE_PERCENTS: [u32; 2] = [35, 55];
/// Shrinking a report's core under an explicit time limit. The rest is for describing the core.
pub const REPORT_CORE_PERCENT: u32 = 75;
/// The steps of `explain` and `report` under an explicit time limit. The rest is for the core.
pub const STEPS_PERCENT: u32 = 40;
/// The plan of a report under an explicit time limit. The rest is for the reason.
pub const REPORT_PLAN_PERCENT: u32 = 50;
/// Minimising the moves from the compiler's placement under an explicit time limit.
pub const MOVES_PERCENT: u32 = 50;

/// Finding the resources that a build overflows.
pub const OVERFLOW_TIMEOUT: Duration = Duration::from_millis(400);
/// Counting a program's stages without its obstacles, in `graph` and `convert`, which otherwise run no solver.
pub const OBSTACLES_TIMEOUT: Duration = Duration::from_secs(1);
/// The maximum time that a certificate which times out leaves for the written argument.
pub const ARGUMENT_RESERVE: Duration = Duration::from_secs(5);

// An explicit time limit replaces each of the following.

/// All the solves that compare a build with its program.
pub const COMPARISON_TIMEOUT: Duration = Duration::from_secs(2);
/// Shrinking a build's core. A build is explained after each compile, so the result should take under a second.
pub const BUILD_CORE_TIMEOUT: Duration = Duration::from_millis(800);
/// The steps of `explain`. Only a program whose relaxations are hard takes this long.
pub const STEPS_TIMEOUT: Duration = Duration::from_secs(3);
/// The steps of a report.
pub const REPORT_STEPS_TIMEOUT: Duration = Duration::from_secs(2);
/// The plan of a report for a program that does not fit.
pub const REPORT_PLAN_TIMEOUT: Duration = Duration::from_secs(4);
/// Shrinking a report's core, so that the page follows the solve within a second.
pub const REPORT_CORE_TIMEOUT: Duration = Duration::from_millis(600);
/// Minimising the moves from the compiler's placement.
pub const MOVES_TIMEOUT: Duration = Duration::from_secs(1);
/// Improving a plan once there is one.
pub const PLAN_IMPROVEMENT_TIMEOUT: Duration = Duration::from_millis(4500);
/// `bound` gives this percentage of the time to latency or power, which take longer to prove than the stages.
pub const OBJECTIVE_PERCENT: u32 = 75;
