//! Formats reasons for one screen. The alternate form `{:#}` truncates nothing, and a format width sets the line width.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::steps::rule::describe_limit;
use super::{
    Chain, Core, CoreBlock, CoreGroup, Explanation, LongTable, Pin, PinConflict, Reason, StepTable, needs_reason,
};
use crate::analysis::tuning::LINE_WIDTH;
use crate::analysis::{
    Limit, format_amounts, format_entries, format_minimality, format_source, format_stages, write_lines,
};
use crate::model::{Apart, Dependency, Nest, Source, format_stage_range};

const TIMEOUT_MESSAGE: &str = "time ran out before the reason was found";

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.summary, StepTable(&self.steps))?;
        match &self.reason {
            Some(reason) => writeln!(f).and_then(|()| reason.fmt(f)),
            None if needs_reason(self.summary.lower_bound) => write!(f, "\n{TIMEOUT_MESSAGE}"),
            None => Ok(()),
        }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chain(chain) => chain.fmt(f),
            Self::Core(core) => core.fmt(f),
            Self::Obstacle(obstacle) => obstacle.fmt(f),
        }
    }
}

impl Display for Pin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "block {} is pinned to {}", self.block, format_stage_range(self.earliest, self.latest))
    }
}

impl Display for PinConflict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.pins.len() {
            1 => write!(f, "this pin cannot hold:"),
            _ => write!(f, "these pins cannot all hold ({}):", format_minimality(self.minimal)),
        }?;
        write_lines(f, self.pins.iter().map(Pin::to_string).collect())?;
        match &self.reason {
            Some(reason) => write!(f, "\nthe reason: ").and_then(|()| reason.fmt(f)),
            None => write!(f, "\n{TIMEOUT_MESSAGE}"),
        }
    }
}

/// One block of a chain.
struct ChainRow<'a> {
    /// The stages of its first and last part.
    stages: [u32; 2],
    block: &'a str,
    causes: Vec<String>,
    source: Option<&'a Source>,
}

impl Display for Chain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let source = self.links.first().and_then(|link| link.from_source.as_ref());
        let mut row = ChainRow { stages: [self.first_stage; 2], block: &self.first, causes: Vec::new(), source };
        let (mut rows, mut tables) = (Vec::new(), self.tables.iter());
        for link in &self.links {
            let stage = row.stages[1] + link.lag;
            if link.from == link.to {
                row.stages[1] = stage;
                row.causes.extend(tables.next().map(LongTable::to_string));
            } else {
                let (block, source) = (&link.to, link.to_source.as_ref());
                let next_row = ChainRow { stages: [stage; 2], block, causes: vec![link.cause()], source };
                rows.push(std::mem::replace(&mut row, next_row));
            }
        }
        let ChainRow { stages: [first, last], block, .. } = row;
        let noun = if first == last { "block" } else { "the last part of table" };
        write!(f, "this chain of dependencies pushes {noun} {block} to stage {last} or later:")?;
        rows.push(row);
        let stages = |row: &ChainRow| row.stages.iter().dedup().join("-");
        let stage_width = rows.iter().map(|row| stages(row).len()).fold("stage".len(), usize::max);
        let width = rows.iter().map(|row| row.block.chars().count()).fold("block".len(), usize::max);
        write!(f, "\n  {:>stage_width$}  {:<width$}  how it depends on the block above", "stage", "block")?;
        let lines = rows.iter().map(|row| {
            let (stages, block, causes) = (stages(row), row.block, row.causes.join("; "));
            let source = row.source.map(|source| format!("  [{source}]")).unwrap_or_default();
            format!("{stages:>stage_width$}  {block:<width$}  {causes}{source}").trim_end().to_owned()
        });
        write_lines(f, lines.collect())?;
        self.pins.iter().try_for_each(|pin| write!(f, "\n{pin}"))
    }
}

impl Display for LongTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { entries, entries_per_stage, resources, .. } = self;
        let (stages, resources) = (entries.div_ceil(*entries_per_stage), resources.join(" and "));
        write!(f, "its {entries} entries need {stages} stages, since the {resources} of one holds {entries_per_stage}")
    }
}

