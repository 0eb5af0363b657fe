//! Raises heads by exact search. A *probe* asks LCG whether a node fits in the stage of its head together with its
//! nearest ancestors. Each probe starts from the heads that earlier probes raised, so their gains add up.

use std::sync::Arc;

use oxc_index::{IndexVec, index_vec};

use crate::model::Stop;
use crate::solver::{
    Instance, LcgResult, LcgSolver, NEVER, Node, PROBE_BUDGET, STAGES_PER_PROBE, Stage, WeightFunction, Window, Work,
    build_weight_functions, find_best_counting_bound, raise_heads, tighten, work,
};

pub(crate) struct HeadProber<'a> {
    /// It has neither tables nor disjunctions. Its windows hold for all of its placements.
    pub instance: Instance,
    pub bound: Stage,
    functions: Vec<WeightFunction>,
    initial_depth: Stage,
    stop: &'a Stop,
    /// The number of finished sweeps over the program, and the lowest head of the next node to probe.
    pub sweep_count: Stage,
    next_head: Stage,
    /// The node of the current probe, its search, and its work so far.
    probe: Option<(Node, LcgSolver, Work)>,
}

impl<'a> HeadProber<'a> {
    /// The first sweep takes a node's ancestors from `initial_depth` stages before its head.
    pub fn new(instance: Instance, initial_depth: Stage, stop: &'a Stop) -> Self {
        let (functions, bound) = (build_weight_functions(&instance), instance.compute_window_bound());
        Self { instance, bound, functions, initial_depth, stop, sweep_count: 0, next_head: 0, probe: None }
    }

    /// Works for about `budget` work units, and returns the work done.
    pub fn run(&mut self, budget: Work) -> Work {
        let Some((node, search, probe_work)) = &mut self.probe else { return self.start_probe() };
        let (result, mut work) = search.run(budget);
        *probe_work += work;
        match result {
            LcgResult::Paused if *probe_work < PROBE_BUDGET * (1 + self.sweep_count as Work) => return work,
            LcgResult::Paused | LcgResult::Feasible(_) => self.next_head += STAGES_PER_PROBE,
            LcgResult::Infeasible => {
                self.instance.windows[*node].head += 1;
                raise_heads(&mut self.instance, &self.functions, self.stop);
                self.bound = self.bound.max(self.instance.compute_window_bound());
                work += work::raise_heads(self.instance.len() * self.functions.len());
            }
        }
        self.probe = None;
        work
    }

    /// Probes the node with the least slack among the next heads, or ends the sweep. Returns the work.
    fn start_probe(&mut self) -> Work {
        let (heads, instance) = (self.next_head..self.next_head + STAGES_PER_PROBE, &self.instance);
        let scan_work = work::weigh_nodes(instance.len());
        if heads.start >= self.bound {
            let count = find_best_counting_bound(instance, &self.functions, self.bound, self.stop);
            self.bound = count.map_or(self.bound, |count| count.stages);
            self.sweep_count += 1;
            self.next_head = self.sweep_count % STAGES_PER_PROBE;
            return scan_work * self.functions.len() as Work;
        }
        let candidates = instance.nodes().filter(|&node| heads.contains(&instance.windows[node].head));
        let Some(node) = candidates.max_by_key(|&node| instance.windows[node].head + instance.windows[node].tail)
        else {
            self.next_head = heads.end;
            return scan_work;
        };
        let head = instance.windows[node].head;
        let min_head = head - self.initial_depth * (1 + self.sweep_count);
        let mut is_kept: IndexVec<Node, bool> = index_vec![false; instance.len()];
        let mut stack = vec![node];
        while let Some(next) = stack.pop() {
            if instance.windows[next].head >= min_head && !std::mem::replace(&mut is_kept[next], true) {
                stack.extend(instance.predecessors[next].iter().map(|link| link.node));
            }
        }
        // An even shift keeps the parities, and moves no node into the folded stages.
        let shift = (min_head - instance.compute_fold_end()).max(0) / 2 * 2;
        let to_window = |node: Node| Window { head: instance.windows[node].head - shift, tail: 0, deadline: NEVER };
        let mut segment = instance.with_nodes(&is_kept, to_window);
        tighten(&mut segment, self.stop);
        let relaxation = segment.with_resources(segment.all_resources());
        let functions = build_weight_functions(&relaxation);
        self.probe = Some((node, LcgSolver::new(Arc::new(relaxation), &functions, head + 1 - shift), 0));
        work::extract_segment(instance.len(), segment.len())
    }
}
