//! The search for the fewest stages.
//!
//! Options come first, because they need no patch. After that, three tracks take turns: the remaining options, hints,
//! and hints with `--alt-phv-alloc`. A track of hints has one compile running at a time, and learns from each.

use itertools::Itertools;

use super::{Incumbent, Proposals, Search};
use crate::model::Result;
use crate::toolchain::hints::PartSizing;
use crate::toolchain::{Baseline, Candidate, CompileResult, PlacementOptions, Steering};

const OPTIONS_TRACK: usize = 0;
const OPENING_TRACKS: [usize; 3] = [OPTIONS_TRACK, OPTIONS_TRACK, 1];
const REPEATED_TRACKS: [usize; 4] = [1, OPTIONS_TRACK, 2, OPTIONS_TRACK];

/// One way to steer with hints.
#[derive(Clone, Copy)]
struct HintVariant {
    /// Whether it aims at the fewest stages that the model allows, or only at one fewer than the incumbent's.
    aims_at_minimum: bool,
    sizing: PartSizing,
    has_stage_limit: bool,
}

/// A track of hints goes through these in a cycle.
const HINT_VARIANTS: [HintVariant; 4] = [
    HintVariant { aims_at_minimum: true, sizing: PartSizing::Exact, has_stage_limit: false },
    HintVariant { aims_at_minimum: true, sizing: PartSizing::Fill, has_stage_limit: false },
    HintVariant { aims_at_minimum: false, sizing: PartSizing::Exact, has_stage_limit: false },
    HintVariant { aims_at_minimum: true, sizing: PartSizing::Fill, has_stage_limit: true },
];

struct HintTrack<'a> {
    steering: Steering<'a>,
    alt_phv_alloc: bool,
    variant_count: usize,
}

pub(in crate::toolchain) struct StageMinimizer<'a> {
    baseline: &'a Baseline,
    /// The search ends at this many stages: the lower bound, or what the user asked for.
    goal_stages: u32,
    /// Whether the user's own arguments have `--alt-phv-alloc`.
    has_alt_phv_alloc: bool,
    /// Track `n` is at index `n - 1`.
    hint_tracks: Vec<HintTrack<'a>>,
    turn_count: usize,
    proposed: Proposals,
    incumbent: Option<Incumbent>,
}

impl<'a> StageMinimizer<'a> {
    pub fn new(
        baseline: &'a Baseline,
        incumbent: Option<Incumbent>,
        goal_stages: u32,
        has_alt_phv_alloc: bool,
        create_steering: impl Fn() -> Steering<'a>,
    ) -> Self {
        let create_track = |alt_phv_alloc| HintTrack { steering: create_steering(), alt_phv_alloc, variant_count: 0 };
        let hint_tracks =
            [false, true].into_iter().filter(|&alt| !(alt && has_alt_phv_alloc)).map(create_track).collect();
        let proposed = Proposals(vec![Default::default()]);
        Self { baseline, goal_stages, has_alt_phv_alloc, hint_tracks, turn_count: 0, proposed, incumbent }
    }

    /// The maximum stage count that would still improve on the incumbent. `None` once the goal is reached.
    fn get_useful_stages(&self) -> Option<u32> {
        let incumbent_stages = self.incumbent.as_ref().and_then(|incumbent| incumbent.record.stages);
        let useful_stages = incumbent_stages.map_or(Some(self.baseline.get_chip_stages()), |it| it.checked_sub(1));
        useful_stages.filter(|&stages| stages >= self.goal_stages)
    }

    /// A limit equal to the chip's stages is the compiler's default.
    fn create_options(&self, stage_limit: Option<u32>, alt_phv_alloc: bool) -> PlacementOptions {
        let stage_limit = stage_limit.filter(|&limit| limit < self.baseline.get_chip_stages());
        PlacementOptions { stage_limit, alt_phv_alloc: alt_phv_alloc && !self.has_alt_phv_alloc }
    }

