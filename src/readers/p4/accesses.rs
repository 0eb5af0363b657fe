//! Finds the statement behind each read and write of a block, and how it spells the variable.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{DepGraph, SourceSite, Variable, VertexId};
use crate::model::Access;

/// Lists the first read and the first write of each variable by `vertices`, after the reads of `head`'s key or condition.
pub fn list_accesses(graph: &DepGraph, head: Option<usize>, vertices: &[VertexId]) -> Arc<[Access]> {
    let of_head = head.into_iter().flat_map(|node| {
        graph.nodes[node].reads.iter().map(move |&variable| (variable, false, SourceSite { node, statement: None }))
    });
    let of_instructions = vertices.iter().flat_map(|&id| {
        let (site, instruction) = (graph.arcs[id].get_site(), graph.arcs[id].instruction.map(|(_, own)| own));
        let reads =
            instruction.into_iter().flat_map(|own| own.reads.keys()).map(move |&variable| (variable, false, site));
        reads.chain(instruction.and_then(|own| own.stored_variable()).map(|variable| (variable, true, site)))
    });
    let mut sources = HashMap::new();
    let create_access = |(variable, is_write, site): (Variable, bool, SourceSite)| {
        let variable = &graph.declarations.variables[variable];
        let spelling = site.get_snippet(graph.nodes).text.as_ref().and_then(|text| find_spelling(&variable.name, text));
        let source =
            sources.entry(site.statement).or_insert_with(|| site.get_source(graph.nodes).map(Arc::new)).clone();
        Access { variable: variable.name.clone(), is_write, spelling, source }
    };
    of_head
        .chain(of_instructions)
        .unique_by(|&(variable, is_write, _)| (variable, is_write))
        .map(create_access)
        .collect()
}

/// Returns the path in the statement `text` that p4c has renamed to `variable`: the one with the longest common suffix,
/// if that is unique. p4c drops or replaces the start of a path, joins nested members with `_`, and may append a number.
fn find_spelling(variable: &str, text: &str) -> Option<String> {
    let (variable, is_validity) = variable.strip_suffix(".$valid$").map_or((variable, false), |header| (header, true));
    let paths = text.split(|letter: char| !letter.is_alphanumeric() && !"_.[]".contains(letter));
    let paths = paths.filter_map(|path| match is_validity {
        true => [".isValid", ".setValid", ".setInvalid"].iter().find_map(|method| path.strip_suffix(method)),
        // The colon of a slice ends a word, and leaves its bracket open.
        false => Some(path.rsplit_once('[').filter(|it| !it.1.contains(']')).map_or(path, |it| it.0)),
    });
    let unnumbered = variable.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let names = [variable, unnumbered.strip_suffix('_').unwrap_or(unnumbered)];
    let count_common_words = |path: &&str| {
        let member_length = split_words(path.rsplit('.').next().unwrap_or_default()).count();
        let counts = names.map(|name| split_words(name).zip(split_words(path)).take_while(|(a, b)| a == b).count());
        counts.into_iter().max().filter(|&count| count >= member_length)
    };
    let matches = paths
        .filter(|path| !path.is_empty() && count_common_words(path).is_some())
        .unique()
        .max_set_by_key(count_common_words);
    let path = matches.into_iter().exactly_one().ok()?;
    Some(if is_validity { format!("{path}.isValid()") } else { path.into() })
}

/// Lists the words of `name` from last to first.
fn split_words(name: &str) -> impl Iterator<Item = &str> {
    name.rsplit(['.', '_'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spelling_is_the_path_with_the_longest_common_suffix() {
        for (variable, text, expected) in [
            ("ipv4.ttl", "hdr.ipv4.ttl = hdr.inner.ttl - 1", Some("hdr.ipv4.ttl")),
            ("scalars.metadata._l3_vrf12", "meta.l3.vrf = vrf", Some("meta.l3.vrf")),
            ("scalars.count_0", "count[7:0] = 1", Some("count")),
            ("vlan[1].$valid$", "hdr.vlan[1].setValid()", Some("hdr.vlan[1].isValid()")),
            ("ipv4.next_hop", "meta.last_hop = 1", None),
            ("outer.ttl", "a.ttl = b.ttl", None),
        ] {
            assert_eq!(find_spelling(variable, text).as_deref(), expected, "{variable}");
        }
    }
}
