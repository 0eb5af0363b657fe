//! A problem's model as a file for another solver.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;

use super::{CostModel, CostTerms, Labels, build_model, compute_scale, count_binaries, get_last_node};
use crate::milp::{ModelBuilder, ModelFormat, ModelSize, ModelWriter};
use crate::model::{
    Error, MAX_EXPORTED_BINARIES, MAX_EXPORTED_COLUMNS, MAX_STAGE, Objective, Order, Problem, Result, Setting, Stop,
};
use crate::solver::heuristics::{ListScheduler, schedule_greedily};
use crate::solver::{Instance, Node, Obstacle, Stage, TableSize, tighten};

const LEGEND: [&str; 12] = [
    "stages: the number of stages.  within(n): 1 if it is at most n.",
    "by(b,t): 1 if block b is in stage t or earlier; it is 0 before b's first such column and 1 after its last.",
    "stage(b): the stage of block b. `stagefit verify` reads a solution from these columns and from units(b,t).",
    "Blocks that must share a stage go by the first of them. A name that had to change ends in #number.",
    "uses(r,t): 1 if even stage t may use resource r.",
    "path(r,b,t), load(r,t,p): the load of shared resource r in stage t, from block b on and in pipeline p.",
    "Rows order(a,b,..): b depends on a.  last(b,n): the stage count covers b and its successors.",
    "Rows per_stage(r,t), per_fold(r,t), even_stages(r): the chip's limits.",
    "Rows along(..), heaviest(..): a shared load is that of the heaviest path.",
    "millions_..: the whole millions of a large amount.",
    "carry(n), rows digit..: a row with large coefficients is split by digits, so that no unit hides in a tolerance.",
    "Rows window_..: no stage is left for this block, so the model is infeasible.",
];

const TABLE_LEGEND: [&str; 5] = [
    "A divisible table b starts in the stage of b, and has no part after that of b@last.",
    "part(b,t): 1 if it has a part in stage t.  units(b,t): the entries there, in its units; the last need not be full.",
    "rows(b,r,k,t): the rows that this part takes for the table's k-th memory in resource r, from 0.",
    "partial_row(b,r,k,a,t): 1 if it also takes a row in part, with amount a.  so_far(b,t): its units up to stage t.",
    "Rows entries(b): all are placed.  between(b,t), starts(b,t): where parts lie.  memory(..): the rows hold the units.",
];

const DISJUNCTION_LEGEND: &str = "second(n): 1 if the n-th pair of orders keeps its second, in rows or(n,a,b,t), and 0 if \
    its first, in rows either(n,a,b,t). Blocks that must be apart, and nests, give such pairs.";

const START_TIME_LEGEND: &str = "latency: in cycles.  start(t): the cycle in which stage t starts.  elapsed(b,t): at most \
    the cycles from the start of b's stage to that of stage t.  Rows delay(a,b,t): b waits for a.";

const GROUP_LEGEND: &str = "latency, latency(p): in cycles, in all and in pipeline p.  match(p,t): 1 if stage t starts a \
    group.  delayed(p,t): 1 if it has a match or an action delay.  begun(p,b,t): 1 if b's group starts by stage t.  \
    waits(p,b): 1 if b has an action dependency within its group.  extra(p,k,t): 1 if the group that starts in stage t has \
    the k-th extra delay.  covered(p,k,t): at most 1 if the group of stage t has it, and else 0.";

const POWER_LEGEND: &str = "power: in milliwatts.  path_power(b), power(p): that of the heaviest path from block b on, and \
    in the p-th pipeline.";

/// How to export.
#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    /// What the model minimises.
    pub objective: Objective,
    /// The maximum stage count of the model. `None` is the heuristic's count or, for latency and power, the chip's.
    pub stages: Option<u32>,
    /// Derives each block's window from dependencies and pins alone, so that no result depends on the tightening.
    pub plain: bool,
    /// Once it is due, [`Export::write`] fails. The tightening gets a third of the time, and may be cut short.
    pub stop: Stop,
}

