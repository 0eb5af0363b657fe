//! The placement that one compile produced.

use std::path::Path;

use itertools::Itertools;

use super::first_round::read_first_placement;
use super::stage_log::{MissCauses, RoundLog, read_stage_log};
use crate::model::{Input, Location, Placement, Problem, Result};

pub(super) struct PipeBuild {
    pub input: Input,
    pub problem: Problem,
    /// `None` if the compile failed in placement.
    pub placement: Option<Placement>,
    /// The first and the last round of placement, as far as the build has them.
    pub rounds: Vec<Round>,
}

/// One round of the compiler's table placement.
pub(super) struct Round {
    pub placement: Placement,
    pub miss_causes: MissCauses,
}

impl PipeBuild {
    /// The sum over ingress and egress, in cycles. `None` if the build does not fit the chip.
    pub fn get_latency(&self) -> Option<u64> {
        self.problem.get_compiler_latency().into_values().reduce(u64::saturating_add)
    }
}

/// Reads every pipe of a build.
pub(super) fn read_pipes(build_directory: &Path) -> Result<Vec<PipeBuild>> {
    let stage_log = read_stage_log(build_directory);
    let read_pipe = |directory: &Path| {
        let name = directory.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let input = Input::read(directory, None)?;
        let problem = Problem::of(&input)?;
        let (placement, logs) = (problem.compiler_placement(), stage_log.get(&name).map_or_default(Vec::as_slice));
        let first_placement = logs.first().filter(|log| log.is_initial).and_then(|_| read_first_placement(directory));
        let create_round = |(placement, log): (Option<Placement>, Option<&RoundLog>)| {
            let placement = placement?;
            Some(Round { placement, miss_causes: log.map_or_default(|it| it.resolve_causes(&input.program)) })
        };
        let rounds = [(first_placement, logs.first()), (placement.clone(), logs.last())];
        let rounds = rounds.into_iter().filter_map(create_round).collect();
        Ok(PipeBuild { input, problem, placement, rounds })
    };
    match &Input::pipes(build_directory)[..] {
        [] => Err(Location::file(build_directory).error("the compiler wrote no Tofino build")),
        directories => directories.iter().map(AsRef::as_ref).map(read_pipe).try_collect(),
    }
}

/// Returns the stages of the longest pipe, if all are placed.
pub(super) fn count_stages(pipes: &[PipeBuild]) -> Option<u32> {
    let stage_counts = pipes.iter().map(|pipe| pipe.placement.as_ref().map(Placement::stage_count));
    stage_counts.collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// Returns the latency of the slowest pipe, if all have one.
pub(super) fn find_max_latency(pipes: &[PipeBuild]) -> Option<u64> {
    pipes.iter().map(PipeBuild::get_latency).collect::<Option<Vec<_>>>()?.into_iter().max()
}
