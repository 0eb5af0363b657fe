//! Moves the blocks of a schedule in time slots together, so that it uses fewer slots and takes no longer.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use oxc_index::{IndexVec, index_vec};

use crate::model::{Order, Placement, Problem};
use crate::solver::{Instance, Node, Schedule, Stage};

pub(super) struct SlotCompactor<'a> {
    problem: &'a Problem,
    order: &'a Order,
    instance: &'a Instance,
    schedule: Schedule,
    /// The node with which each node moves: itself, or the first node of its undivided table.
    roots: IndexVec<Node, Node>,
    /// The roots that can move, each with its demand for every resource. Those of a divided table cannot.
    movable: Vec<(Node, Vec<u64>)>,
    /// By root: the other roots before it and after it, each with the minimum distance in slots.
    neighbors: [IndexVec<Node, Vec<(Node, Stage)>>; 2],
    /// By slot, the load of every resource. A shared one is added up too, which can only prevent a move.
    loads: HashMap<Stage, Vec<u64>>,
    fixed_slots: BTreeSet<Stage>,
}

impl<'a> SlotCompactor<'a> {
    /// `slots` must keep `edges`, each of which has a minimum distance in slots.
    pub fn new(
        problem: &'a Problem,
        order: &'a Order,
        instance: &'a Instance,
        slots: &Placement,
        edges: &[(Node, Node, i64)],
    ) -> Self {
        let Problem { program, chip, .. } = problem;
        let schedule = Schedule::from_placement(problem, order, instance, slots);
        let (mut roots, mut fixed_nodes): (IndexVec<Node, Node>, _) = (instance.nodes().collect(), BTreeSet::new());
        for (table, parts) in instance.tables.iter().zip(&schedule.parts) {
            match parts.len() {
                1 => roots[table.last] = table.first,
                _ => fixed_nodes.extend([table.first, table.last]),
            }
        }
        let no_demand = || vec![0; chip.resources.len()];
        let (mut demands, mut loads) = (index_vec![no_demand(); instance.len()], HashMap::new());
        let mut add_demand = |node: Node, slot: Stage, get_amount: &dyn Fn(usize) -> u64| {
            for (resource, load) in loads.entry(slot).or_insert_with(no_demand).iter_mut().enumerate() {
                *load += get_amount(resource);
                demands[node][resource] += get_amount(resource);
            }
        };
        for (id, block) in program.blocks.iter_enumerated() {
            for (slot, entries) in slots.list_block_cells(&block.name) {
                let entries = entries.unwrap_or(block.entry_count());
                add_demand(order.rank(id).into(), slot as Stage, &|resource| block.get_demand(resource, entries));
            }
        }
        for group in &program.groups {
            let node = order.rank(group.members[0]).into();
            add_demand(node, schedule.stages[node], &|resource| group.demand[resource].into());
        }
        let orders = instance.disjunctions.all.iter().flatten().map(|it| (it.earlier, it.later, it.lag));
        let kept_orders =
            orders.filter(|&(earlier, later, lag)| schedule.stages[earlier] + lag <= schedule.stages[later]);
        let mut neighbors = [(); 2].map(|()| index_vec![Vec::new(); instance.len()]);
        for (from, to, distance) in
            edges.iter().map(|&(from, to, distance)| (from, to, distance as Stage)).chain(kept_orders)
        {
            if roots[from] != roots[to] {
                neighbors[0][roots[to]].push((roots[from], distance));
                neighbors[1][roots[from]].push((roots[to], distance));
            }
        }
        let is_movable = |(node, _): &(Node, _)| roots[*node] == *node && !fixed_nodes.contains(node);
        let movable = demands.into_iter_enumerated().filter(is_movable).collect();
        let fixed_parts = schedule.parts.iter().filter(|parts| parts.len() > 1).flatten();
        let fixed_slots = fixed_parts.map(|part| part.stage as Stage).collect();
        Self { problem, order, instance, schedule, roots, movable, neighbors, loads, fixed_slots }
    }

    /// Moves each node as far as possible to the end, or to the start, but only into a slot that stays in use. Without
    /// resources, and from the earliest schedule, one sweep to the end leaves the fewest slots. Returns their number.
    pub fn sweep(&mut self, is_to_end: bool) -> usize {
        let (slots, sign) = (&mut self.schedule.stages, if is_to_end { 1 } else { -1 });
        self.movable.sort_by_key(|&(node, _)| Reverse((sign * slots[node], sign * node.raw() as i32)));
        let mut used = self.fixed_slots.clone();
        for (node, demand) in &self.movable {
            let ahead = self.neighbors[usize::from(is_to_end)][*node].iter();
            let limit = ahead.map(|&(other, distance)| sign * slots[other] - distance).min().unwrap_or(Stage::MAX);
            let fits = |slot: &Stage| {
                let amounts = itertools::izip!(&self.loads[slot], demand, self.problem.chip.resources.values());
                amounts
                    .into_iter()
                    .all(|(load, amount, limits)| *amount == 0 || load + amount <= limits.per_stage.into())
            };
            let reachable =
                used.iter().copied().filter(|slot| (sign * slots[*node] + 1..=limit).contains(&(sign * slot)));
            if let Some(target) = reachable.filter(fits).max_by_key(|slot| sign * slot) {
                let source = std::mem::replace(&mut slots[*node], target);
                self.loads
                    .entry(source)
                    .and_modify(|loads| loads.iter_mut().zip(demand).for_each(|(load, it)| *load -= it));
                self.loads
                    .entry(target)
                    .and_modify(|loads| loads.iter_mut().zip(demand).for_each(|(load, it)| *load += it));
            }
            used.insert(slots[*node]);
        }
        used.len()
    }

    /// The placement with a stage for each slot in use. It can break the rules that name stages.
    pub fn build_placement(&self) -> Placement {
        let Schedule { stages: slots, parts } = &self.schedule;
        let used = self.roots.iter().map(|&root| slots[root]).chain(self.fixed_slots.iter().copied());
        let used = used.sorted_unstable().dedup().collect_vec();
        let get_stage = |slot: Stage| used.partition_point(|&other| other < slot);
        let stages = self.roots.iter().map(|&root| get_stage(slots[root]) as Stage).collect();
        let mut schedule = Schedule { stages, parts: parts.clone() };
        schedule.parts.iter_mut().flatten().for_each(|part| part.stage = get_stage(part.stage as Stage) as u32);
        schedule.to_placement(self.problem, self.order, self.instance)
    }
}
