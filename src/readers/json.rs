//! The program JSON: stagefit's own format. docs/program.schema.json is its schema.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Input, bmv2};
use crate::model::{
    Apart, Assumption, Block, Build, Chip, Control, Document, Group, Ignore, Lag, Location, MAX_BLOCKS, Nest, Program,
    Result, SourceObstacle, Text,
};

const FORMAT: &str = "stagefit-program";
const VERSION: u32 = 3;

#[derive(Default, Deserialize)]
#[serde(expecting = "a JSON object that describes a program")]
struct FormatHeader {
    format: Option<String>,
    version: Option<serde_json::Value>,
    pipelines: Option<IgnoredAny>,
    blocks: Option<IgnoredAny>,
    run_id: Option<IgnoredAny>,
    graphs: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredProgram<'a> {
    #[serde(rename = "$schema")]
    _schema: Option<IgnoredAny>,
    format: Option<String>,
    version: Option<serde_json::Value>,
    #[serde(borrow)]
    chip: Option<&'a RawValue>,
    control: Option<Control>,
    #[serde(default)]
    pipelines: Vec<String>,
    blocks: Vec<&'a RawValue>,
    #[serde(default)]
    dependencies: Vec<&'a RawValue>,
    #[serde(default)]
    same_stage: Vec<&'a RawValue>,
    #[serde(default)]
    apart: Vec<&'a RawValue>,
    #[serde(default)]
    nests: Vec<&'a RawValue>,
    #[serde(default)]
    ignore: Vec<&'a RawValue>,
    #[serde(default)]
    obstacles: Vec<SourceObstacle>,
    #[serde(default)]
    without_obstacles: bool,
    #[serde(default)]
    meanings: BTreeMap<String, String>,
    build: Option<Build>,
}

