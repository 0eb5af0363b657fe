//! The annotations with which the Tofino compiler keeps fields apart.

use itertools::Itertools;

/// Formats `@name` for `fields` of `pipeline`. Returns `None` if a field cannot stand in a P4 string literal.
pub(crate) fn format_field_annotation(name: &str, pipeline: &str, fields: &[&String]) -> Option<String> {
    let is_plain = |field: &&String| field.chars().all(|it| it.is_ascii_alphanumeric() || "_.$[]".contains(it));
    let gress = if pipeline == "egress" { "egress" } else { "ingress" };
    fields.iter().all(is_plain).then(|| format!("@{name}(\"{gress}\", \"{}\")", fields.iter().format("\", \"")))
}
