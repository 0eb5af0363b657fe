//! One page that shows a result. Every judgement is made here, by the solver's and the verifier's code, so the page's
//! script only draws. `page/types.d.ts` describes the JSON that passes between the two.

mod escape;
mod faults;
mod html;
mod layout;
mod listing;
mod markdown;
mod program;
mod svg;

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use crate::analysis::{Chain, Obstacles, Overflow, Pin, Plans, Reason, Step, explain, explain_steps};
use crate::checker::placement::{Given, Verdict};
use crate::model::{Assumption, Build, Control, Limits, Order, Placement, Problem, Result};
use crate::solver::{Options, Outcome, RunOptions, SolveSummary};
#[cfg(feature = "cli")]
pub(crate) use escape::format_code_span;
use layout::PlacementLayout;
use listing::DependencyListing;
pub(crate) use markdown::DiffComment;
use program::Outline;

/// All that the HTML report shows. Serialised, it is the data that the page is built on.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// What the page calls the program. It starts empty.
    pub title: String,
    chip: String,
    control: Control,
    assumptions: Vec<Assumption>,
    /// Both are set for the tables that a compiler made.
    build: Option<Build>,
    caveat: Option<&'static str>,
    /// In cycles, by pipeline. Empty unless it is a build that has one.
    compiler_latency: IndexMap<String, u64>,
    /// It comes with the reason.
    overflow: Option<Overflow>,
    /// Whether it is a build whose compiler failed in table placement.
    failed_build: bool,
    #[serde(flatten)]
    summary: SolveSummary,
    chip_stages: Option<u32>,
    fits_chip: Option<bool>,
    /// The requested stages, and whether the program fits them. If not, the reason is for this number.
    max_stages: Option<u32>,
    fits_max_stages: Option<bool>,
    /// Every list of loads or demands is in this order.
    resources: Vec<NamedLimits>,
    /// `None` for a bound of at most 1, or if there was no time.
    reason: Option<DescribedReason>,
    /// The lower bound in steps. Empty for a bound of at most 1, or if there was no time.
    steps: Vec<Step>,
    /// The edits that make the program fit, if it does not and the caller looked for them.
    pub plan: Option<Plans>,
    /// What keeps a P4 program from running in one pass. It comes with the reason.
    #[serde(flatten)]
    pub obstacles: Option<Obstacles>,
    /// `None` if there is no block, or if the dependencies contradict each other.
    longest_chain: Option<Chain>,
    /// Whether that chain is as long as the solver's placement, so that more resources would not save a stage.
    chain_equals_optimum: bool,
    /// The solver's placement.
    best: Option<PlacementLayout>,
    /// Another tool's placement.
    given: Option<PlacementLayout>,
    given_is_compilers: bool,
    #[serde(flatten)]
    program: Outline,
    #[serde(flatten)]
    listing: DependencyListing,
}

#[derive(Clone, Debug, Serialize)]
struct NamedLimits {
    name: String,
    #[serde(flatten)]
    limits: Limits,
}

#[derive(Clone, Debug, Serialize)]
struct DescribedReason {
    #[serde(flatten)]
    reason: Reason,
    /// What it rests on, besides dependencies.
    rules: Vec<String>,
}

