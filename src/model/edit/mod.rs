//! Edits of a program or its chip.
//!
//! [`GenericEdit`] lists them, and `apply.rs` is their only interpreter. The analyses search over edits by index, which are
//! cheap to apply, and report them by name. Flags and plans reach the program as it was read through `write_back.rs`.

pub(crate) mod annotation;
pub(crate) mod apply;
mod describe;
mod flags;
pub mod limit;
pub(crate) mod rewrite;
pub mod safety;
pub(crate) mod write_back;

use indexmap::IndexMap;
use serde::Serialize;

use super::program::Rewrite;
use super::{BlockId, EntryCost, VariableId};
use limit::Limit;

/// One change to a program or its chip, by name.
pub type Edit = GenericEdit<ByName>;

/// An [`Edit`] by index, which is valid only for the problem that it was listed for.
pub(crate) type Change = GenericEdit<ByIndex>;

/// An edit that refers to the items of a program as `R` does. Results hold it as an [`Edit`].
///
/// Unless noted otherwise, an edit is a relaxation: every valid placement stays valid.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[serde(bound = "R::Block: Serialize, R::Variable: Serialize, R::Item: Serialize, R::Lag: Serialize, \
    R::Demand: Serialize, R::OldAmount: Serialize, R::OldSize: Serialize, R::Rewrite: Serialize")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum GenericEdit<R: References> {
    /// Raises a limit, or drops it if `to` is `None`. The flag `--limit` may also lower it.
    RaiseLimit { resource: R::Item, limit: Limit, from: R::OldAmount, to: Option<u32> },
    /// No stages are folded.
    DropFold,
    /// Lowers a block's demand for these resources. A table's memory is unchanged.
    ShrinkBlock { block: R::Block, demand: R::Demand },
    /// Sets a table's entry count. Only `capacity` and the flag `--size` increase it.
    ShrinkTable { table: R::Block, from: R::OldSize, to: u64 },
    /// Sets the cell count of a register, a counter or another array, as `ShrinkTable` does for a table.
    ShrinkArray { array: R::Item, from: R::OldSize, to: u64 },
    /// A table loses its demand and its memory.
    EmptyTable { table: R::Block },
    /// A table is no longer `whole`.
    DivideTable { table: R::Block },
    /// Lowers a group's demand for these resources.
    ShrinkGroup { group: R::Item, demand: R::Demand },
    /// A group's blocks may take different stages. Its demand stays with the given block, or else its first member.
    BreakGroup { group: R::Item, demand_stays_with: Option<R::Block> },
    /// A block loses its pin and its range.
    RemovePin { block: R::Block },
    /// Ignores every dependency on a variable.
    IgnoreVariable { variable: R::Variable },
    /// Ignores the data dependencies between two blocks, and keeps any control dependency. A table with a fixed split
    /// is identified by its first part.
    IgnoreDependency { between: [R::Block; 2] },
    /// Shortens an explicit lag, or drops the dependency if `to` is `None`.
    ShortenLag { between: R::Lag, from: R::OldAmount, to: Option<u32> },
    /// Two blocks that must be apart may share a stage. They are in flow order.
    DropApart { between: [R::Block; 2] },
    /// Two fields lie in different containers. By index, they are sorted.
    UnpackFields { fields: [R::Variable; 2] },
    /// A field has a container to itself.
    IsolateField { field: R::Variable },
    /// Any block may lie between a branch and its blocks.
    DropNest { branch: R::Item },
    /// Changes the P4 source in a way that keeps its behavior. It can also add constraints, as `else` orders two tests.
    Rewrite(R::Rewrite),

    // Only flags, and the searches for a core and for the cause of a difference, make these edits. No result has them.
    /// Ignores every dependency between two blocks.
    #[doc(hidden)]
    IgnorePair { between: [R::Block; 2] },
    /// Drops every demand for a resource, and all memory in it.
    #[doc(hidden)]
    DropResource { resource: R::Item },
    /// Replaces a table's memory, which may cost more at some sizes.
    #[doc(hidden)]
    SetMemory { table: R::Block, memory: Vec<EntryCost<R::Item>> },
    /// Sets a block's earliest and latest stage, which may narrow its range.
    #[doc(hidden)]
    SetRange { block: R::Block, earliest: u32, latest: Option<u32> },
    /// Drops the dependencies along the flow between two blocks.
    #[doc(hidden)]
    IgnoreFlowDependency { between: [R::Block; 2], keeps_order: bool },
    /// Takes a block out of a nest's blocks or outsiders.
    #[doc(hidden)]
    RemoveFromNest { nest: R::Item, block: R::Block },
}

/// How a [`GenericEdit`] refers to the items of a program.
pub trait References {
    /// A block.
    type Block;
    /// A variable.
    type Variable;
    /// A resource of the chip, or a group or a nest of the program.
    type Item;
    /// An explicit lag.
    type Lag;
    /// A lower demand.
    type Demand;
    /// A limit or a lag before the edit.
    type OldAmount;
    /// An entry count or a cell count before the edit.
    type OldSize;
    /// A rewrite of the source.
    type Rewrite;
}

/// References by name, with the values before the edit, so that an edit can be read without its program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ByName {}

impl References for ByName {
    type Block = String;
    type Variable = String;
    type Item = String;
    type Lag = [String; 2];
    type Demand = IndexMap<String, Cut>;
    type OldAmount = u32;
    type OldSize = u64;
    type Rewrite = Box<Rewrite>;
}

/// References by index into a problem, which has the values before the edit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ByIndex {}

impl References for ByIndex {
    type Block = BlockId;
    type Variable = VariableId;
    type Item = usize;
    type Lag = usize;
    type Demand = Vec<u32>;
    type OldAmount = ();
    type OldSize = ();
    type Rewrite = usize;
}

/// A demand before and after an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Cut {
    pub from: u32,
    pub to: u32,
}
