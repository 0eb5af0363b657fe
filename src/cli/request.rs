//! Runs a command's request.

use std::path::Path;

use super::{Exit, ProgressLine, Session};
use crate::Result;
use crate::commands::{Request, Response};

impl Session {
    /// Checks the outputs of `request`, reads its input, and runs it with live progress.
    pub fn execute_request<I, R: Request<I>>(
        &self,
        mut request: R,
        input_paths: &[&Path],
        read_input: impl FnOnce() -> Result<I>,
    ) -> Result<Response<R::Result>> {
        if request.claim_outputs(input_paths)? {
            self.reserve_stdout()?;
        }
        let input = read_input()?;
        let progress_line = ProgressLine::new(self, R::ACTIVITY);
        let listener = |event| progress_line.handle_event(event);
        let mut context = self.context.with_listener(&listener);
        context.width = self.get_terminal().map(|terminal| terminal.width);
        request.run(input, &context)
    }

    /// [`Self::execute_request`], then [`Self::print_response`].
    pub fn run_request<I>(
        &self,
        request: impl Request<I>,
        input_paths: &[&Path],
        read_input: impl FnOnce() -> Result<I>,
    ) -> Result<Exit> {
        self.print_response(&self.execute_request(request, input_paths, read_input)?)
    }
}
