//! A resource and its users.

use std::sync::Arc;

use oxc_index::IndexVec;

use super::{Capacity, Node, TableId, UserId};
use crate::model::{BlockId, Flow};

#[derive(Clone, Copy, Debug)]
pub(crate) struct User {
    pub node: Node,
    pub demand: i32,
    /// `None` for a group's own demand.
    pub block: Option<BlockId>,
    pub pipeline: usize,
    /// If set, `demand` is the cost of one unit of this table, the minimum for its first part.
    pub table: Option<TableId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub capacity: Capacity,
    /// Blocks in flow order, then groups. The users of one node are merged, except for tables and shared resources.
    pub users: IndexVec<UserId, User>,
    /// The flow graph, if mutually exclusive blocks share the resource.
    pub sharing: Option<Arc<Flow>>,
}
