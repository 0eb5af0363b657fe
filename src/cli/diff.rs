//! The flags of `diff`.

use std::path::PathBuf;

use super::{Exit, Session, SettingArgs};
use crate::Result;
use crate::commands::DiffRequest;

#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  stagefit diff old.json new.json
  stagefit diff old.tofino new.tofino --fail-on-regression --markdown")]
pub struct DiffArgs {
    /// The earlier version
    pub old_program: PathBuf,
    /// The later version
    pub new_program: PathBuf,
    #[command(flatten)]
    setting: SettingArgs,
    /// Exit with 1 if the new version has more stages: the compiler's for Tofino builds, else the optimum. Exit with 3 if
    /// that is undecided
    #[arg(long)]
    fail_on_regression: bool,
    /// Print a comment for a pull request
    #[arg(long)]
    pub markdown: bool,
}

impl DiffArgs {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Self { old_program, new_program, setting, fail_on_regression, markdown } = self;
        let read = |program| setting.read_input(program, session);
        let read_both = || Ok([read(&old_program)?, read(&new_program)?]);
        let response = session.execute_request(DiffRequest { fail_on_regression, markdown }, &[], read_both)?;
        match response.result.markdown.as_ref().filter(|_| !session.args.json) {
            Some(comment) => {
                session.write_stdout(|out| out.write_all(comment.as_bytes())).map(|()| response.success.into())
            }
            None => session.print_response(&response),
        }
    }
}
