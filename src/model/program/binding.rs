//! Turns the names of resources into a chip's indices.

use rustc_hash::FxHashMap;

use super::memory::Entries;
use super::{Block, Demand, Group};
use crate::model::{Chip, Error, Location, MAX_AMOUNT, MAX_ENTRIES, Result};

pub(super) struct Binder<'a> {
    pub chip: &'a Chip,
    /// A cache of resource indices by name.
    known: FxHashMap<&'a str, Option<usize>>,
}

impl<'a> Binder<'a> {
    pub fn new(chip: &'a Chip) -> Self {
        Self { chip, known: FxHashMap::default() }
    }

    /// The demands of a block and of its further parts, and its entries.
    pub fn bind_block(&mut self, block: &'a Block) -> Result<(Vec<Vec<u32>>, Option<Entries>)> {
        if let Some(error) = &block.origin.no_demand {
            return Err(error.clone());
        }
        let (origin, mut demands, mut memory) = (&block.origin, Vec::new(), Vec::new());
        let repeated = |name: &str| origin.block.error(format!("block {} names resource {name} twice", block.name));
        for demand in [&block.demand].into_iter().chain(&block.further_parts) {
            demands.push(self.bind_demand(demand, &origin.resources, repeated)?);
        }
        for cost in &block.memory {
            memory.push(cost.with_resource(self.find_resource(&cost.resource, &origin.resources)?));
        }
        memory.retain(|cost| cost.amount > 0);
        let max_count = block.max_entries.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES);
        Ok((demands, block.entries.map(|count| Entries { count, memory, whole: block.whole, max_count })))
    }

    pub fn bind_group(&mut self, Group { name, demand, at, .. }: &'a Group) -> Result<Vec<u32>> {
        if demand.values().any(|&amount| amount > MAX_AMOUNT) {
            return Err(at.error(format!("group {name} has a demand above the limit of {MAX_AMOUNT}")));
        }
        self.bind_demand(demand, at, |resource| at.error(format!("group {name} names resource {resource} twice")))
    }

    fn bind_demand(&mut self, demand: &'a Demand, at: &Location, repeated: impl Fn(&str) -> Error) -> Result<Vec<u32>> {
        let mut amounts = vec![None; self.chip.resources.len()];
        for (name, &amount) in demand {
            if amounts[self.find_resource(name, at)?].replace(amount).is_some() {
                return Err(repeated(name));
            }
        }
        Ok(amounts.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn find_resource(&mut self, name: &'a str, at: &Location) -> Result<usize> {
        let chip = self.chip;
        let index = self.known.entry(name).or_insert_with(|| chip.find_resource(name));
        index.ok_or_else(|| at.error(chip.describe_missing_resource(name)))
    }
}
