//! Reverses an instance, so that stages count from the end.

use oxc_index::IndexVec;

use super::{DivisibleTable, Instance, Link, NEVER, Node, Resource, User, Window};

impl Instance {
    /// Maps a node to its counterpart in the mirrored instance. The mapping is its own inverse.
    pub fn mirror_node(&self, node: Node) -> Node {
        Node::new(self.len() - 1 - node.index())
    }

    /// The instance with stages counted from the end. Folds and parities are not reversed, pins and disjunctions are
    /// dropped, and a table's part is not tied to its group, so a schedule of the result is only a heuristic guide.
    pub fn to_mirrored(&self) -> Self {
        let link = |link: &Link| Link { node: self.mirror_node(link.node), lag: link.lag };
        let window = |window: &Window| Window { head: window.tail, tail: window.head, deadline: NEVER };
        let table = |table: &DivisibleTable| {
            let first = self.mirror_node(table.last);
            DivisibleTable { first, last: self.mirror_node(table.first), ..table.clone() }
        };
        let tables: IndexVec<_, DivisibleTable> = self.tables.iter().map(table).collect();
        let user =
            |user: &User| User { node: user.table.map_or(self.mirror_node(user.node), |id| tables[id].first), ..*user };
        let resource =
            |resource: &Resource| Resource { users: resource.users.iter().map(user).collect(), ..resource.clone() };
        let successors = self.predecessors.iter().rev().map(|links| links.iter().rev().map(link).collect()).collect();
        let windows = self.windows.iter().rev().map(window).collect();
        let resources = self.resources.iter().map(resource).collect();
        Self::assemble(successors, windows, resources, tables, self.ranks.iter().rev().copied().collect())
    }
}
