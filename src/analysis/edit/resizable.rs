//! Items with a size: a table in entries, or an array in cells.

use itertools::Itertools;

use crate::analysis::{Change, filter_blocks, get_sized_entries};
use crate::model::{Array, BlockId, EntryCost, MAX_ENTRIES, Problem, find_max_fitting, get_array_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resizable {
    Table(BlockId),
    /// The array of the group with this index.
    Array(usize),
}

fn get_array(problem: &Problem, group: usize) -> &Array {
    problem.program.groups[group].array.as_ref().expect("a resizable group has an array")
}

impl Resizable {
    /// Lists the tables whose entries take memory, in flow order, and then the arrays.
    pub fn list(problem: &Problem) -> impl Iterator<Item = Self> {
        filter_blocks(problem, |block| get_sized_entries(block).is_some())
            .map(Self::Table)
            .chain(Self::list_arrays(problem))
    }

    /// Lists the arrays whose group demand covers their cells, and that `--size` can name.
    pub fn list_arrays(problem: &Problem) -> impl Iterator<Item = Self> {
        let (program, chip) = (&problem.program, &problem.chip);
        let arrays = program.groups.iter().filter(|group| group.array.is_some()).map(|it| get_array_name(&it.name));
        let name_counts = problem.blocks().chain(arrays).counts();
        let indices = program.groups.iter().positions(move |group| {
            group.array.as_ref().is_some_and(|array| {
                let is_paid = |(resource, &demand)| {
                    array.get_resized_demand(chip, resource, demand, array.cells) == u64::from(demand)
                };
                let takes_memory = |cost: &EntryCost| cost.amount > 0 && chip.find_resource(&cost.resource).is_some();
                name_counts[get_array_name(&group.name)] == 1
                    && (1..=MAX_ENTRIES).contains(&array.cells)
                    && array.get_memories().any(takes_memory)
                    && group.demand.iter().enumerate().all(is_paid)
            })
        });
        indices.map(Self::Array)
    }

    /// Returns the array of `group`, if it is resizable.
    pub fn find_array(problem: &Problem, group: usize) -> Option<Self> {
        Self::list_arrays(problem).find(|&array| array == Self::Array(group))
    }

    pub fn make_change(self, size: u64) -> Change {
        match self {
            Self::Table(table) => Change::ShrinkTable { table, from: (), to: size },
            Self::Array(group) => Change::ShrinkArray { array: group, from: (), to: size },
        }
    }

    /// The inverse of [`Self::make_change`].
    pub fn from_change(change: &Change) -> Option<(Self, u64)> {
        match *change {
            Change::ShrinkTable { table, to: entries, .. } => Some((Self::Table(table), entries)),
            Change::ShrinkArray { array: group, to: cells, .. } => Some((Self::Array(group), cells)),
            _ => None,
        }
    }

    pub fn get_name(self, problem: &Problem) -> &str {
        match self {
            Self::Table(table) => &problem.program.blocks[table].name,
            Self::Array(group) => get_array_name(&problem.program.groups[group].name),
        }
    }

    pub fn get_size(self, problem: &Problem) -> u64 {
        match self {
            Self::Table(table) => problem.program.blocks[table].entry_count(),
            Self::Array(group) => get_array(problem, group).cells,
        }
    }

    /// The largest size that is accepted as input.
    pub fn get_max_size(self, problem: &Problem) -> u64 {
        match self {
            Self::Table(table) => problem.program.blocks[table].entries.as_ref().map_or(1, |it| it.max_count),
            Self::Array(_) => MAX_ENTRIES,
        }
    }

    /// Returns a step such that no cost rises between two consecutive multiples of it.
    pub fn get_step(self, problem: &Problem) -> u64 {
        let steps: Vec<u64> = match self {
            Self::Table(table) => {
                let memory =
                    get_sized_entries(&problem.program.blocks[table]).into_iter().flat_map(|entries| &entries.memory);
                memory.flat_map(EntryCost::list_breakpoints).collect()
            }
            Self::Array(group) => {
                get_array(problem, group).get_memories().flat_map(EntryCost::list_breakpoints).collect()
            }
        };
        steps.into_iter().fold(0, num_integer::gcd)
    }

    /// Returns the amount of `resource` needed in one stage at `size`. For an array, that is the demand of its group.
    pub fn get_need(self, problem: &Problem, resource: usize, size: u64) -> u64 {
        match self {
            Self::Table(table) => problem.program.blocks[table].get_demand(resource, size),
            Self::Array(group) => {
                let demand = problem.program.groups[group].demand[resource];
                get_array(problem, group).get_resized_demand(&problem.chip, resource, demand, size)
            }
        }
    }

    /// Returns the largest size up to `max_size` that fits one stage with `capacities`, which are indexed by resource.
    pub fn find_largest_size(self, problem: &Problem, max_size: u64, capacities: &[u64]) -> u64 {
        let fits = |size| (0..).zip(capacities).all(|(resource, &it)| self.get_need(problem, resource, size) <= it);
        if fits(max_size) { max_size } else { find_max_fitting(max_size, fits) }
    }

    /// Returns the block that determines its stage: the table itself, or a member of the array's group.
    pub fn get_block(self, problem: &Problem) -> BlockId {
        match self {
            Self::Table(table) => table,
            Self::Array(group) => problem.program.groups[group].members[0],
        }
    }

    pub fn is_divisible(self, problem: &Problem) -> bool {
        matches!(self, Self::Table(table) if problem.program.blocks[table].is_divisible())
    }
}
