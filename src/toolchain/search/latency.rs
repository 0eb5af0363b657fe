//! The search for the lowest latency.
//!
//! Three tracks take turns: `--alt-phv-alloc`, hints, and both. None uses `--num-stages-override`, after which the
//! compiler reports the latency of a shorter chip.

use super::{Incumbent, Proposals, Search};
use crate::model::Result;
use crate::toolchain::hints::PartSizing;
use crate::toolchain::{Baseline, Candidate, CompileResult, PlacementOptions, Steering};

/// A track of hints goes through these in a cycle. Each has the sizing, and whether the plan may have more stages than
/// the incumbent.
const HINT_VARIANTS: [(PartSizing, bool); 3] =
    [(PartSizing::Exact, true), (PartSizing::Fill, true), (PartSizing::Exact, false)];

struct LatencyTrack<'a> {
    /// `None` for the track without hints.
    steering: Option<Steering<'a>>,
    options: PlacementOptions,
    variant_count: usize,
}

pub(in crate::toolchain) struct LatencyMinimizer<'a> {
    baseline: &'a Baseline,
    /// The search ends at this latency in cycles, which is the lower bound.
    goal_latency: u64,
    max_stages: u32,
    tracks: Vec<LatencyTrack<'a>>,
    next_track_index: usize,
    proposed: Proposals,
    incumbent: Option<Incumbent>,
}

impl<'a> LatencyMinimizer<'a> {
    pub fn new(
        baseline: &'a Baseline,
        incumbent: Option<Incumbent>,
        goal_latency: u64,
        max_stages: u32,
        has_alt_phv_alloc: bool,
        create_steering: impl Fn() -> Steering<'a>,
    ) -> Self {
        let create_track = |(has_hints, alt_phv_alloc): (bool, bool)| LatencyTrack {
            steering: has_hints.then(|| create_steering().with_latency_goal(goal_latency)),
            options: PlacementOptions { stage_limit: None, alt_phv_alloc },
            variant_count: 0,
        };
        let kinds = [(false, true), (true, false), (true, true)];
        let tracks = kinds.into_iter().filter(|&(_, alt)| !(alt && has_alt_phv_alloc)).map(create_track).collect();
        let proposed = Proposals(vec![Default::default()]);
        Self { baseline, goal_latency, max_stages, tracks, next_track_index: 0, proposed, incumbent }
    }

    /// Whether `candidate` may have a lower latency than the incumbent. A plan's latency is a lower bound on that of a
    /// build which follows it.
    fn can_improve(&self, candidate: &Candidate) -> bool {
        let planned_latency = candidate.plan.as_ref().and_then(|plan| plan.latency).unwrap_or(0);
        let incumbent_latency = self.incumbent.as_ref().and_then(|incumbent| incumbent.record.latency);
        incumbent_latency.is_none_or(|latency| planned_latency.max(self.goal_latency) < latency)
    }

    /// Returns the candidate of the track's next variant, if it has a plan.
    fn create_candidate(&mut self, track_index: usize) -> Result<Option<Candidate>> {
        let track = &mut self.tracks[track_index];
        let candidate = Candidate { options: track.options, track_index, ..Candidate::default() };
        let Some(steering) = &track.steering else { return Ok(Some(candidate)) };
        let (sizing, may_add_stages) = HINT_VARIANTS[track.variant_count % HINT_VARIANTS.len()];
        track.variant_count += 1;
        let incumbent_stages = self.incumbent.as_ref().and_then(|incumbent| incumbent.record.stages);
        let stages = incumbent_stages.filter(|_| !may_add_stages).unwrap_or(self.max_stages);
        let Some(plan) = steering.create_plan(stages..=stages, None, sizing)? else { return Ok(None) };
        let patch = self.baseline.patcher.create_patch(&plan.request)?;
        Ok((!patch.changes.is_empty()).then_some(Candidate { patch, plan: Some(plan), ..candidate }))
    }
}

impl Search for LatencyMinimizer<'_> {
    fn propose_candidate(&mut self, running: &[&Candidate]) -> Result<Option<Candidate>> {
        if !self.can_improve(&Candidate::default()) {
            return Ok(None);
        }
        let track_indices = (0..self.tracks.len()).cycle().skip(self.next_track_index).take(self.tracks.len());
        for track_index in track_indices.filter(|&index| running.iter().all(|it| it.track_index != index)) {
            for _ in HINT_VARIANTS {
                if let Some(candidate) = self.create_candidate(track_index)?
                    && self.can_improve(&candidate)
                    && self.proposed.insert(&candidate)
                {
                    self.next_track_index = track_index + 1;
                    return Ok(Some(candidate));
                }
            }
        }
        Ok(None)
    }

    fn record_result(&mut self, candidate: &Candidate, result: &CompileResult) -> Result<()> {
        if result.record.get_confirmed_stages().is_some_and(|stages| stages <= self.max_stages) {
            let get_rank = |Incumbent { candidate, record }: &Incumbent| {
                (record.latency.unwrap_or(u64::MAX), candidate.get_complexity(), record.stages)
            };
            let challenger = Incumbent { candidate: candidate.clone(), record: result.record.clone() };
            self.incumbent = self.incumbent.take().into_iter().chain([challenger]).min_by_key(get_rank);
        }
        if let Some((steering, plan)) =
            self.tracks[candidate.track_index].steering.as_mut().zip(candidate.plan.as_ref())
        {
            steering.learn(plan, &result.pipes);
        }
        Ok(())
    }

    fn is_obsolete(&self, candidate: &Candidate) -> bool {
        let is_no_simpler = |incumbent: &Incumbent| candidate.get_complexity() >= incumbent.candidate.get_complexity();
        !self.can_improve(candidate) && self.incumbent.as_ref().is_some_and(is_no_simpler)
    }

    fn get_incumbent(&self) -> Option<&Incumbent> {
        self.incumbent.as_ref()
    }
}
