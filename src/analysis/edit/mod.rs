//! The edits that a problem allows, and what they affect. [`crate::model::edit`] defines and applies them.

pub mod broken_dependency;
pub mod change;
pub mod forbidden;
pub mod located;
pub mod rederive;
pub mod resizable;
pub mod scope;
