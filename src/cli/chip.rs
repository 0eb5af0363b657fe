//! `chip`, which only prints a built-in chip.

use serde_json::json;

use super::{Exit, Session};
use crate::{Chip as BuiltIn, Result};

#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  stagefit chip rmt > mine.toml")]
pub struct ChipArgs {
    /// Its name [default: list the names]
    name: Option<String>,
}

impl ChipArgs {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let names: Vec<&str> = BuiltIn::built_in_names().collect();
        match self.name {
            None => session.print_result(&json!({ "chips": names }), |out| writeln!(out, "{}", names.join("\n"))),
            Some(name) if session.args.json => session.print_result(&BuiltIn::built_in(&name)?, |_| Ok(())),
            // As a file, so that no line of it is wrapped.
            Some(name) => {
                let text = BuiltIn::built_in_toml(&name)?;
                session.write_stdout(|out| out.write_all(text.as_bytes()))
            }
        }?;
        Ok(Exit::Done)
    }
}
