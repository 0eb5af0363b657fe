//! The layouts that the compiler can choose for a table's entries, and a cost that none of them undercuts.
//!
//! The formulas follow mau/table_layout.cpp and mau/resource_estimate.cpp, with every field at its narrowest.

use itertools::Itertools;

use crate::model::{EntryCost, MAX_PARTIAL_ROWS};
use crate::readers::tofino::SRAM;

/// The words of one SRAM.
pub(super) const SRAM_WORDS: u64 = 1024;
const WORD_BITS: u32 = 128;
/// The bits of a word that can hold anything but the key.
const OVERHEAD_BITS: u32 = 64;
const MAX_IMMEDIATE_BITS: u32 = 32;
const MAX_ENTRIES_PER_WORD: u32 = 5;
/// The entries of one word that can continue in another.
const MAX_SHARED_ENTRIES: u32 = 2;
const MAX_PACK: u32 = 9;
const MAX_WIDTH: u32 = 8;
/// The bits of an exact key that the address of its word implies.
pub(super) const GHOST_BITS: u32 = 10;
/// Costs are compared up to this many SRAMs, which is over three times what a stage has.
const MAX_SRAMS: usize = 256;

/// What an entry stores, whatever its layout.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EntryBits {
    /// In SRAM, so without ghost bits; 0 for a ternary table.
    pub key: u32,
    pub version: u32,
    /// The choice of action, and pointers into attached tables.
    pub overhead: u32,
    /// The parameters of its largest action.
    pub action_data: u32,
}

/// `srams` SRAMs for each `depth` times 1,024 entries.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rows {
    pub srams: u32,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// Of the table itself. Its entries are rounded up to these.
    rows: Rows,
    min_row_count: u32,
    /// The SRAMs side by side that hold one word.
    width: u32,
    /// Ternary indirection and action data, for the rounded entries.
    attached: Vec<Rows>,
}

/// The rows that hold `bits` bits for each entry, which take a power of two of bytes.
pub(super) fn get_data_rows(bits: u32) -> Option<Rows> {
    let padded = bits.clamp(8, 1 << 16).next_power_of_two();
    (bits > 0).then_some(Rows { srams: padded.div_ceil(WORD_BITS), depth: WORD_BITS.div_ceil(padded) })
}

/// The ways to divide action data between the entry and a table of its own: the entry's overhead, and that table.
fn list_data_splits(bits: EntryBits) -> impl Iterator<Item = (u32, Option<Rows>)> + Clone {
    let table_sizes = std::iter::once(0).chain((3..=16).map(|exponent| 1 << exponent));
    let useful = table_sizes.take_while_inclusive(move |&size| size < bits.action_data);
    let splits = useful.map(move |size| (bits.action_data.saturating_sub(size), get_data_rows(size)));
    let splits = splits.filter(|&(immediate, _)| immediate <= MAX_IMMEDIATE_BITS);
    splits.map(move |(immediate, rows)| (bits.overhead + immediate, rows))
}

pub(super) fn list_ternary_layouts(bits: EntryBits) -> Vec<Layout> {
    let make_layout = |(overhead, data): (u32, Option<Rows>)| Layout {
        rows: Rows { srams: 0, depth: 1 },
        min_row_count: 1,
        width: 0,
        attached: get_data_rows(overhead).into_iter().chain(data).collect(),
    };
    list_data_splits(bits).filter(|&(overhead, _)| overhead <= OVERHEAD_BITS).map(make_layout).collect()
}

/// Each way to put `pack` entries with `overhead` bits each into words of SRAM: `(pack, overhead, width, data table)`.
fn list_packings(bits: EntryBits) -> impl Iterator<Item = (u32, u32, u32, Option<Rows>)> {
    list_data_splits(bits).cartesian_product(1..=MAX_PACK).filter_map(move |((overhead, data), pack)| {
        let widths = [
            (pack * (bits.key + bits.version + overhead)).div_ceil(WORD_BITS),
            (pack * bits.key.next_multiple_of(8)).div_ceil(WORD_BITS),
            (pack * overhead).div_ceil(OVERHEAD_BITS),
            pack.div_ceil(MAX_ENTRIES_PER_WORD),
        ];
        widths.into_iter().max().filter(|&width| width <= MAX_WIDTH).map(|width| (pack, overhead, width, data))
    })
}