impl Core {
    /// Describes each rule and each group demand of the core.
    pub fn rules(&self) -> Vec<String> {
        let mut rules = Vec::new();
        for (name, limits) in &self.limits {
            let values = [
                (Limit::PerStage, limits.per_stage),
                (Limit::PerFold, limits.per_fold),
                (Limit::MaxEvenStages, limits.max_even_stages),
            ];
            let offset = self.fold_offset.unwrap_or(0);
            rules.extend(
                values
                    .into_iter()
                    .filter_map(|(limit, value)| Some(describe_limit(limit, value?, name, limits.shared, offset))),
            );
        }
        rules.extend(self.pins.iter().map(Pin::to_string));
        rules.extend(self.groups.iter().map(|group| format!("the blocks of {group} share a stage")));
        rules.extend(self.apart.iter().map(Apart::to_string));
        rules.extend(self.nests.iter().map(Nest::to_string));
        rules.extend(self.whole_tables.iter().map(|table| format!("table {table} is not divided")));
        for CoreGroup { name, block, demand } in &self.group_demands {
            rules.push(format!("{name} needs {} in the stage of {block}", format_amounts(demand)));
        }
        rules
    }
}

impl Display for Core {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let format_goal = |stages: u32| format!("fit in {}", format_stages(stages));
        let goal = self.stages.map_or("be placed at all".into(), format_goal);
        write!(f, "the blocks below cannot {goal} under these rules alone:")?;
        write_lines(f, self.rules())?;
        if let summary @ [_, ..] = &self.summarize()[..] {
            write!(f, "\nin sum, by resource and by the stages that the blocks cannot leave:")?;
            write_lines(f, summary.into())?;
        }
        write!(
            f,
            "\nblocks ({}), each with its demand and the stages that dependencies and pins leave it:",
            self.blocks.len()
        )?;
        let cells: Vec<String> = self.blocks.iter().map(CoreBlock::to_string).collect();
        let width = cells.iter().map(|cell| cell.chars().count() + 3).fold(1, usize::max);
        let format_line =
            |cells: &[String]| cells.iter().map(|cell| format!("{cell:<width$}")).join("").trim_end().to_owned();
        write_lines(f, cells.chunks((f.width().unwrap_or(LINE_WIDTH) / width).max(1)).map(format_line).collect())?;
        let sum_demand = |name: &String| {
            let group_demands =
                self.group_demands.iter().filter_map(|group| group.demand.get(name).copied().map(u64::from));
            let block_demands = self.blocks.iter().filter_map(|block| block.demand.get(name).copied());
            block_demands.chain(group_demands).fold(0, u64::saturating_add)
        };
        let totals = format_amounts(self.limits.keys().map(|name| (name, sum_demand(name))));
        let at_least = if self.blocks.iter().any(|block| block.entries.is_some()) { " at least" } else { "" };
        if !self.limits.is_empty() {
            write!(f, "\ntogether they need{at_least} {totals}")?;
        }
        let linking = match self.linking_blocks.join(", ") {
            names if names.len() <= 2 * LINE_WIDTH || f.alternate() => names,
            _ => format!("{} other blocks, which the JSON lists", self.linking_blocks.len()),
        };
        if !self.dependencies.is_empty() {
            write!(f, "\nthe dependencies that confine them, by earliest stage:")?;
            let format_line =
                |link: &Dependency| format!("{link}{}", if link.lag > 0 { ", a stage later" } else { "" });
            write_lines(f, self.dependencies.iter().map(format_line).collect())?;
        } else if !linking.is_empty() {
            write!(f, "\nthe chains that confine them run through {linking}")?;
        }
        f.write_str(match (self.minimal, self.out_of_time) {
            (true, _) => "\nthe set is minimal: without any one of these rules or demands, the rest would fit",
            (false, true) => "\nthe set may not be minimal: time ran out",
            (false, false) => "\nthe set may not be minimal",
        })
    }
}

impl Display for CoreBlock {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let demand =
            (!self.demand.is_empty()).then(|| format_entries(self.entries, format_amounts(&self.demand)) + ", ");
        write!(f, "{}: {}{}", self.name, demand.unwrap_or_default(), format_stage_range(self.earliest, self.latest))?;
        f.write_str(&format_source(self.source.as_ref()))
    }
}
