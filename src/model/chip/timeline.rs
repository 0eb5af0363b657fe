//! The latency of one pipeline on a chip whose stages form groups, given what its stages hold.

use super::{Delay, LatencyCosts, StageGroups};

/// The dependencies between the stages of one pipeline, and the extra delays that each stage needs.
pub(crate) struct Timeline<'a> {
    costs: &'a LatencyCosts,
    groups: &'a StageGroups,
    stages: Vec<TimedStage>,
}

#[derive(Clone, Copy, Default)]
struct TimedStage {
    /// The latest stage on which this one has a match dependency, and an action dependency.
    match_source: Option<usize>,
    action_source: Option<usize>,
    /// A bit for each of [`StageGroups::extras`].
    extras: u64,
}

impl<'a> Timeline<'a> {
    /// `groups` are those of `costs`.
    pub fn new(costs: &'a LatencyCosts, groups: &'a StageGroups, stage_count: u32) -> Self {
        Self { costs, groups, stages: vec![TimedStage::default(); stage_count as usize] }
    }

    /// Records that stage `to` depends on stage `from`, if it is a later stage of the chip.
    pub fn add_dependency(&mut self, from: u32, to: u32, delay: Delay) {
        if let Some(stage) = self.stages.get_mut(to as usize).filter(|_| from < to) {
            let source = if delay == Delay::Match { &mut stage.match_source } else { &mut stage.action_source };
            *source = Some(from as usize).max(*source);
        }
    }

    /// Records the resources and accesses that `stage` has, which are the names that `is_used` accepts.
    pub fn add_uses(&mut self, stage: u32, is_used: impl Fn(&str) -> bool) {
        let Some(stage) = self.stages.get_mut(stage as usize) else { return };
        for (index, extra) in self.groups.extras.iter().enumerate() {
            stage.extras |= u64::from(extra.uses.iter().any(|name| is_used(name))) << index;
        }
    }

    /// Whether `stage` can belong to the group that starts at the earlier stage `start`.
    fn can_join(&self, stage: usize, start: usize) -> bool {
        !self.groups.is_fixed_start(stage as u32) && self.stages[stage].match_source < Some(start)
    }

    /// The delay of `stage` within the group that starts at the earlier stage `start`.
    fn get_inner_delay(&self, stage: usize, start: usize) -> u32 {
        if self.stages[stage].action_source >= Some(start) { self.costs.action } else { self.costs.none }
    }

    /// The delay of the first stage of the group `start..end`.
    fn compute_start_delay(&self, start: usize, end: usize) -> u32 {
        let used = self.stages[start..end].iter().fold(0, |used, stage| used | stage.extras);
        let extras = self.groups.extras.iter().enumerate().filter(|(index, _)| used >> index & 1 == 1);
        self.costs.r#match + extras.map(|(_, extra)| extra.cycles).sum::<u32>()
    }

    /// The minimum over all choices of groups, raised to `min_latency`. Further dependencies cannot lower it.
    pub fn compute_min_latency(&self, min_latency: u32) -> u32 {
        // For each stage: the minimum latency of the stages before it, if it starts a group.
        let mut latencies = vec![u32::MAX; self.stages.len() + 1];
        latencies[0] = self.groups.constant;
        for start in 0..self.stages.len() {
            let mut inner_delays = 0;
            for end in start + 1..=self.stages.len() {
                let latency = latencies[start] + self.compute_start_delay(start, end) + inner_delays;
                latencies[end] = latencies[end].min(latency);
                if end == self.stages.len() || !self.can_join(end, start) {
                    break;
                }
                inner_delays += self.get_inner_delay(end, start);
            }
        }
        latencies[self.stages.len()].max(min_latency)
    }

    /// The latency with the groups of [`Self::choose_compiler_starts`].
    pub fn compute_compiler_latency(&self, min_latency: u32) -> u32 {
        self.choose_compiler_starts(min_latency).1
    }

    /// Returns for each stage whether the Tofino compiler starts a group there, and the latency. Each group starts as
    /// late as possible, and then the earliest remaining stages become starts until the latency reaches `min_latency`.
    pub fn choose_compiler_starts(&self, min_latency: u32) -> (Vec<bool>, u32) {
        // `None` for a stage that starts a group.
        let (mut inner_delays, mut start) = (Vec::new(), 0);
        for stage in 0..self.stages.len() {
            let delay = self.can_join(stage, start).then(|| self.get_inner_delay(stage, start));
            start = if delay.is_some() { start } else { stage };
            inner_delays.push(delay);
        }
        loop {
            let compute_delay = |stage: usize| {
                let inner_count = inner_delays[stage + 1..].iter().take_while(|delay| delay.is_some()).count();
                inner_delays[stage].unwrap_or_else(|| self.compute_start_delay(stage, stage + 1 + inner_count))
            };
            let latency = self.groups.constant + (0..self.stages.len()).map(compute_delay).sum::<u32>();
            match inner_delays.iter_mut().find(|delay| delay.is_some()) {
                Some(delay) if latency < min_latency => *delay = None,
                _ => return (inner_delays.iter().map(Option::is_none).collect(), latency),
            }
        }
    }
}
