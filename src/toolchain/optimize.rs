//! `optimize`: compiles, bounds, steers and compiles again.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::search::{EntryMaximizer, Incumbent, LatencyMinimizer, Scheduler, Search, StageMinimizer};
use super::{
    Backend, Baseline, Candidate, CompileOutcome, CompileProgress, CompileRecord, Compiler, CompilerSettings,
    MaximizedTable, Optimization, OptimizedObjective, PatchRequest, Resize, Steering, create_workspace, has_block,
};
use crate::analysis::capacity;
use crate::model::{Error, MAX_ENTRIES, Objective, OptionName, Problem, Result, find_name, format_list};
use crate::solver::{Method, Options, RunOptions, Status, minimize, solve};

const DEFAULT_MAX_COMPILES: usize = 16;
/// The first candidates are independent of each other, and there are three. Each compile can take gigabytes.
const MAX_DEFAULT_JOBS: usize = 3;

/// The default timeout of a later compile is this multiple of the first one's duration, since retries multiply it.
const COMPILE_TIMEOUT_FACTOR: u32 = 20;
const MIN_COMPILE_TIMEOUT: Duration = Duration::from_mins(10);

/// The unit of time for planning is this fraction of the first compile's duration.
const PLAN_TIMEOUT_DIVISOR: u32 = 100;
const MIN_PLAN_TIMEOUT: Duration = Duration::from_millis(500);
/// The proof of the bound gets this multiple of that.
const BOUND_TIMEOUT_FACTOR: u32 = 10;

/// What [`optimize`] is asked.
#[derive(Clone, Debug, Default)]
pub struct OptimizeSettings {
    /// How to run `bf-p4c`.
    pub compiler: CompilerSettings,
    /// What to minimise: the stages or the latency. The latter excludes `maximize`.
    pub objective: Objective,
    /// Ends the search as soon as the program fits this many stages. With `maximize` or the latency, the stages that a
    /// build may use.
    pub max_stages: Option<u32>,
    /// The maximum number of compiles, including that of the unchanged program. The default is 16.
    pub max_compiles: Option<NonZeroUsize>,
    /// The maximum number of concurrent compiles. The default is the number of cores, up to 3.
    pub jobs: Option<NonZeroUsize>,
    /// A table whose size is maximized, in place of minimizing the stages.
    pub maximize: Option<String>,
    /// Keeps every build and patched source in a new directory inside this one.
    pub keep_builds: Option<PathBuf>,
}

