//! `stage_adv.log`, in which the compiler says why a table did not fit a stage.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::model::{Block, Program};
use crate::readers::usage::{MAP_RAM, SRAM, TCAM};

/// Why a table was moved to a later stage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum MissCause {
    /// It depends on this table.
    Dependency(String),
    /// It writes a container that this table writes.
    ContainerConflict(String),
    /// The stage ran out of the chip resource of this name.
    Memory(&'static str),
    /// The stage ran out of something else, such as crossbar bytes. It comes with the flag of `@stage` that selects
    /// a layout without that resource, if there is one.
    OtherResource(Option<&'static str>),
}

/// By table and stage.
pub(super) type MissCauses = HashMap<(String, u32), MissCause>;

/// What the log says of one round of placement.
#[derive(Debug, Default)]
pub(super) struct RoundLog {
    /// Whether it is the first round, on real containers. That of `--alt-phv-alloc` has none yet.
    pub is_initial: bool,
    /// With the compiler's internal names.
    causes: MissCauses,
}

/// Returns the rounds of each pipe, by pipe name. A build without the log has none.
pub(super) fn read_stage_log(build_directory: &Path) -> HashMap<String, Vec<RoundLog>> {
    let content = fs::read(build_directory.join("stage_adv.log")).unwrap_or_default();
    let mut rounds: Vec<(String, RoundLog)> = Vec::new();
    for line in String::from_utf8_lossy(&content).lines() {
        if let Some((_, rest)) = line.split_once("Stage advance for pipe ") {
            let (pipe, state) = rest.split(' ').next_tuple().unwrap_or_default();
            rounds.push((pipe.into(), RoundLog { is_initial: state == "INITIAL", ..RoundLog::default() }));
        } else if let Some(((table, stage, cause), (_, round))) = parse_miss(line).zip(rounds.last_mut()) {
            round.causes.insert((table.into(), stage), cause);
        }
    }
    rounds.into_iter().into_group_map()
}

impl RoundLog {
    /// Returns the causes with each table under its name in `program`.
    pub fn resolve_causes(&self, program: &Program) -> MissCauses {
        let mut causes = HashMap::new();
        for (&(ref internal_name, stage), cause) in &self.causes {
            // Ingress and egress can have tables of one name.
            for block in find_blocks(program, internal_name) {
                let mut cause = cause.clone();
                if let MissCause::Dependency(other) | MissCause::ContainerConflict(other) = &mut cause {
                    let found = find_blocks(program, other).into_iter().find(|it| it.pipeline == block.pipeline);
                    *other = found.map_or_default(|found| found.name.clone());
                }
                causes.insert((block.name.clone(), stage), cause);
            }
        }
        causes
    }
}

/// Returns the blocks that the compiler can know as `internal_name`. It names `Ingress.routing.hosts` as
/// `routing_hosts`, with a number after that where it needs a unique name.
fn find_blocks<'a>(program: &'a Program, internal_name: &str) -> Vec<&'a Block> {
    let stem = internal_name.rsplit_once('_').filter(|(_, suffix)| suffix.parse::<u32>().is_ok()).map(|(stem, _)| stem);
    let find_named = |name: &str| {
        let flatten = |block: &Block| block.name.split_once('.').map_or(&*block.name, |it| it.1).replace('.', "_");
        Some(program.blocks.iter().filter(|block| flatten(block) == name).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    };
    find_named(internal_name).or_else(|| find_named(stem?)).unwrap_or_default()
}

/// Parses `can't place TABLE in stage N : CAUSE`.
fn parse_miss(line: &str) -> Option<(&str, u32, MissCause)> {
    let (table, rest) = line.split_once("can't place ")?.1.split_once(" in stage ")?;
    let (stage, cause) = rest.split_once(" : ")?;
    let other_table = || cause.rsplit(' ').next().unwrap_or_default().to_owned();
    let mentions = |keywords: &[&str]| keywords.iter().any(|keyword| cause.contains(keyword));
    let cause = match cause.strip_prefix("ran out of ") {
        Some(_) if mentions(&["tcams", "ternary_stretch"]) => MissCause::Memory(TCAM),
        Some(_) if mentions(&["maprams", "map rams"]) => MissCause::Memory(MAP_RAM),
        Some(_) if mentions(&["srams", "rams left", "empty row", "swbox"]) => MissCause::Memory(SRAM),
        Some(_) if mentions(&["action tables", "action busses"]) => MissCause::OtherResource(Some("immediate")),
        Some(_) if mentions(&["tind"]) => MissCause::OtherResource(Some("noimmediate")),
        Some(_) => MissCause::OtherResource(None),
        None if cause.contains("container conflict with table") => MissCause::ContainerConflict(other_table()),
        None if cause.contains("dependency on table") || cause.contains("depends on table") => {
            MissCause::Dependency(other_table())
        }
        None if cause.starts_with("repacking") => MissCause::OtherResource(None),
        None => return None,
    };
    Some((table, stage.parse().ok()?, cause))
}
