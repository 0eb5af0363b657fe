//! Finds and reads the files of one pipe, and makes sure that they belong together.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::logs::{PowerLog, StageTiming, drop_disabled_padding};
use super::resources::Resources;
use super::stage_hints::find_stage_hints;
use super::{ContextFile, Graphs, Phv, SourceMap, Table, Usage};
use crate::model::{Chip, Document, Location, Result, Text};

const GRAPHS: &str = "graphs/dep.json";
const CONTEXT: &str = "context.json";
const RESOURCES: &str = "logs/resources.json";
const PHV: &str = "logs/phv.json";
const POWER: &str = "logs/power.json";
const MANIFEST: &str = "manifest.json";
const SOURCES: &str = "source.json";
/// Follows the name of the program.
const PREPROCESSED_SUFFIX: &str = ".p4pp";

const COMPILE_AFRESH: &str = "delete the build's directory, and compile again with `bf-p4c -g`";

fn is_pipe(directory: &Path) -> bool {
    [GRAPHS, CONTEXT, RESOURCES].iter().any(|file| directory.join(file).exists())
}

/// Sorted. A P4-14 build is its own only pipe.
pub(in crate::readers) fn list_pipes(directory: &Path) -> Vec<PathBuf> {
    if is_pipe(directory) {
        return vec![directory.into()];
    }
    let inner = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    inner.filter(|inner| is_pipe(inner)).chain(list_manifest_pipes(directory)).sorted().dedup().collect()
}

/// Those that may be read for a build or a pipe.
pub(in crate::readers) fn list_files(directory: &Path) -> Vec<PathBuf> {
    let of_pipe = |pipe: PathBuf| {
        let above = [MANIFEST, SOURCES].map(|file| pipe.join("..").join(file));
        [GRAPHS, CONTEXT, RESOURCES, PHV, POWER, MANIFEST, SOURCES].map(|file| pipe.join(file)).into_iter().chain(above)
    };
    list_pipes(directory).into_iter().flat_map(of_pipe).collect()
}

pub(in crate::readers) fn is_build(directory: &Path) -> bool {
    let mut names = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    !names.any(|name| name.eq_ignore_ascii_case("attachment1.csv"))
        && (directory.join(MANIFEST).exists() || !list_pipes(directory).is_empty())
}

#[derive(Deserialize)]
#[serde(expecting = "the manifest of a Tofino build")]
struct Manifest {
    run_id: Option<String>,
    target: Option<String>,
    compilation_succeeded: Option<bool>,
    #[serde(default)]
    programs: Vec<ListedProgram>,
}

#[derive(Deserialize)]
struct ListedProgram {
    #[serde(default)]
    pipes: Vec<ListedPipe>,
}

#[derive(Deserialize)]
struct ListedPipe {
    pipe_name: Option<String>,
}

/// The directories of the pipes that the manifest lists. An unreadable manifest is reported when a pipe is read.
fn list_manifest_pipes(directory: &Path) -> Vec<PathBuf> {
    let manifest = Text::read(&directory.join(MANIFEST)).and_then(|text| text.parse_json::<Manifest>());
    let pipes = manifest.into_iter().flat_map(|it| it.programs).flat_map(|program| program.pipes);
    let names = pipes.filter_map(|pipe| pipe.pipe_name);
    names.filter_map(|name| Some(directory.join(Path::new(&name).file_name()?))).collect()
}

pub(super) struct Files {
    /// The chip that the build is for.
    pub target: Chip,
    pub program_name: String,
    pub graphs: Graphs,
    /// `None` for a file that is missing, and for a `context.json` without tables.
    pub context: Option<Usage>,
    pub resources: Option<Usage>,
    /// Those of `context.json`.
    pub tables: Vec<Table>,
    /// Whether the compiler placed no table, or not all.
    pub has_failed: bool,
    /// The result of [`find_stage_hints`]; empty without the preprocessed source.
    pub stage_hints: HashMap<String, u32>,
    pub phv: Option<Phv>,
    pub sources: Option<SourceMap>,
    /// Those of `context.json`.
    pub stage_timings: Vec<StageTiming>,
    pub power: Option<PowerLog>,
    /// The stages that the compiler was told the chip has.
    pub compiled_stage_count: Option<u32>,
}

/// Gives the file of one of the names above, if the build has it.
pub(in crate::readers) type Open<'a> = &'a dyn Fn(&str) -> Result<Option<Text>>;

/// A file that the build need not have.
fn parse<T: DeserializeOwned>(open: Open, name: &str) -> Result<Option<T>> {
    open(name)?.map(|text| text.parse_json()).transpose()
}