impl Report {
    /// Describes `outcome`, which must be that of `problem`, and judges the `given` placement against it.
    /// The reason for the bound is shrunk until `options.stop`.
    ///
    /// ```
    /// use stagefit::{Input, Options, Problem, Report, solve};
    ///
    /// let input = Input::read("instances/four-blocks".as_ref(), None)?;
    /// let problem = Problem::new(&input.program, &input.chip, input.control)?;
    /// let outcome = solve(&problem, &Options::default())?;
    /// let mut page = Vec::new();
    /// Report::new(&problem, &outcome, None, &Options::default())?.write_html(&mut page)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(problem: &Problem, outcome: &Outcome, given: Option<&Placement>, options: &Options) -> Result<Self> {
        let given = given.map(|given| Given::new(problem, given.clone()));
        let report = Self::of_placements(Arc::new(problem.clone()), outcome, given.as_ref())?;
        let (report, options) =
            (report.within(options.max_stages).with_dependencies(outcome)?, options.to_run_options());
        report.with_steps(outcome, &options.take_time_fraction(1, 3))?.with_reason(outcome, &options)
    }

    /// The first of the four phases of [`Self::new`], for a caller with a deadline. Each phase gives a page, which says what
    /// it lacks. On a program with millions of dependencies, the others take seconds.
    pub fn of_placements(problem: Arc<Problem>, outcome: &Outcome, given: Option<&Given>) -> Result<Self> {
        outcome.check_is_of(&problem)?;
        let chip = problem.chip();
        Ok(Self {
            title: String::new(),
            chip: chip.name.clone(),
            control: problem.control(),
            assumptions: problem.assumptions().into(),
            build: problem.build().cloned(),
            caveat: problem.build().map(Build::get_caveat),
            compiler_latency: problem.get_compiler_latency(),
            overflow: None,
            failed_build: problem.has_failed_build(),
            summary: outcome.summary(),
            chip_stages: chip.stages,
            fits_chip: outcome.summary().fits(chip.stages),
            max_stages: None,
            fits_max_stages: None,
            resources: chip
                .resources
                .iter()
                .map(|(name, &limits)| NamedLimits { name: name.clone(), limits })
                .collect(),
            reason: None,
            steps: Vec::new(),
            plan: None,
            obstacles: None,
            longest_chain: None,
            chain_equals_optimum: false,
            best: outcome.placement.as_ref().map(|best| {
                let verdict = Verdict::from_verified(&problem, best.stage_count(), outcome.loads.clone());
                PlacementLayout::new(&problem, best, &verdict, outcome)
            }),
            given: given.map(|given| PlacementLayout::new(&problem, &given.placement, &given.verdict, outcome)),
            given_is_compilers: given
                .is_some_and(|given| Some(&given.placement) == problem.compiler_placement().as_ref()),
            program: Outline(problem),
            listing: DependencyListing::default(),
        })
    }

    /// Sets the number of stages that the report says the program fits or not.
    pub fn within(self, max_stages: Option<u32>) -> Self {
        Self { max_stages, fits_max_stages: max_stages.and(self.summary.fits(max_stages)), ..self }
    }

    /// Adds each block's dependencies, and the longest chain.
    pub fn with_dependencies(self, outcome: &Outcome) -> Result<Self> {
        let problem = &self.program.0;
        outcome.check_is_of(problem)?;
        let order = problem.compute_order()?;
        let listing = DependencyListing::new(&problem.dependencies(), &order, outcome.placement.as_ref());
        let longest_chain = find_longest_chain(problem, &order);
        let chain_stages = longest_chain.as_ref().map(|chain| 1 + chain.links.iter().map(|link| link.lag).sum::<u32>());
        let chain_equals_optimum = chain_stages.is_some() && chain_stages == outcome.stages;
        Ok(Self { longest_chain, chain_equals_optimum, listing, ..self })
    }

    /// Adds the lower bound in steps, as many as are solved by `options.stop`.
    pub fn with_steps(self, outcome: &Outcome, options: &RunOptions) -> Result<Self> {
        Ok(Self { steps: explain_steps(&self.program.0, outcome, options)?, ..self })
    }

    /// Adds the reason for the bound, shrunk until `options.stop`.
    pub fn with_reason(self, outcome: &Outcome, options: &RunOptions) -> Result<Self> {
        let overflow_options = options.take_time_fraction(1, 3);
        let overflow = Overflow::of(&self.program.0, &overflow_options)?;
        let reason = explain(&self.program.0, outcome, self.max_stages, options)?.reason.map(DescribedReason::from);
        Ok(Self { reason, overflow, obstacles: Obstacles::of(&self.program.0, options)?, ..self })
    }
}

fn find_longest_chain(problem: &Problem, order: &Order) -> Option<Chain> {
    let chains = order.find_positive_cycle().is_none().then(|| order.find_chains(|_| Some(0)))?;
    Some(Chain::ending_at(problem, &chains, chains.find_last_point()?))
}

impl From<Reason> for DescribedReason {
    fn from(reason: Reason) -> Self {
        let rules = match &reason {
            Reason::Chain(chain) => chain.pins.iter().map(Pin::to_string).collect(),
            Reason::Core(core) => core.rules(),
            Reason::Obstacle(obstacle) => vec![obstacle.to_string()],
        };
        Self { reason, rules }
    }
}
