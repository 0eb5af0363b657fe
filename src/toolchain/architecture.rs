//! Selects the compiler back end from the architecture file that a source includes.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::model::{Location, Result};
use crate::readers::lexer::find_includes;

/// A back end of p4c.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Backend {
    /// `is_target_explicit` says that `target` overrides the user's compiler arguments.
    Tofino { target: Target, is_target_explicit: bool, architecture: &'static str },
    /// With the name of the compiler for the source's architecture.
    Bmv2(&'static str),
}

/// A chip that `bf-p4c` compiles for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// Tofino 1
    Tofino,
    /// Tofino 2
    Tofino2,
}

impl Backend {
    /// `command` decides if it names a known compiler, and otherwise `target` or the included files do.
    pub fn detect(source_path: &Path, command: Option<&str>, target: Option<Target>) -> Result<Self> {
        let included_names = collect_included_names(source_path)?;
        let includes = |name: &str| included_names.contains(name);
        let is_named = |name: &str| command.is_some_and(|command| command.contains(name));
        let is_tofino = is_named("bf-p4c") || target.is_some() || includes("tna.p4") || includes("t2na.p4");
        Ok(if is_tofino && !is_named("p4c-bm2") {
            let needs_tofino2 = includes("t2na.p4") && !includes("tna.p4");
            Self::Tofino {
                target: target.unwrap_or(if needs_tofino2 { Target::Tofino2 } else { Target::Tofino }),
                is_target_explicit: target.is_some(),
                // `default` is the native architecture of the target.
                architecture: match includes("tna.p4") || includes("t2na.p4") {
                    false if includes("v1model.p4") => "v1model",
                    false if includes("psa.p4") => "psa",
                    _ => "default",
                },
            }
        } else if includes("psa.p4") {
            Self::Bmv2("p4c-bm2-psa")
        } else if includes("pna.p4") {
            Self::Bmv2("p4c-bm2-pna")
        } else {
            Self::Bmv2("p4c-bm2-ss")
        })
    }

    pub fn get_default_command(self) -> &'static str {
        match self {
            Self::Tofino { .. } => "bf-p4c",
            Self::Bmv2(command) => command,
        }
    }

    /// Returns the options that every compile needs, besides those for which `has_option` holds. `-g` writes the
    /// dependency graph and keeps the preprocessed source. Without a target, the driver would compile for BMv2.
    pub fn get_options(self, has_option: impl Fn(&str) -> bool) -> Vec<&'static str> {
        let Self::Tofino { target, is_target_explicit, architecture } = self else { return Vec::new() };
        let mut options = vec!["-g"];
        if is_target_explicit || !(has_option("--target") || has_option("-b")) {
            options.extend(["--target", if target == Target::Tofino2 { "tofino2" } else { "tofino" }]);
        }
        if !(has_option("--arch") || has_option("-a")) {
            options.extend(["--arch", architecture]);
        }
        options
    }

    pub fn get_installation_help(self) -> &'static str {
        match self {
            Self::Tofino { .. } => {
                "Build it from https://github.com/p4lang/p4c with -DENABLE_TOFINO=ON, or take it from \
                 https://github.com/p4lang/open-p4studio"
            }
            Self::Bmv2(_) => "Install it from https://github.com/p4lang/p4c",
        }
    }
}

/// Returns the file names in the `#include` lines of a source, and of the files beside it that those lines name.
fn collect_included_names(source_path: &Path) -> Result<HashSet<String>> {
    let read_error = |cause| Location::file(source_path).io_error(format!("cannot be read: {cause}"));
    let mut pending = vec![(source_path.to_owned(), fs::read(source_path).map_err(read_error)?)];
    let (mut names, mut visited_paths) = (HashSet::new(), HashSet::new());
    while let Some((path, content)) = pending.pop() {
        for include in find_includes(&content) {
            names.insert(include.rsplit('/').next().unwrap_or_default().to_owned());
            if let Ok(included_path) = path.parent().unwrap_or(&path).join(include).canonicalize()
                && included_path.is_file()
                && visited_paths.insert(included_path.clone())
                && let Ok(content) = fs::read(&included_path)
            {
                pending.push((included_path, content));
            }
        }
    }
    Ok(names)
}
