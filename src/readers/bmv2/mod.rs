//! The BMv2 JSON of p4c and of the compilers that share its layout, whatever version they call it.

mod actions;
mod catalog;
mod flow;
mod headers;
mod operands;
mod parsed_flow;
mod pipelines;
mod primitives;
mod rewrites;
mod roles;
mod schema;
mod state;

use std::sync::Arc;

use super::Input;
use crate::model::program::RewriteSource;
use crate::model::{Chip, Control, Document, Program, Result, Text};
use actions::Actions;
use catalog::{Catalog, read_item};
use headers::{HeaderField, HeaderIndex, Headers, VALID, strip_numeric_suffixes};
use operands::{LIST, Resolver};
use parsed_flow::read_flow;
use rewrites::Bmv2Rewrites;

pub(super) fn read(text: &Text, chip: Option<Chip>) -> Result<Input> {
    let chip = chip.map_or_else(|| Chip::built_in("rmt"), Ok)?;
    let (lowered, notes) = read_flow(&Document::new(text), &chip, |nodes, context| {
        Ok((context.lower(nodes, context.budget)?, context.notes))
    })?;
    let rewrites = RewriteSource(Some(Arc::new(Bmv2Rewrites { text: text.clone(), chip: chip.clone() })));
    let program = Program { rewrites, ..lowered };
    Ok(Input { program, chip, control: Control::Classic, notes, assumptions: Vec::new() })
}