/// Finds the patch and the options with which the Tofino compiler gives `source_path` the fewest stages or the lowest
/// latency. It changes none of the user's files.
///
/// When `options.stop` is due after the first compile, it returns the best so far.
pub fn optimize(
    source_path: &Path,
    settings: &OptimizeSettings,
    options: &RunOptions,
    on_progress: &dyn Fn(CompileProgress),
) -> Result<Optimization> {
    let start_time = Instant::now();
    check_objective(settings)?;
    let backend = Backend::detect(source_path, Some("bf-p4c"), settings.compiler.target)?;
    let compiler = Compiler::new(source_path, backend, &settings.compiler)?;
    let mut workspace = create_workspace(&settings.keep_builds.clone().unwrap_or_else(std::env::temp_dir))?;
    workspace.disable_cleanup(settings.keep_builds.is_some());

    on_progress(CompileProgress { running_count: 1, ..CompileProgress::default() });
    let baseline_timeout = settings.compiler.timeout.unwrap_or(CompilerSettings::DEFAULT_TIMEOUT);
    let baseline = Baseline::compile(&compiler, &workspace.path().join("baseline"), baseline_timeout, &options.stop)?;
    let max_stages = baseline.get_chip_stages().min(settings.max_stages.unwrap_or(u32::MAX));
    let plan_timeout = (baseline.process.duration / PLAN_TIMEOUT_DIVISOR).max(MIN_PLAN_TIMEOUT);
    let get_bound_options =
        || options.with_stop(options.stop.part(plan_timeout * BOUND_TIMEOUT_FACTOR)).to_solve_options();
    let bound_table = |table: &String| bound_entries(&baseline, table, max_stages, &get_bound_options());
    let (mut maximized, entries_method) = settings.maximize.as_ref().map(bound_table).transpose()?.unzip();
    let (lower_bound, stages_method) = bound_stages(&baseline, &get_bound_options())?;
    // A goal that is proven out of reach is worth no compile.
    let reachable_bound = lower_bound.filter(|&bound| bound <= max_stages);
    let is_latency = settings.objective == Objective::Latency;
    let latency_bound = match reachable_bound.filter(|_| is_latency) {
        Some(_) => {
            bound_latency(&baseline, &compiler, &Options { max_stages: Some(max_stages), ..get_bound_options() })?
        }
        None => None,
    };

    let mut record = Candidate::default().create_record(&baseline.process, &baseline.pipes);
    if record.get_confirmed_stages() > Some(baseline.get_chip_stages()) {
        (record.outcome, record.message) = (CompileOutcome::Failed, Some("the build exceeds the chip's stages".into()));
    }
    record.entries = maximized.as_ref().map(|table| table.baseline_entries);
    let has_stage_limit = is_latency || maximized.is_some();
    let stages = record.get_confirmed_stages().filter(|&stages| !has_stage_limit || stages <= max_stages);
    let incumbent = stages.map(|_| Incumbent { candidate: Candidate::default(), record: record.clone() });
    on_progress(CompileProgress { finished_count: 1, running_count: 0, stages, finished: Some(record.clone()) });

    let default_jobs = || std::thread::available_parallelism().map_or(1, usize::from).min(MAX_DEFAULT_JOBS);
    let default_timeout = (baseline.process.duration * COMPILE_TIMEOUT_FACTOR).max(MIN_COMPILE_TIMEOUT);
    let scheduler = Scheduler {
        compiler: &compiler,
        baseline: &baseline,
        workspace: workspace.path(),
        keeps_builds: settings.keep_builds.is_some(),
        job_count: settings.jobs.map_or_else(default_jobs, usize::from),
        max_compiles: settings.max_compiles.map_or(DEFAULT_MAX_COMPILES, usize::from),
        compile_timeout: settings.compiler.timeout.unwrap_or(default_timeout),
        stop: &options.stop,
        on_progress,
    };
    let (mut compiles, mut notes) = (vec![record], Vec::new());
    let incumbent = {
        let create_steering = || Steering::new(&baseline.pipes, options, plan_timeout);
        let has_alt_phv_alloc = compiler.has_option("--alt-phv-alloc");
        let tables = maximized.as_ref().map_or_default(|it| baseline.patcher.find_instances(&it.table));
        let mut search: Box<dyn Search> = match &maximized {
            Some(MaximizedTable { upper_bound, .. }) => {
                let limit = Resize { tables: &tables, entries: upper_bound.unwrap_or(MAX_ENTRIES) };
                let maximizer =
                    EntryMaximizer::new(&baseline, incumbent, limit, max_stages, has_alt_phv_alloc, create_steering);
                Box::new(maximizer)
            }
            None if is_latency && reachable_bound.is_some() => {
                let goal = latency_bound.map_or(0, |(bound, _)| bound);
                Box::new(LatencyMinimizer::new(
                    &baseline,
                    incumbent,
                    goal,
                    max_stages,
                    has_alt_phv_alloc,
                    create_steering,
                ))
            }
            None => {
                let goal = reachable_bound.map_or(u32::MAX, |bound| settings.max_stages.map_or(bound, |_| max_stages));
                Box::new(StageMinimizer::new(&baseline, incumbent, goal, has_alt_phv_alloc, create_steering))
            }
        };
        match scheduler.run_search(&mut *search, &mut compiles) {
            // A confirmed saving took minutes to find, and must not be lost.
            Err(error) if compiles[1..].iter().any(|record| record.outcome == CompileOutcome::Succeeded) => {
                notes.push(format!("the search ended early: {error}"));
            }
            result => result?,
        }
        search.get_incumbent().cloned()
    };

    let stages = incumbent.as_ref().and_then(|incumbent| incumbent.record.stages);
    if let Some(table) = &mut maximized {
        table.entries = incumbent.as_ref().and_then(|incumbent| incumbent.record.entries);
    }
    let latency = is_latency.then(|| OptimizedObjective {
        name: Objective::Latency,
        baseline_value: compiles[0].latency,
        value: incumbent.as_ref().and_then(|incumbent| incumbent.record.latency),
        lower_bound: latency_bound.map(|(bound, _)| bound),
        proved_by: latency_bound.map_or(stages_method, |(_, method)| method),
    });
    let best = incumbent.map_or_default(|incumbent| incumbent.candidate);
    notes.extend(create_notes(&compiler, &compiles, &best));
    let baseline_stages = baseline.count_stages();
    let (chip, tree) = (baseline.pipes[0].input.chip.name.clone(), baseline.patcher.tree);
    let mut optimization = Optimization {
        status: Status::Unknown,
        chip,
        control: baseline.pipes[0].input.control,
        assumptions: Vec::new(),
        max_stages,
        baseline_stages,
        stages,
        lower_bound,
        proved_by: entries_method.map_or(stages_method, |method| method.max(stages_method)),
        objective: latency,
        maximized,
        patch: tree.format_diff(&best.patch.changes),
        patch_directory: tree.find_patch_directory(&best.patch.changes),
        compiler_options: best.options.to_arguments(),
        replaced_annotations: best.patch.replaced_annotations,
        compiles,
        builds_directory: settings.keep_builds.as_ref().map(|_| workspace.path().display().to_string()),
        seconds: start_time.elapsed().as_secs_f64(),
        notes,
        tree,
        changes: best.patch.changes,
    };
    decide_status(&mut optimization);
    Ok(optimization)
}