    fn propose_options(&mut self, useful_stages: u32) -> Option<Candidate> {
        let opening = [(Some(self.goal_stages), false), (None, true)];
        let limits = (self.goal_stages..=useful_stages).rev().map(Some);
        let remaining = [false, true].into_iter().cartesian_product(limits).map(|(alt, limit)| (limit, alt));
        let options = opening.into_iter().chain(remaining).map(|(limit, alt)| self.create_options(limit, alt));
        let candidates = options.map(|options| Candidate { options, ..Candidate::default() }).collect_vec();
        candidates.into_iter().find(|candidate| self.proposed.insert(candidate))
    }

    fn propose_hints(&mut self, track_index: usize, useful_stages: u32) -> Result<Option<Candidate>> {
        for _ in HINT_VARIANTS {
            let Some(track) = self.hint_tracks.get_mut(track_index - 1) else { break };
            let variant = HINT_VARIANTS[track.variant_count % HINT_VARIANTS.len()];
            track.variant_count += 1;
            let first_target = if variant.aims_at_minimum { self.goal_stages } else { useful_stages };
            let Some(plan) = track.steering.create_plan(first_target..=useful_stages, None, variant.sizing)? else {
                break;
            };
            let alt_phv_alloc = track.alt_phv_alloc;
            let stage_limit = variant.has_stage_limit.then_some(plan.stage_count.max(self.goal_stages));
            let options = self.create_options(stage_limit, alt_phv_alloc);
            let patch = self.baseline.patcher.create_patch(&plan.request)?;
            let candidate = Candidate { options, patch, plan: Some(plan), size: None, track_index };
            if !candidate.patch.changes.is_empty() && self.proposed.insert(&candidate) {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}

impl Search for StageMinimizer<'_> {
    fn propose_candidate(&mut self, running: &[&Candidate]) -> Result<Option<Candidate>> {
        let Some(useful_stages) = self.get_useful_stages() else { return Ok(None) };
        let turns = OPENING_TRACKS.into_iter().chain(REPEATED_TRACKS.into_iter().cycle()).enumerate();
        let upcoming_turns = turns.skip(self.turn_count).take(OPENING_TRACKS.len() + REPEATED_TRACKS.len());
        for (turn_index, track_index) in upcoming_turns.unique_by(|&(_, track_index)| track_index) {
            let candidate = match track_index {
                OPTIONS_TRACK => self.propose_options(useful_stages),
                _ if running.iter().any(|candidate| candidate.track_index == track_index) => None,
                _ => self.propose_hints(track_index, useful_stages)?,
            };
            if let Some(candidate) = candidate {
                self.turn_count = turn_index + 1;
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    fn record_result(&mut self, candidate: &Candidate, result: &CompileResult) -> Result<()> {
        if let Some(stages) = result.record.get_confirmed_stages() {
            // Below the goal, only the size of the change matters.
            let get_rank =
                |stages: u32, candidate: &Candidate| (stages.max(self.goal_stages), candidate.get_complexity(), stages);
            let incumbent_rank =
                self.incumbent.as_ref().and_then(|it| Some(get_rank(it.record.stages?, &it.candidate)));
            if incumbent_rank.is_none_or(|rank| get_rank(stages, candidate) < rank) {
                self.incumbent = Some(Incumbent { candidate: candidate.clone(), record: result.record.clone() });
            }
        }
        if let Some(plan) = &candidate.plan {
            self.hint_tracks[candidate.track_index - 1].steering.learn(plan, &result.pipes);
        }
        Ok(())
    }

    fn is_obsolete(&self, candidate: &Candidate) -> bool {
        let is_no_simpler = |incumbent: &Incumbent| candidate.get_complexity() >= incumbent.candidate.get_complexity();
        let target_stages = candidate.plan.as_ref().map(|plan| plan.stage_count).or(candidate.options.stage_limit);
        let can_improve = self.get_useful_stages().is_some_and(|useful| target_stages.is_none_or(|it| it <= useful));
        !can_improve && self.incumbent.as_ref().is_some_and(is_no_simpler)
    }

    fn get_incumbent(&self) -> Option<&Incumbent> {
        self.incumbent.as_ref()
    }
}