/// `get_min_ways` gives the fewest rows for a number of entries in a word.
pub(super) fn list_hash_layouts(bits: EntryBits, get_min_ways: impl Fn(u32) -> u32) -> Vec<Layout> {
    let make_layout = |(pack, _, width, data): (u32, u32, u32, Option<Rows>)| Layout {
        rows: Rows { srams: width, depth: pack },
        min_row_count: get_min_ways(pack),
        width,
        attached: data.into_iter().collect(),
    };
    list_packings(bits).map(make_layout).collect()
}

/// An algorithmic TCAM whose partitions take `partition_srams` SRAMs for each word.
///
/// The entries of a row are ranked on one result bus, so one word has the overhead of them all, and also the keys of
/// those that may not continue in another word (mau/table_format.cpp).
pub(super) fn list_partitioned_layouts(bits: EntryBits, partition_srams: u32) -> Vec<Layout> {
    let has_one_result_word = |&(pack, overhead, ..): &(u32, u32, u32, Option<Rows>)| {
        let key_bits = pack.saturating_sub(MAX_SHARED_ENTRIES) * (bits.key + bits.version);
        pack <= MAX_ENTRIES_PER_WORD && pack * overhead <= OVERHEAD_BITS && pack * overhead + key_bits <= WORD_BITS
    };
    let make_layout = |(pack, _, width, data): (u32, u32, u32, Option<Rows>)| Layout {
        rows: Rows { srams: width * partition_srams, depth: pack * partition_srams },
        min_row_count: 1,
        width,
        attached: data.into_iter().collect(),
    };
    list_packings(bits).filter(has_one_result_word).map(make_layout).collect()
}

/// The key is the address of the action data, so nothing else is stored.
pub(super) fn make_hash_action_layout(bits: EntryBits) -> Layout {
    let attached = get_data_rows(bits.action_data).into_iter().collect();
    Layout { rows: Rows { srams: 0, depth: 1 }, min_row_count: 1, width: 0, attached }
}

impl Layout {
    fn count_srams(&self, row_count: u32) -> usize {
        let attached = self.attached.iter().map(|it| it.srams * (row_count * self.rows.depth).div_ceil(it.depth));
        (row_count * self.rows.srams + attached.sum::<u32>()) as usize
    }
}

/// The minimum number of SRAMs that a lookup reads, over all of `layouts`: a row of each of `way_count` ways, and a row
/// of each attached table.
pub(super) fn count_min_reads(layouts: &[Layout], way_count: u32) -> u32 {
    let count_reads = |it: &Layout| it.width * way_count + it.attached.iter().map(|rows| rows.srams).sum::<u32>();
    layouts.iter().map(count_reads).min().unwrap_or(0)
}

/// The minimum capacity of a part in entries, over all of `layouts`.
pub(super) fn get_min_entries(layouts: &[Layout]) -> u64 {
    layouts.iter().map(|it| u64::from(it.min_row_count * it.rows.depth) * SRAM_WORDS).min().unwrap_or(0)
}

/// A cost in SRAM that is at most that of the cheapest of `layouts` for every number of entries. `None` if that is 0.
pub(super) fn find_cheapest_cost(layouts: &[Layout]) -> Option<EntryCost> {
    let min_srams = layouts.iter().map(|it| it.count_srams(it.min_row_count)).min().filter(|&srams| srams > 0)?;
    // For each number of SRAMs, the maximum number of units of 1,024 entries that they hold.
    let mut capacities = vec![0; MAX_SRAMS + 1];
    for layout in layouts {
        let sizes = (1..).map(|row_count| (layout.count_srams(row_count), u64::from(row_count * layout.rows.depth)));
        for (srams, depth) in sizes.take_while(|&(srams, _)| srams <= MAX_SRAMS) {
            capacities[srams] = capacities[srams].max(depth);
        }
    }
    let (row_depth, partial_depths) = find_periodic_envelope(&capacities)?;
    let period = partial_depths.len();
    let min_depth = (min_srams / period) as u64 * row_depth + partial_depths[min_srams % period];
    let has_partial_rows = partial_depths.iter().any(|&depth| depth > 0);
    let partial_rows = partial_depths[1..].iter().filter(|_| has_partial_rows).map(|it| it * SRAM_WORDS).collect();
    let entries = row_depth * SRAM_WORDS;
    let cost = EntryCost { resource: SRAM.into(), amount: period as u32, entries, partial_rows, min_entries: 0 };
    let min_entries = if cost.of(1) < cost.of(min_depth * SRAM_WORDS) { min_depth * SRAM_WORDS } else { 0 };
    Some(EntryCost { min_entries, ..cost })
}

