//! Runs the compiles of a search side by side.

use std::fs;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;

use super::Search;
use crate::model::{Error, Result, Stop};
use crate::toolchain::{Baseline, Candidate, CompileRecord, Compiler};

/// Where a running `optimize` stands.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileProgress {
    /// The compiles that have ended, including the first.
    pub finished_count: usize,
    /// Those that are running.
    pub running_count: usize,
    /// The stages of the best compile that counts.
    pub stages: Option<u32>,
    /// The compile that has just ended, if that is the news.
    pub finished: Option<CompileRecord>,
}

pub(in crate::toolchain) struct Scheduler<'a> {
    pub compiler: &'a Compiler,
    pub baseline: &'a Baseline,
    /// Gets one directory for each compile, named by its number.
    pub workspace: &'a Path,
    pub keeps_builds: bool,
    pub job_count: usize,
    /// Including the baseline.
    pub max_compiles: usize,
    pub compile_timeout: Duration,
    pub stop: &'a Stop,
    pub on_progress: &'a dyn Fn(CompileProgress),
}

impl Scheduler<'_> {
    /// Runs until the search has no candidate, the budget ends or `stop` is due, and appends to `records`. After an
    /// error, the search still has its incumbent. No compile outlives the call.
    pub fn run_search(&self, search: &mut dyn Search, records: &mut Vec<CompileRecord>) -> Result<()> {
        let (all_compiles_stop, compiler, baseline) = (self.stop.part(Duration::MAX), self.compiler, self.baseline);
        let (keeps_builds, timeout) = (self.keeps_builds, self.compile_timeout);
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let mut running: IndexMap<usize, (Arc<Candidate>, Stop)> = IndexMap::new();
            let mut run_loop = || loop {
                while running.len() < self.job_count
                    && records.len() + running.len() < self.max_compiles
                    && !self.stop.is_due()
                {
                    let running_candidates = running.values().map(|(candidate, _)| &**candidate).collect_vec();
                    let Some(candidate) = search.propose_candidate(&running_candidates)?.map(Arc::new) else { break };
                    let (number, stop) = (records.len() + running.len() + 1, all_compiles_stop.part(Duration::MAX));
                    running.insert(number, (candidate.clone(), stop.clone()));
                    let (directory, sender) = (self.workspace.join(number.to_string()), sender.clone());
                    scope.spawn(move || {
                        let compile = || candidate.compile(compiler, baseline, &directory, timeout, &stop);
                        // The scheduler waits for a message, so a panic must send one too.
                        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(compile));
                        if !keeps_builds {
                            // The workspace is removed as a whole in the end. This only bounds the disk usage.
                            let _ = fs::remove_dir_all(&directory);
                        }
                        let result = result.unwrap_or_else(|_| Err(Error::internal("reading a build panicked")));
                        let _ = sender.send((number, result));
                    });
                    self.report_progress(search, records, running.len(), None);
                }
                if running.is_empty() {
                    return Ok(());
                }
                let (number, result) = receiver.recv().map_err(Error::internal)?;
                let (result, (candidate, _)) =
                    (result?, running.shift_remove(&number).expect("only running compiles send"));
                records.push(result.record.clone());
                search.record_result(&candidate, &result)?;
                let obsolete = running.values().filter(|(candidate, _)| search.is_obsolete(candidate));
                obsolete.for_each(|(_, stop)| stop.cancel());
                self.report_progress(search, records, running.len(), Some(result.record));
            };
            let result = run_loop();
            all_compiles_stop.cancel();
            result
        })
    }

    fn report_progress(
        &self,
        search: &dyn Search,
        records: &[CompileRecord],
        running_count: usize,
        finished: Option<CompileRecord>,
    ) {
        let stages = search.get_incumbent().and_then(|incumbent| incumbent.record.stages);
        (self.on_progress)(CompileProgress { finished_count: records.len(), running_count, stages, finished });
    }
}