fn check_objective(settings: &OptimizeSettings) -> Result<()> {
    match settings.objective {
        Objective::Power => Err(Error::new(
            "optimize minimises the stages or the latency, and not the power; `bound` gives a lower bound on the power \
             of a build",
        )),
        Objective::Latency if settings.maximize.is_some() => {
            Err(Error::for_option(OptionName::Maximize, " cannot be combined with the objective latency"))
        }
        _ => Ok(()),
    }
}

/// Returns the lower bound on the latency of the slowest pipe, and its proof method. `None` if no pipe has a known
/// placement within `options.max_stages`.
fn bound_latency(baseline: &Baseline, compiler: &Compiler, options: &Options) -> Result<Option<(u64, Method)>> {
    let mut bounds = Vec::new();
    for pipe in &baseline.pipes {
        let mut input = pipe.input.clone();
        // A build that exceeds the chip has no timings, from which the reader would see this.
        if compiler.has_option("--disable-egress-latency-padding") {
            let groups = input.chip.latency.iter_mut().flat_map(|costs| &mut costs.groups);
            groups.flat_map(|groups| groups.pipelines.values_mut()).for_each(|min_latency| *min_latency = 0);
        }
        let summary = minimize(&Problem::of(&input)?, Objective::Latency, options)?.objective;
        bounds.extend(summary.lower_bound.map(|bound| (bound, summary.proved_by)));
    }
    Ok(bounds.into_iter().max())
}

/// Returns the lower bound on the stages of the longest pipe, and its proof method. The bound is `None` if a pipe has
/// no placement.
fn bound_stages(baseline: &Baseline, options: &Options) -> Result<(Option<u32>, Method)> {
    let outcomes: Vec<_> = baseline.pipes.iter().map(|pipe| solve(&pipe.problem, options)).try_collect()?;
    let longest = outcomes.iter().max_by_key(|it| it.lower_bound.unwrap_or(u32::MAX)).expect("a build has a pipe");
    Ok((longest.lower_bound, longest.proved_by))
}

