//! Draws a placement as an SVG picture: a row for each stage, with its loads and its blocks.
//!
//! It uses only rectangles, lines and text with presentation attributes, which every converter to PDF supports.

use std::collections::HashSet;
use std::io::{self, Write};

use itertools::Itertools;

use super::Report;
use super::escape::{escape_xml, make_printable};
use super::layout::{Gauge, PlacementLayout, Row};
use crate::model::{Setting, format_count};

// Lengths are in pixels.
const FONT_SIZE: usize = 10;
/// The advance of a character in a monospaced font of `FONT_SIZE`.
const CHAR_WIDTH: usize = 6;
const BOX_HEIGHT: usize = 14;
const LINE_HEIGHT: usize = 17;
/// The padding inside a box, and the gap between two.
const GAP: usize = 3;
const MARGIN: usize = 12;
const STAGE_COLUMN_WIDTH: usize = 8 * CHAR_WIDTH;
/// The blocks of a stage wrap at this width.
const BLOCK_COLUMN_WIDTH: usize = 720;
/// A longer name is truncated, so that a box is never much wider than the column.
const MAX_NAME_CHARS: usize = 80;

const INK: &str = "#1a1e24";
const LINE: &str = "#c4cad3";
const ACCENT: &str = "#1d5aa6";
const BAD: &str = "#b3201a";

/// The colours of a box. The styles also differ in lightness or weight, for print in black and white.
#[derive(Clone, Copy)]
struct BoxStyle {
    fill: &'static str,
    stroke: &'static str,
    text: &'static str,
    is_bold: bool,
}

const BLOCK: BoxStyle = BoxStyle { fill: "#f5f6f8", stroke: LINE, text: INK, is_bold: false };
const CHAIN_BLOCK: BoxStyle = BoxStyle { fill: "#ffe2a6", stroke: INK, text: INK, is_bold: true };
const LOAD: BoxStyle = BoxStyle { fill: "none", ..BLOCK };
const FULL_LOAD: BoxStyle = BoxStyle { fill: ACCENT, stroke: ACCENT, text: "#fff", is_bold: false };
const EXCESS_LOAD: BoxStyle = BoxStyle { fill: BAD, stroke: BAD, text: "#fff", is_bold: true };

/// Text from the input, or a label, that is safe to draw.
struct Label(String);

impl Label {
    fn new(text: &str) -> Self {
        Self(make_printable(text, MAX_NAME_CHARS, &[]))
    }

    /// East Asian characters and emoji take two columns.
    fn get_width(&self) -> usize {
        self.0.chars().map(|character| if character >= '\u{2e80}' { 2 * CHAR_WIDTH } else { CHAR_WIDTH }).sum()
    }
}

/// The elements drawn so far, and their extent.
#[derive(Default)]
struct Canvas {
    elements: String,
    width: usize,
    /// The top of the current line.
    y: usize,
}

