//! Formats the library's messages with each option as its keyword.

use stagefit::{Message, OptionName};

pub fn format_message(message: &Message) -> String {
    message.format_with(|option| format!("`{}`", get_keyword(option)))
}

/// A keyword is its flag in snake case, and in the plural where it takes several values.
fn get_keyword(option: OptionName) -> String {
    match option {
        OptionName::IgnoreDependency => "ignore_dependencies".into(),
        OptionName::IgnoreDataDependency => "ignore_data_dependencies".into(),
        OptionName::IgnoreVariable => "ignore_variables".into(),
        OptionName::Limit => "limits".into(),
        OptionName::Pin => "pins".into(),
        OptionName::Size => "sizes".into(),
        _ => option.to_string().trim_start_matches('-').replace('-', "_"),
    }
}
