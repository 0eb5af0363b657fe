//! Messages that name options, which the command line and Python spell differently.

use serde::Serialize;

/// An option of a command. It is displayed as its command-line flag, such as `--max-stages`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
#[display("--{_variant}")]
#[display(rename_all = "kebab-case")]
pub enum OptionName {
    AsBuilt,
    CompileTimeout,
    Compiler,
    IgnoreDataDependency,
    IgnoreDependency,
    IgnoreVariable,
    Limit,
    MaxStages,
    Maximize,
    Near,
    Pin,
    Pipeline,
    Pragmas,
    Proof,
    Size,
    Start,
    TimeLimit,
    Whole,
    WithoutObstacles,
}

/// The text of an error or a note. It is displayed with each option as its flag.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{text}")]
pub struct Message {
    pub(super) text: String,
    /// Each option with the byte offset of its flag in `text`, in order.
    options: Vec<(usize, OptionName)>,
}

impl Message {
    pub(crate) fn append(mut self, suffix: impl Into<Self>) -> Self {
        let Self { text, options } = suffix.into();
        self.options.extend(options.into_iter().map(|(offset, option)| (self.text.len() + offset, option)));
        Self { text: self.text + &text, ..self }
    }

    /// Returns the text with each option as `format_option` spells it.
    pub fn format_with(&self, format_option: impl Fn(OptionName) -> String) -> String {
        let mut text = self.text.clone();
        for &(offset, option) in self.options.iter().rev() {
            text.replace_range(offset..offset + option.to_string().len(), &format_option(option));
        }
        text
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, options: Vec::new() }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<OptionName> for Message {
    fn from(option: OptionName) -> Self {
        Self { text: option.to_string(), options: vec![(0, option)] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_are_formatted_as_options() {
        let message = Message::from(OptionName::Pin).append(" é --pin ").append(OptionName::MaxStages);
        assert_eq!(message.to_string(), "--pin é --pin --max-stages");
        assert_eq!(message.format_with(|option| format!("{option:?}")), "Pin é --pin MaxStages");
    }
}