/// A problem's model, or why it needs none.
#[derive(Debug)]
pub enum Formulated<T> {
    /// The model, which may still be infeasible.
    Model(T),
    /// One block, group or cycle shows that no placement exists.
    Infeasible(Obstacle),
}

impl<T> Formulated<T> {
    /// The model, if there is one.
    pub fn model(self) -> Option<T> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }
}

/// An integer program whose optimum is the minimum of an objective over the placements within its horizon.
#[derive(Debug)]
pub struct Export {
    instance: Instance,
    labels: Labels,
    min_stages: Stage,
    horizon: Stage,
    /// `None` for the stage count.
    cost_model: Option<CostModel>,
    has_cuts: bool,
    comments: Vec<String>,
    stop: Stop,
}

impl Export {
    /// Prepares the model, or finds at once that no placement exists.
    pub fn new(problem: &Problem, options: &ExportOptions) -> Result<Formulated<Self>> {
        let (order, objective) = (problem.compute_order()?, options.objective);
        problem.check_costs(objective)?;
        let mut instance = match Instance::new(problem, &order) {
            Ok(instance) => instance,
            Err(obstacle) => return Ok(Formulated::Infeasible(*obstacle)),
        };
        let stage_limit = (objective != Objective::Stages).then(|| problem.get_stage_limit(objective, options.stages));
        let horizon = choose_horizon(&instance, stage_limit.transpose()?.or(options.stages));
        let stop = &options.stop;
        let (min_stages, windows) = if options.plain {
            (instance.compute_window_bound(), "plain windows")
        } else {
            let min_stages = tighten(&mut instance, &stop.take_fraction(1, 3));
            if objective == Objective::Stages {
                limit_idle_stages(&mut instance);
            }
            (min_stages, "tightened windows")
        };
        check_horizon(&instance, horizon)?;
        let cost_model = CostModel::new(problem, &order, &instance, objective, horizon as u32)?;
        let mut export = Self::of(problem, &order, instance, min_stages..horizon, windows, stop);
        export.comments.extend(cost_model.iter().map(|model| match model.terms {
            CostTerms::StartTimes(_) => START_TIME_LEGEND.into(),
            CostTerms::Groups(_) => GROUP_LEGEND.into(),
            CostTerms::Power(_) => POWER_LEGEND.into(),
        }));
        Ok(Formulated::Model(Self { cost_model, has_cuts: !options.plain, ..export }))
    }

    /// The size must have passed [`check_size`].
    pub(crate) fn of(
        problem: &Problem,
        order: &Order,
        instance: Instance,
        Range { start: min_stages, end: horizon }: Range<Stage>,
        what: &str,
        stop: &Stop,
    ) -> Self {
        let labels = Labels::new(problem, order);
        let title = format!("stagefit: at most {horizon} stages on {}", Setting::from(problem));
        let mut comments: Vec<String> = [title.as_str(), what].into_iter().chain(LEGEND).map(String::from).collect();
        let scales = instance.used_resources().map(|(id, _)| (&labels.resources[id], compute_scale(&instance, id)));
        comments.extend(scales.filter(|&(_, scale)| scale > 1).map(|(name, scale)| {
            format!("{name} is counted in units of {scale}, which divides every demand; its limits are rounded down.")
        }));
        comments.extend(instance.has_disjunctions().then(|| DISJUNCTION_LEGEND.into()));
        comments.extend(TABLE_LEGEND.into_iter().filter(|_| !instance.tables.is_empty()).map(String::from));
        comments.extend(instance.tables.iter().map(|table| {
            let (name, TableSize { entries, unit, units, max_part_units, .. }) =
                (&labels.blocks[table.block.index()], table.size);
            format!(
                "Table {name}: {entries} entries, in {units} units of {unit}; a part holds at most {max_part_units} units."
            )
        }));
        Self { instance, labels, min_stages, horizon, cost_model: None, has_cuts: false, comments, stop: stop.clone() }
    }

    /// The maximum stage count of the model.
    pub fn horizon(&self) -> u32 {
        self.horizon as u32
    }