impl Files {
    pub fn read(path: &Path) -> Result<Self> {
        let pipe = match list_pipes(path).as_slice() {
            [] => path.into(),
            [only] => only.clone(),
            several => {
                let directories = several.iter().map(|pipe| pipe.display()).join(", ");
                return Err(Location::file(path).error(format!("has several pipes; name one of {directories}")));
            }
        };
        if !pipe.exists() {
            let cause = format!("is missing, though the build's {MANIFEST} lists this pipe; {COMPILE_AFRESH}");
            return Err(Location::file(&pipe).error(cause));
        }
        let is_root = |directory: &Path| [MANIFEST, SOURCES].iter().any(|file| directory.join(file).exists());
        let root = if is_root(path) || pipe != path { path.into() } else { path.join("..") };
        let open = |name: &str| {
            let is_in_root = [MANIFEST, SOURCES].contains(&name) || name.ends_with(PREPROCESSED_SUFFIX);
            let file = if is_in_root { &root } else { &pipe }.join(name);
            file.exists().then(|| Text::read(&file)).transpose()
        };
        Self::parse(&open, Location::file(&pipe))
    }

    pub fn parse(open: Open, at: Location) -> Result<Self> {
        let manifest = open(MANIFEST)?;
        if let Some(empty) = manifest.as_ref().filter(|text| text.as_str().is_empty()) {
            return Err(empty.at.error(
                "is empty, so the compile failed before it made any table; see the compiler's errors, mend them, and \
                 compile again with `bf-p4c -g`",
            ));
        }
        let manifest: Option<Manifest> = manifest.map(|text| text.parse_json()).transpose()?;
        let mut context: Option<ContextFile> = parse(open, CONTEXT)?;
        let resources: Option<Resources> = parse(open, RESOURCES)?;
        let phv: Option<Phv> = parse(open, PHV)?;

        let runs = [
            (CONTEXT, context.as_ref().and_then(|it| it.run_id.as_ref())),
            (RESOURCES, resources.as_ref().and_then(|it| it.run_id.as_ref())),
            (PHV, phv.as_ref().and_then(|it| it.run_id.as_ref())),
            (MANIFEST, manifest.as_ref().and_then(|it| it.run_id.as_ref())),
        ];
        let runs = runs.into_iter().filter_map(|(file, run)| Some((file, run?))).collect_vec();
        if let Some(((a, run), (b, other))) =
            runs.into_iter().tuple_windows().find(|((_, run), (_, other))| run != other)
        {
            return Err(at.error(format!(
                "{a} and {b} come from different builds (run_id {run} and {other}); {COMPILE_AFRESH}"
            )));
        }
        // The manifest names a variant of the chip where the others may not.
        let targets = [
            manifest.as_ref().and_then(|it| it.target.as_deref()),
            context.as_ref().and_then(|it| it.target.as_deref()),
            phv.as_ref().and_then(|it| it.target.as_deref()),
        ];
        let targets: Vec<Chip> = targets.into_iter().flatten().map(|name| get_target_chip(name, &at)).try_collect()?;

        let Some(graphs) = open(GRAPHS)? else {
            let has_failed = manifest.as_ref().is_some_and(|manifest| manifest.compilation_succeeded == Some(false));
            return Err(at.error(match has_failed || (context.is_none() && resources.is_none()) {
                true => format!("the build failed before table placement, or was made without -g: it has no {GRAPHS}; mend the compiler's errors, and compile again with `bf-p4c -g`"),
                false => format!("has no {GRAPHS}, so it was built without -g; compile again with `bf-p4c -g`"),
            }));
        };
        let graphs = Graphs::read(&Document::new(&graphs))?;
        let unnamed = || at.error(format!("has no {CONTEXT} or {MANIFEST} that names its target; {COMPILE_AFRESH}"));
        let mut target = targets.into_iter().next().ok_or_else(unnamed)?;
        // The manifest comes first, since `--num-stages-override` changes the count in the resources.
        if manifest.is_none_or(|manifest| manifest.target.is_none()) {
            target.stages = resources.as_ref().and_then(Resources::stage_count).or(target.stages);
        }
        // Only Tofino 2 has nodes that need no stage.
        let stages = || graphs.after.nodes.iter().map(|node| node.stage);
        let has_failed = stages().all(|stage| stage.is_none()) || (target.nesting && stages().contains(&None));

        let stage_timings =
            context.as_mut().map(|it| std::mem::take(&mut it.mau_stage_characteristics)).unwrap_or_default();
        target.latency.iter_mut().for_each(|costs| drop_disabled_padding(costs, &stage_timings));
        // No bound rests on the power log, and only `--verbose` renews it, so an unreadable or a stale one is no error.
        let power = parse::<PowerLog>(open, POWER).ok().flatten();
        let power = power.filter(|log| context.as_ref().is_some_and(|context| context.run_id == log.run_id));

        let program_name = context.as_ref().map(|it| it.program_name.trim_end_matches(".p4")).unwrap_or_default();
        // The hints only name a cause, so a source that cannot be read is no error.
        let stem = Path::new(program_name).file_name().unwrap_or_default().display();
        let preprocessed = open(&format!("{stem}{PREPROCESSED_SUFFIX}")).ok().flatten();

        let files = Self {
            target,
            program_name: program_name.into(),
            compiled_stage_count: resources.as_ref().and_then(Resources::stage_count),
            stage_hints: preprocessed.map(|text| find_stage_hints(text.as_str())).unwrap_or_default(),
            context: context.as_ref().and_then(ContextFile::to_usage),
            resources: resources.and_then(Resources::into_usage).or_else(|| has_failed.then(Usage::default)),
            tables: context.map(|context| context.tables).unwrap_or_default(),
            has_failed,
            graphs,
            phv,
            stage_timings,
            power,
            sources: parse(open, SOURCES)?,
        };
        files.check_against_graphs(&at).map(|()| files)
    }

