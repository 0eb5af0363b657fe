//! One method for each command.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use pyo3::prelude::*;
use stagefit::commands::{
    BoundRequest, CapacityRequest, CheckRequest, Context, ConvertRequest, DiffRequest, ExplainRequest, ExportRequest,
    GraphRequest, OptimizeRequest, PlacementSource, PlanRequest, ProofDirectory, ReportRequest, Request, SolveRequest,
    VerifyRequest, WhatIfRequest,
};
use stagefit::toolchain::{CompiledSource, OptimizeSettings};
use stagefit::{Error, Input, Result};

use crate::arguments::{Arguments, Source};
use crate::error::RaiseExt;
use crate::reply::{Page, Reply};
use crate::worker::run_worker;

/// A program and the arguments of one call.
#[pyclass(frozen, module = "stagefit._native")]
pub struct Call {
    program: Source,
    chip: Option<Source>,
    arguments: Arguments,
    progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Call {
    #[new]
    fn new(program: Source, chip: Option<Source>, arguments: String, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        Ok(Self { program, chip, progress, arguments: Arguments::parse(arguments).or_raise()? })
    }

    fn solve(
        &self,
        python: Python,
        start: Option<Source>,
        near: Option<Source>,
        output: Option<PathBuf>,
        proof: Option<PathBuf>,
        pragmas: Option<PathBuf>,
    ) -> PyResult<Reply> {
        let Arguments { objective, max_stages, balance, .. } = self.arguments;
        let (start, near, proof) = (to_placement(start)?, to_placement(near)?, proof.map(ProofDirectory::new));
        self.run(
            python,
            SolveRequest { objective, max_stages, start, near, balance, lists_blocks: false, output, proof, pragmas },
        )
    }

    fn bound(
        &self,
        python: Python,
        placement: Option<Source>,
        proof: Option<PathBuf>,
        pragmas: Option<PathBuf>,
    ) -> PyResult<Reply> {
        let (placement, proof) = (to_placement(placement)?, proof.map(ProofDirectory::new));
        let Arguments { objective, max_stages, .. } = self.arguments;
        self.run(python, BoundRequest { placement, max_stages, objective, proof, pragmas })
    }

    fn verify(&self, python: Python, placement: Option<Source>) -> PyResult<Reply> {
        self.run(python, VerifyRequest { placement: to_placement(placement)?, objective: self.arguments.objective })
    }

    fn explain(&self, python: Python) -> PyResult<Reply> {
        self.run(python, ExplainRequest { block: self.arguments.block.clone(), max_stages: self.arguments.max_stages })
    }

    fn what_if(&self, python: Python) -> PyResult<Reply> {
        let forbidden = self.arguments.parse_forbidden().or_raise()?;
        self.run(python, WhatIfRequest { all: self.arguments.all, forbidden })
    }

    fn capacity(&self, python: Python, output: Option<PathBuf>) -> PyResult<Reply> {
        let (tables, max_stages) = (self.arguments.tables.clone(), self.arguments.max_stages);
        self.run(python, CapacityRequest { tables, max_stages, output })
    }

    fn plan(&self, python: Python, output: Option<PathBuf>) -> PyResult<Reply> {
        let Arguments { max_stages, alternatives, .. } = self.arguments;
        let forbidden = self.arguments.parse_forbidden().or_raise()?;
        self.run(python, PlanRequest { max_stages, forbidden, alternatives, output })
    }

    /// `self.program` is the old version.
    fn diff(&self, python: Python, new_program: Source) -> PyResult<Reply> {
        let request = DiffRequest { fail_on_regression: self.arguments.fail_on_regression, markdown: true };
        self.run_on_programs(python, [&self.program, &new_program], |inputs, context| {
            Reply::new(&request.run(inputs, context)?)
        })
    }

    fn report(&self, python: Python, placement: Option<Source>, output: Option<PathBuf>) -> PyResult<Reply> {
        let (placement, max_stages) = (to_placement(placement)?, self.arguments.max_stages);
        let program_path = self.program.get_path().map(PathBuf::from);
        let request = self.claim_outputs(ReportRequest { placement, output, max_stages, program_path })?;
        self.run_on_programs(python, [&self.program], |[input], context| {
            let response = request.run(input, context)?;
            Ok(Reply::new(&response)?.with_page(Some(Page::from_report(response.result))))
        })
    }

    fn optimize(&self, python: Python, output: Option<PathBuf>, keep_builds: Option<PathBuf>) -> PyResult<Reply> {
        let Arguments { max_stages, max_compiles, jobs, in_place, .. } = self.arguments;
        let (compiler, maximize) = (self.arguments.get_compiler_settings(), self.arguments.maximize.clone());
        let objective = self.arguments.objective.unwrap_or_default();
        let settings = OptimizeSettings { compiler, objective, max_stages, max_compiles, jobs, maximize, keep_builds };
        let request = self.claim_outputs::<&Path, _>(OptimizeRequest { settings, output, in_place })?;
        let path = self.program.get_path().ok_or_else(|| Error::new("program must be the path of a .p4 file"));
        let work = |context: &Context| Reply::new(&request.run(path?, context)?);
        let (reply, notes) =
            run_worker(python, &self.arguments.create_compiler_context(), self.progress.as_ref(), work)?;
        Ok(reply.with_notes(notes))
    }

    fn check(&self, python: Python, directory: PathBuf) -> PyResult<Reply> {
        self.run(python, CheckRequest { directory })
    }

    fn export(&self, python: Python, output: PathBuf) -> PyResult<Reply> {
        let Arguments { objective, stages, plain, .. } = self.arguments;
        self.run(python, ExportRequest { output, objective: objective.unwrap_or_default(), stages, plain })
    }

    fn graph(&self, python: Python, output: Option<PathBuf>) -> PyResult<Reply> {
        self.run(python, GraphRequest { output, all: self.arguments.all })
    }

    fn convert(&self, python: Python, output: PathBuf) -> PyResult<Reply> {
        self.run(python, ConvertRequest { output })
    }
}

impl Call {
    fn claim_outputs<I, R: Request<I>>(&self, mut request: R) -> PyResult<R> {
        let input_paths = [&self.program].into_iter().chain(&self.chip).filter_map(Source::get_path).collect_vec();
        request.claim_outputs(&input_paths).map(|_| request).or_raise()
    }

