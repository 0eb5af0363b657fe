//! Joins the page's sources and a report's data into one file.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::Report;

const TEMPLATE: &str = include_str!("page/page.html");
const STYLES: [&str; 2] = [include_str!("page/frame.css"), include_str!("page/marks.css")];
/// Each comes after those that it imports.
const MODULES: [&str; 18] = [
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/keyboard.js"),
    include_str!("page/fit.js"),
    include_str!("page/summary.js"),
    include_str!("page/tables.js"),
    include_str!("page/comparison.js"),
    include_str!("page/legend.js"),
    include_str!("page/stages.js"),
    include_str!("page/violations.js"),
    include_str!("page/plan.js"),
    include_str!("page/overflow.js"),
    include_str!("page/steps.js"),
    include_str!("page/reasons.js"),
    include_str!("page/search.js"),
    include_str!("page/details.js"),
    include_str!("page/marks.js"),
    include_str!("page/main.js"),
];

impl Report {
    /// Writes one HTML file that needs no other, and no network.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        // An inline script cannot import, so the modules become one. Each import must be a single line.
        let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
        let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
        let (before, after) = TEMPLATE.split_once("/*data*/").expect("the template has a slot for the data");
        out.write_all(before.replace("/*style*/", &STYLES.concat()).as_bytes())?;
        self.serialize(&mut Serializer::with_formatter(&mut *out, TagEscapingFormatter))?;
        out.write_all(after.replace("/*script*/", &script).as_bytes())
    }
}

/// JSON without a `<`, so that no name can end the data's element or open a comment in it.
struct TagEscapingFormatter;

impl Formatter for TagEscapingFormatter {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        Itertools::intersperse(fragment.split('<'), "\\u003c").try_for_each(|piece| out.write_all(piece.as_bytes()))
    }
}