impl Canvas {
    /// Returns the right edge of the text.
    fn draw_text(&mut self, x: usize, label: &Label, colour: &str, is_bold: bool) -> usize {
        let (y, weight) = (self.y + FONT_SIZE + 1, if is_bold { r#" font-weight="bold""# } else { "" });
        let text = escape_xml(&label.0);
        self.elements += &format!("<text x=\"{x}\" y=\"{y}\" fill=\"{colour}\"{weight}>{text}</text>\n");
        self.width = self.width.max(x + label.get_width() + GAP);
        x + label.get_width()
    }

    fn draw_rectangle(&mut self, x: usize, width: usize, fill: &str, stroke: &str) {
        let position = format!(r#"x="{x}" y="{}" width="{width}" height="{BOX_HEIGHT}""#, self.y);
        self.elements += &format!("<rect {position} rx=\"2\" fill=\"{fill}\" stroke=\"{stroke}\"/>\n");
    }

    /// Draws a box of at least `min_width`, with `label` at its right edge. Returns the position of the next box.
    fn draw_box(&mut self, x: usize, min_width: usize, label: &Label, style: BoxStyle) -> usize {
        let width = min_width.max(label.get_width() + 2 * GAP);
        self.draw_rectangle(x, width, style.fill, style.stroke);
        self.draw_text(x + width - GAP - label.get_width(), label, style.text, style.is_bold);
        x + width + GAP
    }

    fn draw_gauge(&mut self, x: usize, width: usize, Gauge { used, limit, over }: Gauge) {
        let style = match used {
            _ if over => EXCESS_LOAD,
            0 => return,
            _ if used >= limit.into() => FULL_LOAD,
            _ => {
                self.draw_rectangle(x, (width as u64 * used / u64::from(limit)) as usize, "#bcd6f3", "none");
                LOAD
            }
        };
        self.draw_box(x, width, &Label::new(&used.to_string()), style);
    }

    /// Draws a line across the picture, above the current line.
    fn draw_separator(&mut self, colour: &str) {
        let y = self.y;
        self.elements += &format!("<line x1=\"0\" x2=\"100%\" y1=\"{y}\" y2=\"{y}\" stroke=\"{colour}\"/>\n");
        self.y += GAP;
    }

    /// Draws `text` on a line of its own.
    fn draw_line(&mut self, text: &str, colour: &str, is_bold: bool) {
        self.draw_text(MARGIN, &Label(make_printable(text, 3 * MAX_NAME_CHARS, &[])), colour, is_bold);
        self.y += LINE_HEIGHT;
    }
}

/// The column of a resource that the placement uses.
struct LoadColumn {
    resource: usize,
    x: usize,
    width: usize,
}

struct Picture<'a> {
    report: &'a Report,
    layout: &'a PlacementLayout,
    chain_blocks: HashSet<&'a str>,
    canvas: Canvas,
}

impl Report {
    /// Whether there is a placement for [`Self::write_svg`] to draw.
    pub fn has_placement(&self) -> bool {
        self.given.is_some() || self.best.is_some()
    }

    /// Writes the stages as an SVG picture: those of the given placement, or else of the solver's. Fails without either.
    pub fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        let layout = self.given.as_ref().or(self.best.as_ref());
        let layout = layout.ok_or_else(|| io::Error::other("there is no placement to draw"))?;
        let links = self.longest_chain.iter().flat_map(|chain| &chain.links);
        let chain_blocks = links.flat_map(|link| [link.from.as_str(), &link.to]).collect();
        let mut picture = Picture { report: self, layout, chain_blocks, canvas: Canvas::default() };
        let title = picture.format_title();
        picture.draw(&title);
        let Canvas { elements, width, y } = picture.canvas;
        let (width, height) = (width + MARGIN, y + MARGIN);
        write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
        write!(out, r#"viewBox="0 0 {width} {height}" font-size="{FONT_SIZE}" xml:space="preserve" "#)?;
        writeln!(out, r#"font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace">"#)?;
        writeln!(out, "<title>{}</title>", escape_xml(&make_printable(&title, 3 * MAX_NAME_CHARS, &[])))?;
        writeln!(out, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{elements}</svg>")
    }
}

impl Picture<'_> {
    fn format_title(&self) -> String {
        let Self { report, layout, .. } = *self;
        let origin = match (&report.given, report.given_is_compilers) {
            (None, _) => "",
            (Some(_), true) => "the compiler's placement, ",
            (Some(_), false) => "the given placement, ",
        };
        let verdict = match (layout.gap, report.summary.lower_bound) {
            (Some(0), _) if report.build.is_none() || report.given_is_compilers => "proven optimal".into(),
            (Some(_), Some(bound)) => format!("lower bound {bound}"),
            _ => "invalid".into(),
        };
        let name = if report.title.is_empty() { String::new() } else { format!("{}: ", Label::new(&report.title).0) };
        format!("{name}{origin}{}, {verdict}", format_count(layout.stages.into(), "stage", "stages"))
    }

    fn draw(&mut self, title: &str) {
        let Self { report, layout, .. } = *self;
        self.canvas.y = MARGIN;
        self.canvas.draw_line(title, INK, true);
        let setting = Setting::from(&*report.program.0).to_string();
        // The assumptions can be many, and none may be lost.
        for characters in &setting.chars().chunks(2 * MAX_NAME_CHARS) {
            self.canvas.draw_line(&characters.collect::<String>(), INK, false);
        }
        let (columns, blocks_x) = self.draw_headings();
        let mut next_stage = 0;
        for row in &layout.rows {
            if let Some(stages) = report.chip_stages.filter(|stages| (next_stage..=row.stage).contains(stages)) {
                self.canvas.draw_separator(BAD);
                let text = format!("the chip ends here, after {}", format_count(stages.into(), "stage", "stages"));
                self.canvas.draw_line(&text, BAD, true);
            }
            self.draw_row(row, &columns, blocks_x);
            next_stage = row.stage + 1;
        }
        self.canvas.draw_separator(INK);
        self.draw_legend();
    }

    /// Returns the columns of the loads, and the position of the blocks.
    fn draw_headings(&mut self) -> (Vec<LoadColumn>, usize) {
        let (mut columns, mut headings, mut x) = (Vec::new(), Vec::new(), MARGIN + STAGE_COLUMN_WIDTH);
        for (resource, named) in self.report.resources.iter().enumerate() {
            let Some(max_load @ 1..) = self.layout.rows.iter().map(|row| row.loads[resource].used).max() else {
                continue;
            };
            let (prefix, suffix) = named.name.split_once('_').unwrap_or(("", &named.name));
            let lines = [prefix, suffix, &format!("of {}", named.limits.per_stage)].map(Label::new);
            let load_width = Label::new(&max_load.to_string()).get_width() + 2 * GAP;
            let width = lines.iter().map(Label::get_width).fold(load_width, usize::max);
            columns.push(LoadColumn { resource, x, width });
            headings.push((x, lines));
            x += width + 2 * GAP;
        }
        headings.extend([(MARGIN, "stage"), (x, "blocks")].map(|(x, text)| (x, ["", "", text].map(Label::new))));
        for line in 0..3 {
            for (x, lines) in headings.iter().filter(|(_, lines)| !lines[line].0.is_empty()) {
                self.canvas.draw_text(*x, &lines[line], INK, false);
            }
            self.canvas.y += FONT_SIZE + 2;
        }
        self.canvas.y += GAP;
        (columns, x)
    }

    fn draw_row(&mut self, row: &Row, columns: &[LoadColumn], blocks_x: usize) {
        let canvas = &mut self.canvas;
        canvas.draw_separator(LINE);
        canvas.draw_text(MARGIN, &Label::new(&row.stage.to_string()), INK, true);
        columns.iter().for_each(|column| canvas.draw_gauge(column.x, column.width, row.loads[column.resource]));
        let mut x = blocks_x;
        for name in &row.blocks {
            let mut label = Label::new(name);
            if let Some(placed) =
                self.layout.parts.get(name).into_iter().flatten().find(|it| it.part.stage == row.stage)
            {
                label.0 += &format!(" ({})", format_count(placed.part.entries, "entry", "entries"));
            }
            if x > blocks_x && x + label.get_width() > blocks_x + BLOCK_COLUMN_WIDTH {
                (x, canvas.y) = (blocks_x, canvas.y + LINE_HEIGHT);
            }
            x = canvas.draw_box(
                x,
                0,
                &label,
                if self.chain_blocks.contains(name.as_str()) { CHAIN_BLOCK } else { BLOCK },
            );
        }
        canvas.y += LINE_HEIGHT;
    }

    fn draw_legend(&mut self) {
        let has_excess = self.layout.rows.iter().flat_map(|row| &row.loads).any(|gauge| gauge.over);
        let entries = [
            (true, "load of a stage", BoxStyle { fill: "#bcd6f3", ..LOAD }),
            (true, "full", FULL_LOAD),
            (has_excess, "over the limit", EXCESS_LOAD),
            (true, "block", BLOCK),
            (!self.chain_blocks.is_empty(), "on the longest chain", CHAIN_BLOCK),
        ];
        self.canvas.y += GAP;
        let mut x = MARGIN;
        for (_, text, style) in entries.into_iter().filter(|(is_shown, ..)| *is_shown) {
            x = self.canvas.draw_box(x, 0, &Label::new(text), style) + GAP;
        }
        self.canvas.y += BOX_HEIGHT;
    }
}