    /// Runs `request` on `self.program`.
    fn run(&self, python: Python, request: impl Request + Send) -> PyResult<Reply> {
        let request = self.claim_outputs(request)?;
        self.run_on_programs(python, [&self.program], |[input], context| {
            let response = request.run(input, context)?;
            let reply = Reply::new(&response)?;
            Ok(reply.with_page(response.report_builder.map(|it| Page::from_builder(it, self.program.get_path()))))
        })
    }

    /// Compiles and reads `programs`, and runs `command` on them, all without the GIL.
    fn run_on_programs<const N: usize>(
        &self,
        python: Python,
        programs: [&Source; N],
        command: impl FnOnce([Input; N], &Context) -> Result<Reply> + Send,
    ) -> PyResult<Reply> {
        let compiler_context = self.arguments.create_compiler_context();
        let compile = |program: &&Source| self.compile_source(python, program, &compiler_context);
        let compiled: Vec<_> = programs.iter().map(compile).try_collect()?;
        let work = |context: &Context| {
            let read = |(program, compiled): (_, &Option<_>)| self.read_input(program, compiled.as_ref());
            let inputs: Vec<Input> = programs.into_iter().zip(&compiled).map(read).try_collect()?;
            let reader_notes = inputs.iter().flat_map(|input| input.notes.clone()).collect();
            Ok(command(inputs.try_into().expect("each program has one input"), context)?.with_notes(reader_notes))
        };
        // A given time limit includes the compile, and the default one starts after it.
        let context =
            if compiler_context.time_limit.is_some() { compiler_context } else { self.arguments.create_context() };
        let (reply, notes) = run_worker(python, &context, self.progress.as_ref(), work)?;
        Ok(reply.with_notes(notes))
    }

    /// Compiles `program`, if it is a `.p4` file.
    fn compile_source(&self, python: Python, program: &Source, context: &Context) -> PyResult<Option<CompiledSource>> {
        let Some(source_path) = program.get_path().and_then(CompiledSource::find_source) else { return Ok(None) };
        let settings = self.arguments.get_compiler_settings();
        let compile = |context: &Context| CompiledSource::compile(source_path, &settings, &context.stop);
        run_worker(python, context, None, compile).map(|(compiled, _)| Some(compiled))
    }

    fn read_input(&self, program: &Source, compiled: Option<&CompiledSource>) -> Result<Input> {
        let chip = self.chip.as_ref().map(Source::read_chip).transpose()?;
        let mut input = match compiled.zip(program.get_path()) {
            Some((compiled, path)) => Input::read(&compiled.resolve_path(path), chip)?,
            None => program.read_input(chip)?,
        };
        self.arguments.apply_assumptions(&mut input)?;
        input.notes.extend(compiled.and_then(|compiled| compiled.failure.clone()));
        Ok(input)
    }
}

fn to_placement(source: Option<Source>) -> PyResult<Option<PlacementSource>> {
    match source {
        Some(Source::Path(path)) => Ok(Some(PlacementSource::Path(path))),
        source => source.map(|source| source.read_text().map(PlacementSource::Text)).transpose().or_raise(),
    }
}
