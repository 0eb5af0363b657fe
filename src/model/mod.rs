//! The data that every other directory shares: programs, chips, placements, and the problem that binds them.

pub mod assumption;
pub mod chip;
pub mod chip_obstacles;
pub mod clock;
pub mod dependency;
pub mod digest;
pub mod edit;
pub mod error;
pub mod graph;
pub mod input;
pub mod io;
pub mod limits;
pub mod objective;
pub mod placement;
pub mod problem;
pub mod program;
pub mod setting;
pub mod stop;

pub(crate) use assumption::{Assumption, build_no_entries_error, split_pair};
pub(crate) use chip::{
    Chip, Delay, ExtraDelay, Geometry, LatencyCosts, Limits, Memory, PowerCosts, StageGroups, Timeline, Unit,
};
pub(crate) use digest::{compute_digest, compute_fingerprint};
pub(crate) use edit::Change;
pub(crate) use edit::apply::{apply_changes, list_parts};
pub(crate) use edit::limit::Limit;
pub(crate) use error::{Error, ErrorKind, Location, Message, OptionName, Result};
pub(crate) use graph::{Chains, Closure, Dependencies, Dependency, Dependents, Flow, Listing, Order, Point, Rank};
pub(crate) use input::Input;
pub(crate) use io::csv_table::{CsvRow, CsvTable, find_by_name, is_number};
pub(crate) use io::json::Document;
pub(crate) use io::words::{format_count, format_list};
pub(crate) use io::{Destination, LineIndex, Text, create_write_error, is_standard_stream, write_atomically};
pub(crate) use limits::*;
pub(crate) use objective::Objective;
pub(crate) use placement::{Earlier, Part, Placement, format_stage_range, serialize_with_parts};
pub(crate) use problem::Problem;
pub(crate) use program::indexed::{
    BlockId, Indexed, IndexedApart, IndexedBlock, IndexedBranch, IndexedGroup, IndexedNest, VariableId, check_size,
};
pub(crate) use program::memory::{Entries, find_max_fitting};
pub(crate) use program::{
    ARRAY_PREFIXES, Access, Apart, Array, AsBuilt, Block, Branch, Build, BuildScope, Compiled, Construct, Control,
    Demand, DependencyKind, EntryCost, Group, Ignore, Lag, Nest, ObstacleKind, Origin, PipelineCosts, Program, Source,
    SourceObstacle, find_block, find_name, get_array_name,
};
pub(crate) use setting::Setting;
pub(crate) use stop::Stop;