/// A superadditive upper bound on `capacities` that repeats: what a full period holds, and what each amount from 0 up
/// to one below the period does. `None` if all capacities are 0.
fn find_periodic_envelope(capacities: &[u64]) -> Option<(u64, Vec<u64>)> {
    let amounts = || (1..).zip(&capacities[1..]).map(|(amount, &capacity)| (capacity, amount));
    let compare_ratios = |&(a, b): &(u64, u64), &(c, d): &(u64, u64)| (a * d).cmp(&(c * b));
    let (capacity, amount) = amounts().max_by(compare_ratios).filter(|&(capacity, _)| capacity > 0)?;
    let periods = (1..=MAX_PARTIAL_ROWS as u64 + 1).map(|period| ((capacity * period).div_ceil(amount), period));
    let (row_capacity, period) = periods.min_by(compare_ratios)?;

    let mut partial = vec![0; period as usize];
    let raise = |partial: &mut [u64], amount: u64, capacity: u64| {
        let (own, rest) =
            (&mut partial[(amount % period) as usize], capacity.saturating_sub(amount / period * row_capacity));
        std::mem::replace(own, rest.max(*own)) < rest
    };
    amounts().for_each(|(capacity, amount)| _ = raise(&mut partial, amount, capacity));
    let mut has_risen = true;
    while std::mem::take(&mut has_risen) {
        for (a, b) in (1..period).cartesian_product(1..period) {
            let sum = partial[a as usize] + partial[b as usize];
            has_risen |= raise(&mut partial, a + b, sum);
        }
    }
    // More SRAMs hold no less.
    (1..partial.len()).for_each(|amount| partial[amount] = partial[amount].max(partial[amount - 1]));
    Some((row_capacity, partial))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_algorithmic_tcam_packs_no_more_entries_than_its_result_word_holds() {
        let count_srams = |key: u32, entries: u64| {
            let bits = EntryBits { key, version: 4, overhead: 2, action_data: 16 };
            find_cheapest_cost(&list_partitioned_layouts(bits, 1)).unwrap().of(entries * SRAM_WORDS)
        };
        // One entry in a word; two entries in five words; three entries in a word.
        assert_eq!([count_srams(80, 60), count_srams(272, 20), count_srams(16, 3)], [60, 50, 1]);
    }

    #[test]
    fn the_cheapest_cost_is_valid_and_close_below_every_layout() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (key, overhead) = (random.u32(..300), random.u32(..30));
            let bits = EntryBits { key, version: 4, overhead, action_data: random.u32(..200) };
            let layouts = if random.bool() { list_ternary_layouts(bits) } else { list_hash_layouts(bits, |_| 4) };
            let cost = find_cheapest_cost(&layouts).unwrap();
            assert_eq!(cost.find_fault(), None, "{bits:?}");
            for depth in 1..60_u32 {
                let count_srams = |it: &Layout| it.count_srams(depth.div_ceil(it.rows.depth).max(it.min_row_count));
                let cheapest = layouts.iter().map(count_srams).min().unwrap() as u64;
                let modelled = cost.of(u64::from(depth) * SRAM_WORDS);
                assert!(cheapest > 80 || (modelled <= cheapest && 2 * modelled >= cheapest), "{bits:?} {depth}");
            }
        }
    }
}