/// Finds the table that `name` means, the upper bound on its entries within `max_stages`, and its proof method.
fn bound_entries(
    baseline: &Baseline,
    name: &str,
    max_stages: u32,
    options: &Options,
) -> Result<(MaximizedTable, Method)> {
    let blocks = baseline.pipes.iter().flat_map(|pipe| &pipe.input.program.blocks).collect_vec();
    let has_suffix = |full_name: &&str| full_name.strip_suffix(name).is_some_and(|prefix| prefix.ends_with('.'));
    let names = blocks.iter().map(|block| block.name.as_str());
    let block =
        blocks[find_name("table", names.clone(), names.filter(has_suffix).unique().exactly_one().unwrap_or(name))?];
    let (table, baseline_entries) = (block.name.clone(), block.entries.unwrap_or_default());
    // Fails before any further compile if the size cannot be patched.
    baseline.patcher.create_patch(&PatchRequest { size: Some((table.clone(), 1)), ..PatchRequest::default() })?;
    let (instances, mut upper_bounds) = (baseline.patcher.find_instances(&table), Vec::new());
    for pipe in &baseline.pipes {
        let tables = instances.iter().copied().filter(|table| has_block(&pipe.input, table)).collect_vec();
        if !tables.is_empty() {
            let options = Options { max_stages: Some(max_stages), ..options.clone() };
            let found = capacity(&pipe.problem, &tables, &options, &|_, _| {});
            let found = found
                .map_err(|error| Error::for_option(OptionName::Maximize, format!(" {name}: {}", error.cause())))?;
            upper_bounds.extend(found.tables.iter().filter_map(|table| Some((table.upper_bound?, table.proved_by))));
        }
    }
    let (upper_bound, method) = upper_bounds.into_iter().min().unzip();
    Ok((MaximizedTable { table, baseline_entries, entries: None, upper_bound }, method.unwrap_or(Method::Counting)))
}

/// Sets the status, and the objective if it is the stages. A bound that a real compile has beaten is wrong for this program, and is withdrawn.
fn decide_status(optimization: &mut Optimization) {
    let Optimization {
        baseline_stages, stages, lower_bound, proved_by, objective, maximized, max_stages, notes, ..
    } = optimization;
    let mut withdraw =
        |bound: String| notes.push(format!("a compile beat the {bound}, which is withdrawn; please report this"));
    let (is_optimal, is_infeasible) = match maximized {
        Some(MaximizedTable { entries, upper_bound, .. }) => {
            // The stage bound is that of the unchanged size.
            *lower_bound = lower_bound.filter(|&bound| stages.is_none_or(|stages| bound <= stages));
            if let Some(bound) = upper_bound.take_if(|bound| Some(*bound) < *entries) {
                withdraw(format!("upper bound of {bound} entries"));
            }
            (entries.is_some() && entries == upper_bound, *upper_bound == Some(0))
        }
        None => {
            if stages.is_some_and(|stages| lower_bound.is_none_or(|bound| stages < bound)) {
                withdraw("lower bound".into());
                *lower_bound = Some(0);
            }
            let [baseline_value, value, bound] = [*baseline_stages, *stages, *lower_bound].map(|it| it.map(u64::from));
            let OptimizedObjective { name, value, lower_bound: bound, .. } =
                objective.get_or_insert(OptimizedObjective {
                    name: Objective::Stages,
                    baseline_value,
                    value,
                    lower_bound: bound,
                    proved_by: *proved_by,
                });
            if value.is_some() && value < bound {
                withdraw(format!("lower bound on the {name}"));
                *bound = Some(0);
            }
            (value.is_some() && value == bound, lower_bound.is_none_or(|bound| bound > *max_stages))
        }
    };
    optimization.status = match stages.is_some_and(|stages| stages <= *max_stages) {
        true if is_optimal => Status::Optimal,
        true => Status::Feasible,
        false if is_infeasible => Status::Infeasible,
        false => Status::Unknown,
    };
}

fn create_notes(compiler: &Compiler, compiles: &[CompileRecord], best: &Candidate) -> Vec<String> {
    const MAX_LISTED: usize = 5;
    let mut notes = Vec::new();
    if !compiler.dropped_options.is_empty() {
        let options = compiler.dropped_options.join(", ");
        notes.push(format!("these compiler options name output files, and were not passed on: {options}"));
    }
    if compiles.iter().all(|record| record.outcome != CompileOutcome::Succeeded) {
        notes.extend(compiles[0].message.iter().map(|message| format!("on the unchanged program, {message}")));
    }
    if !best.patch.replaced_annotations.is_empty() {
        let locations = format_list(&best.patch.replaced_annotations.iter().unique().collect_vec(), MAX_LISTED);
        notes.push(format!("the patch replaces the placement annotations at {locations}"));
    }
    notes
}
