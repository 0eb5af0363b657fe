//! The search for the maximum entry count of one table.
//!
//! Each track narrows its own interval, from the incumbent's size up to the smallest size that failed on that track.
//! Hints start at the model's capacity. Options alone start just above the incumbent, where one failure ends them.

use super::{Incumbent, Proposals, Search};
use crate::model::Result;
use crate::toolchain::hints::PartSizing;
use crate::toolchain::{Baseline, Candidate, CompileResult, PatchRequest, PlacementOptions, Resize, Steering};

/// The rows of a TCAM. Every memory of Tofino holds a multiple of this.
const SIZE_STEP: u64 = 512;

/// After this many failures in a row at the model's capacity, a track of hints bisects.
const MAX_CAPACITY_FAILURES: usize = 3;

struct Track<'a> {
    /// `None` for a track without hints.
    steering: Option<Steering<'a>>,
    alt_phv_alloc: bool,
    /// The largest size that is still worth trying.
    max_entries: u64,
    attempt_count: usize,
}

pub(in crate::toolchain) struct EntryMaximizer<'a> {
    baseline: &'a Baseline,
    /// All tables of the maximized declaration.
    tables: &'a [&'a str],
    max_stages: u32,
    tracks: Vec<Track<'a>>,
    proposed: Proposals,
    incumbent: Option<Incumbent>,
}

impl<'a> EntryMaximizer<'a> {
    pub fn new(
        baseline: &'a Baseline,
        incumbent: Option<Incumbent>,
        Resize { tables, entries: max_entries }: Resize<'a>,
        max_stages: u32,
        has_alt_phv_alloc: bool,
        create_steering: impl Fn() -> Steering<'a>,
    ) -> Self {
        let create_track = |(has_hints, alt_phv_alloc): (bool, bool)| {
            let steering = has_hints.then(&create_steering);
            Track { steering, alt_phv_alloc, max_entries, attempt_count: 0 }
        };
        let kinds = [(true, false), (false, true), (false, false), (true, true)];
        let tracks = kinds.into_iter().filter(|&(_, alt)| !(alt && has_alt_phv_alloc)).map(create_track).collect();
        Self { baseline, tables, max_stages, tracks, proposed: Proposals::default(), incumbent }
    }

    fn get_incumbent_entries(&self) -> u64 {
        self.incumbent.as_ref().and_then(|incumbent| incumbent.record.entries).unwrap_or(0)
    }

    /// Returns the next size for `track`, above the incumbent's.
    fn choose_size(&self, track: &Track) -> Result<Option<u64>> {
        let (confirmed, mut limit) = (self.get_incumbent_entries(), track.max_entries);
        if let Some(steering) = track.steering.as_ref().filter(|_| confirmed < limit) {
            limit = limit.min(steering.find_capacity(self.tables, self.max_stages)?);
        }
        let size = match (&track.steering, track.attempt_count) {
            (Some(_), ..MAX_CAPACITY_FAILURES) => limit,
            (None, 0) if confirmed > 0 => confirmed + 1,
            _ => confirmed.midpoint(limit) + 1,
        };
        Ok((confirmed < limit).then(|| size.checked_next_multiple_of(SIZE_STEP).map_or(limit, |size| size.min(limit))))
    }

    fn create_candidate(&mut self, track_index: usize, entries: u64) -> Result<Option<Candidate>> {
        let (track, size) = (&self.tracks[track_index], Some((self.tables[0].to_owned(), entries)));
        let sizing = if track.attempt_count.is_multiple_of(2) { PartSizing::Exact } else { PartSizing::Fill };
        let resize = Some(Resize { tables: self.tables, entries });
        let plan = match track
            .steering
            .as_ref()
            .map(|it| it.create_plan(self.max_stages..=self.max_stages, resize, sizing))
            .transpose()?
        {
            Some(None) => return Ok(None),
            plan => plan.flatten(),
        };
        let request = PatchRequest { size: size.clone(), ..plan.as_ref().map_or_default(|plan| plan.request.clone()) };
        let stage_limit =
            (plan.is_none() && self.max_stages < self.baseline.get_chip_stages()).then_some(self.max_stages);
        let options = PlacementOptions { stage_limit, alt_phv_alloc: track.alt_phv_alloc };
        let candidate =
            Candidate { options, patch: self.baseline.patcher.create_patch(&request)?, plan, size, track_index };
        Ok(self.proposed.insert(&candidate).then_some(candidate))
    }

    /// Narrows the interval of a track after `entries` failed. Hints first retry with what they have learned.
    fn record_failure(&mut self, track_index: usize, entries: u64) {
        let track = &mut self.tracks[track_index];
        track.attempt_count += 1;
        if track.steering.is_none() || track.attempt_count >= MAX_CAPACITY_FAILURES {
            track.max_entries = track.max_entries.min((entries - 1) / SIZE_STEP * SIZE_STEP);
        }
    }
}

impl Search for EntryMaximizer<'_> {
    fn propose_candidate(&mut self, running: &[&Candidate]) -> Result<Option<Candidate>> {
        for track_index in 0..self.tracks.len() {
            while !running.iter().any(|candidate| candidate.track_index == track_index)
                && let Some(entries) = self.choose_size(&self.tracks[track_index])?
            {
                let Some(candidate) = self.create_candidate(track_index, entries)? else {
                    self.record_failure(track_index, entries);
                    // Without this, a solver that finds no placement would be asked about every size.
                    if self.tracks[track_index].attempt_count > 2 * MAX_CAPACITY_FAILURES {
                        self.tracks[track_index].max_entries = 0;
                    }
                    continue;
                };
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    fn record_result(&mut self, candidate: &Candidate, result: &CompileResult) -> Result<()> {
        let (entries, track) = (result.record.entries.unwrap_or(1), &mut self.tracks[candidate.track_index]);
        if result.record.get_confirmed_stages().is_some_and(|stages| stages <= self.max_stages) {
            track.attempt_count += 1;
            if entries > self.get_incumbent_entries() {
                self.incumbent = Some(Incumbent { candidate: candidate.clone(), record: result.record.clone() });
            }
            return Ok(());
        }
        if let Some((steering, plan)) = track.steering.as_mut().zip(candidate.plan.as_ref()) {
            steering.learn(plan, &result.pipes);
        }
        if entries > self.get_incumbent_entries() {
            self.record_failure(candidate.track_index, entries);
        }
        Ok(())
    }

    fn is_obsolete(&self, candidate: &Candidate) -> bool {
        candidate.size.as_ref().is_some_and(|(_, entries)| *entries <= self.get_incumbent_entries())
    }

    fn get_incumbent(&self) -> Option<&Incumbent> {
        self.incumbent.as_ref()
    }
}