pub(super) fn read(text: &Text, chip: Option<Chip>) -> Result<Input> {
    let document = &Document::new(text);
    // Only a file that is no program JSON needs a pass of its own to say what it is.
    let stored: Result<StoredProgram> = document.parse();
    let mut header = match &stored {
        Ok(StoredProgram { format, version, .. }) => FormatHeader {
            format: format.clone(),
            version: version.clone(),
            blocks: Some(IgnoredAny),
            ..FormatHeader::default()
        },
        Err(_) => document.parse()?,
    };
    // Only a file can outlive the version that it was made for.
    if document.file.is_in_value() && header.blocks.is_some() {
        header.format.get_or_insert(FORMAT.into());
        header.version.get_or_insert(VERSION.into());
    }
    // With "blocks" it is a program JSON that lacks its "format", and would pass for an empty BMv2 program.
    if let FormatHeader { format: None, pipelines: Some(_), blocks: None, .. } = header {
        return bmv2::read(text, chip);
    }
    let top = document.file.line(1);
    if header.format.is_none() && (header.run_id.is_some() || header.graphs.is_some()) {
        return Err(document.file.error("is one file of a Tofino build; name the build's directory"));
    }
    if header.format.as_deref() != Some(FORMAT) {
        return Err(
            top.error(format!(r#"is neither a program JSON ("format": "{FORMAT}") nor BMv2 JSON ("pipelines")"#))
        );
    }
    if !(1..=VERSION).any(|known| header.version == Some(known.into())) {
        let found = header.version.map_or("no version".into(), |version| format!("version {version}"));
        return Err(top.error(format!("has {found}; this stagefit reads versions 1 to {VERSION}")));
    }
    let stored = stored?;
    let recorded = stored.chip.map(|chip| Chip::from_json(document, chip)).transpose()?;
    let program = Program {
        pipelines: stored.pipelines,
        blocks: parse_items(document, &stored.blocks, |block, at| Block { origin: at.into(), ..block })?,
        dependencies: parse_items(document, &stored.dependencies, |lag, at| Lag { at, ..lag })?,
        same_stage: parse_items(document, &stored.same_stage, |group, at| Group { at, ..group })?,
        apart: parse_items(document, &stored.apart, |pair, at| Apart { at, ..pair })?,
        nests: parse_items(document, &stored.nests, |nest, at| Nest { at, ..nest })?,
        ignore: parse_items(document, &stored.ignore, |pair, at| Ignore { at, ..pair })?,
        obstacles: stored.obstacles,
        meanings: stored.meanings,
        build: stored.build,
        ..Program::default()
    };
    // `convert` writes its chip out in full. A program that only names its chip has demands of its author's.
    if let (Some(chip), Some(recorded), Some(json)) = (&chip, &recorded, stored.chip)
        && json.get().starts_with('{')
        && let Some(difference) = recorded.find_geometry_difference(chip, header.version == Some(1.into()))
    {
        return Err(document.parse_member::<IgnoredAny>(json)?.1.error(format!(
            "its demands were computed for another geometry than that of chip {}: {difference}; give stagefit the BMv2 \
             file, or delete \"geometry\" here to keep these demands",
            chip.name
        )));
    }
    let chip = chip.or(recorded).map_or_else(|| Chip::built_in("q1"), Ok)?;
    let notes = program.build.iter().flat_map(Build::notes).cloned().collect();
    let control = stored.control.unwrap_or(Control::Paths);
    let mut input = Input { notes, program, chip, control, assumptions: Vec::new() };
    input.assume_all(stored.without_obstacles.then_some(Assumption::WithoutObstacles))?;
    Ok(input)
}

fn parse_items<T: DeserializeOwned>(
    document: &Document,
    items: &[&RawValue],
    set: fn(T, Location) -> T,
) -> Result<Vec<T>> {
    // Items are large, and collecting results would copy them each time the list grows.
    let mut all = Vec::with_capacity(items.len().min(MAX_BLOCKS));
    for item in items {
        all.push(document.parse_member(item).map(|(item, at)| set(item, at))?);
    }
    Ok(all)
}

impl Input {
    /// Writes the program JSON, with the whole chip and the reading as its defaults.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let program = &self.program;
        write!(out, "{{\n  \"format\": \"{FORMAT}\",\n  \"version\": {VERSION},\n  \"chip\": ")?;
        serde_json::to_writer(&mut *out, &self.chip)?;
        write!(out, ",\n  \"control\": \"{}\"", self.control)?;
        if self.assumptions.contains(&Assumption::WithoutObstacles) {
            write!(out, ",\n  \"without_obstacles\": true")?;
        }
        if let Some(build) = &program.build {
            write!(out, ",\n  \"build\": {}", serde_json::to_string(build)?)?;
        }
        write_list(out, "pipelines", &program.pipelines)?;
        write_list(out, "blocks", &program.blocks)?;
        write_list(out, "dependencies", &program.dependencies)?;
        write_list(out, "same_stage", &program.same_stage)?;
        write_list(out, "ignore", &program.ignore)?;
        if !program.apart.is_empty() {
            write_list(out, "apart", &program.apart)?;
        }
        if !program.nests.is_empty() {
            write_list(out, "nests", &program.nests)?;
        }
        if !program.obstacles.is_empty() {
            write_list(out, "obstacles", &program.obstacles)?;
        }
        if !program.meanings.is_empty() {
            let lines = serde_json::to_string_pretty(&program.meanings)?;
            write!(out, ",\n  \"meanings\": {}", lines.replace('\n', "\n  "))?;
        }
        writeln!(out, "\n}}")
    }
}

/// One item a line, so that diffs and error messages point at one block.
fn write_list(out: &mut dyn Write, key: &str, items: &[impl Serialize]) -> io::Result<()> {
    write!(out, ",\n  \"{key}\": [")?;
    for (index, item) in items.iter().enumerate() {
        write!(out, "{}\n    ", if index == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, item)?;
    }
    write!(out, "{}]", if items.is_empty() { "" } else { "\n  " })
}