    /// Writes the model while it is built, so that it is never in memory.
    pub fn write(&self, format: ModelFormat, out: &mut dyn Write) -> io::Result<ModelSize> {
        let Self { instance, labels, min_stages, horizon, cost_model, has_cuts, comments, stop } = self;
        let build = |model: &mut ModelBuilder| {
            let mut layout = match cost_model {
                None => build_model(model, instance, labels, *min_stages, *horizon)?,
                Some(costs) => {
                    let range = if *has_cuts { costs.range.clone() } else { 0..=*costs.range.end() };
                    costs.build(model, (instance, labels), *min_stages, range, *has_cuts)?
                }
            };
            layout.add_stage_numbers(model, &labels.list_node_names(instance)).map(drop)
        };
        ModelWriter { build: &build, comments, stop }.write(format, out)
    }
}

/// The `requested` stage count capped at `MAX_STAGE`, or else an upper bound on the optimum.
pub(super) fn choose_horizon(instance: &Instance, requested: Option<u32>) -> Stage {
    requested.map_or_else(|| find_upper_bound(instance), |stages| stages.min(MAX_STAGE) as Stage)
}

pub(super) fn check_horizon(instance: &Instance, horizon: Stage) -> Result<()> {
    check_size(instance, horizon)
        .map_err(|cause| Error::too_large(format!("{cause}; ask for fewer than {horizon} stages")))
}

/// Fails if the model would exceed the export limits, without building it.
pub(crate) fn check_size(instance: &Instance, horizon: Stage) -> Result<(), String> {
    let binaries = count_binaries(instance, horizon);
    let stages =
        |first: Node, last: Node| (instance.windows[last].last(horizon) + 1 - instance.windows[first].head).max(0);
    // In each stage of its window, a user of a shared resource has a potential, and a table a part with units.
    let shared = instance.used_resources().filter(|(_, resource)| resource.sharing.is_some());
    let potentials = shared.flat_map(|(_, it)| &it.users).map(|user| stages(user.node, get_last_node(instance, user)));
    let parts = instance.tables.iter().map(|table| 2 * stages(table.first, table.last));
    let columns = binaries + potentials.chain(parts).map(|count| count as usize).sum::<usize>();
    let sizes = [(binaries, "binaries", MAX_EXPORTED_BINARIES), (columns, "variables", MAX_EXPORTED_COLUMNS)];
    sizes.into_iter().find(|&(size, _, limit)| size > limit).map_or(Ok(()), |(size, what, limit)| {
        Err(format!("the model would have at least {size} {what}, more than the limit of {limit}"))
    })
}

/// The best heuristic stage count or, if the heuristics fail, a horizon within which a placement exists if any does.
fn find_upper_bound(instance: &Instance) -> Stage {
    let placements = [schedule_greedily(instance), ListScheduler::from_windows(instance).build_schedule()];
    let best = placements.iter().flatten().map(|placed| instance.count_stages(&placed.stages)).min();
    best.unwrap_or_else(|| instance.compute_sufficient_horizon())
}

/// Caps the windows, so that one long lag or late pin does not widen all of them. At least one optimal placement
/// remains: a node that is idle for longer after the folds could move to an empty odd stage.
fn limit_idle_stages(instance: &mut Instance) {
    let units: i64 = instance.tables.iter().map(|table| i64::from(table.size.units)).sum();
    let longest_wait = 2 * (instance.len() as i64 + units);
    let (folds, first_nodes) = (instance.compute_fold_end(), instance.tables.iter().map(|table| table.first));
    let first_nodes: HashSet<Node> = first_nodes.collect();
    let is_free = |&node: &Node| {
        instance.ended[node].is_none() && !first_nodes.contains(&node) && !instance.disjunctions.involves(node)
    };
    for node in instance.nodes().filter(is_free).collect::<Vec<_>>() {
        let ready = instance.compute_earliest(node, |before| instance.windows[before].deadline).max(folds);
        let deadline = &mut instance.windows[node].deadline;
        *deadline = (i64::from(ready) + longest_wait).min((*deadline).into()) as Stage;
    }
}
