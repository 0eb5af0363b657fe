//! The placement annotations of one table declaration.

use itertools::Itertools;

/// The annotations of one table, in P4.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::toolchain) struct Annotations {
    /// `@stage` for each part. They replace the table's own.
    pub stages: Vec<String>,
    /// Those that only a table declaration can carry. Each replaces the table's own of the same name.
    pub others: Vec<String>,
}

impl Annotations {
    /// Returns the annotations of a declaration whose instances need `instances`. Each instance follows the first
    /// `@stage` that is not before the stage in which it can be placed, so the declaration lists the stages of all.
    /// Instances that are divided differently get none: a part would wait for the stage of another instance.
    pub fn merge(instances: &[&Self]) -> Self {
        let can_list =
            instances.iter().all(|it| it.stages.len() == 1) || instances.iter().map(|it| &it.stages).all_equal();
        let stages = instances.iter().flat_map(|instance| &instance.stages).filter(|_| can_list);
        let stages = stages.unique_by(|stage| remove_stage_arguments(stage)).cloned().collect();
        let others = instances.iter().map(|it| it.others.clone()).find(|it| !it.is_empty()).unwrap_or_default();
        Self { stages, others }
    }
}

/// Returns a `@stage` annotation without its entries and flags.
pub(super) fn remove_stage_arguments(annotation: &str) -> String {
    annotation.split_once(',').map_or_else(|| annotation.into(), |(stage, _)| format!("{stage})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_declaration_lists_the_stages_of_all_instances() {
        let create_annotations = |stages: &[&str], others: &[&str]| {
            let [stages, others] = [stages, others].map(|texts| texts.iter().map(|&text| text.into()).collect());
            Annotations { stages, others }
        };
        let priority = ["@placement_priority(-8)"];
        let [early, late] = ["@stage(1)", "@stage(3)"].map(|stage| create_annotations(&[stage], &[]));
        let divided = create_annotations(&["@stage(3, 1024)", "@stage(4)"], &priority);
        assert_eq!(Annotations::merge(&[&early, &late, &late]), create_annotations(&["@stage(1)", "@stage(3)"], &[]));
        assert_eq!(Annotations::merge(&[&divided, &divided]), divided);
        assert_eq!(Annotations::merge(&[&early, &divided]), create_annotations(&[], &priority));
    }
}