    /// The graphs carry no run id, so their tables must show that they belong to the other files.
    fn check_against_graphs(&self, at: &Location) -> Result<()> {
        if self.has_failed {
            return Ok(());
        }
        if self.context.is_none() && self.resources.is_none() {
            return Err(
                at.error(format!("neither {RESOURCES} nor {CONTEXT} says what its tables take; {COMPILE_AFRESH}"))
            );
        }
        for (file, usage) in [(CONTEXT, &self.context), (RESOURCES, &self.resources)] {
            if let Some(sign) = usage.as_ref().and_then(|usage| usage.find_mismatch(&self.graphs.after)) {
                return Err(
                    at.error(format!("{GRAPHS} and {file} come from different builds ({sign}); {COMPILE_AFRESH}"))
                );
            }
        }
        Ok(())
    }

    /// The fuller of the two accounts.
    pub fn get_usage(&self) -> &Usage {
        self.resources.as_ref().or(self.context.as_ref()).expect("a build has one of the two")
    }

    /// What the program's model lacks for want of a file.
    pub fn list_left_out_of_program(&self) -> Vec<String> {
        let lacks = [
            (self.context.is_none(), format!("tables in {CONTEXT}"), "the sizes of tables and registers"),
            (self.resources.is_none(), RESOURCES.into(), "the crossbars"),
        ];
        lacks.into_iter().filter(|lack| lack.0).map(|(_, file, rule)| describe_left_out(&file, rule)).collect()
    }

    /// What the model as built lacks.
    pub fn describe_omissions(&self) -> Vec<String> {
        let lacks = [
            (self.resources.is_none(), RESOURCES, "hash distribution units"),
            (self.phv.is_none(), PHV, "container conflicts"),
        ];
        let note = |(_, file, rule)| describe_left_out(file, rule);
        let unplaced = self.graphs.after.nodes.iter().filter(|node| node.stage.is_none()).count();
        let of_unplaced = format!(
            "the build gives no stage for {unplaced} of its nodes, such as actions that move fields between containers, \
             so they are left out; the bound holds, but may be low"
        );
        let of_strangers = format!(
            "{PHV} names none of the tables in {GRAPHS}, so container conflicts are left out; the bound holds, but may be low"
        );
        let others = [(unplaced > 0).then_some(of_unplaced), self.has_only_unknown_writers().then_some(of_strangers)];
        lacks.into_iter().filter(|lack| lack.0).map(note).chain(others.into_iter().flatten()).collect()
    }

    fn has_only_unknown_writers(&self) -> bool {
        let nodes = self.graphs.before.nodes.iter();
        let tables: HashSet<_> = nodes.map(|node| (node.gress.as_str(), node.name.as_str())).collect();
        let mut writers = self.phv.iter().flat_map(Phv::list_writes).map(|write| (write.gress, write.table)).peekable();
        writers.peek().is_some() && !writers.any(|writer| tables.contains(&writer))
    }
}

fn describe_left_out(file: &str, rule: &str) -> String {
    format!("the build has no {file}, so {rule} are left out; the bound holds, but may be low")
}

fn get_target_chip(target: &str, at: &Location) -> Result<Chip> {
    let (name, stages) = match target.to_lowercase().as_str() {
        "tofino" | "tofino1" => ("tofino1", None),
        "tofino2" | "tofino2u" | "tofino2a0" => ("tofino2", None),
        "tofino2m" => ("tofino2", Some(12)),
        "tofino2h" => ("tofino2", Some(6)),
        _ => {
            return Err(at.error(format!(
                "was built for the unknown target {target:?}; compile it with `--target tofino` or `--target tofino2`"
            )));
        }
    };
    Chip::built_in(name).map(|chip| Chip { stages: stages.or(chip.stages), ..chip })
}
