//! Seeded property tests of the patcher, on random source trees that the real C preprocessor expands.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use itertools::Itertools;

use super::{Annotations, PatchRequest, Patcher, Preprocessed, SourceTree};
use crate::properties::seeds;
use crate::readers::source_map::{SourceMap, SourcePosition, Symbol};

const MAIN_FILE: &str = "main.p4";
const INCLUDED_FILE: &str = "include/tables.p4";

const MACROS: &str = "#define WIDTH (4 + 4)
#define SIZE 1024
#define DECLARE(name) table name { size = SIZE; }
#define DECLARE_WITH_ACTION(name) action name##_action() {} \\
    table name { size = SIZE; }
#define ASSIGN(field, value) field = value
#define ASSIGN_UNDER_IF(field) if (valid) field = 1; else { }
";

/// A random program. Table `tN` is declared, and table `tbl_sN` starts at the assignment to `sN`.
struct SourceCase {
    files: BTreeMap<&'static str, Vec<u8>>,
    /// Each table, and whether the patcher must be able to annotate it.
    tables: Vec<(String, bool)>,
}

fn generate_case(rng: &mut Rng, has_own_hints: bool) -> SourceCase {
    let (mut tables, mut declarations, mut statements) = (Vec::new(), [String::new(), String::new()], String::new());
    let generate_gap = |rng: &mut Rng| {
        let gaps =
            [" ", "\n", "\n\t", " /* table fake { @x; */ ", " // caf\u{e9} } ;\n", "\n#if 0\ntable off { '\n#endif\n"];
        gaps[rng.usize(..gaps.len())]
    };
    for index in 0..rng.usize(1..8) {
        let name = format!("t{index}");
        let own_annotations = ["", "", "@name(\".a;{\") ", "@hidden\n", "\n@pragma ternary 1\n"];
        let own_hints =
            ["@stage(7) ", "@stage(7,\n 512) @stage(8)\n", "\n@pragma stage 7\n", "@placement_priority(3) "];
        let own_annotation = *rng.choice(&own_annotations).unwrap();
        let own_hint = if has_own_hints && rng.bool() { *rng.choice(&own_hints).unwrap() } else { "" };
        let gap = generate_gap(rng);
        declarations[rng.usize(..2)] += &match rng.u8(..4) {
            0 => format!("\n{own_annotation}{own_hint}DECLARE({name})\n"),
            1 => format!("\nDECLARE_WITH_ACTION(\n{name})\n"),
            _ => {
                format!("{gap}{own_hint}{own_annotation}table{gap}{name} {{ key = {{ size : exact; }} size = SIZE; }}")
            }
        };
        statements += &format!("{}{name}.apply();", generate_gap(rng));
        tables.push((name, true));
        let (field, gap) = (format!("s{index}"), generate_gap(rng));
        let (statement, is_patchable) = match rng.u8(..9) {
            0 => (format!("\nif (x == WIDTH) {field} = WIDTH; else y.apply();\n"), true),
            1 => (format!("if (x){gap}{{ {field}[3:0] = c ? 1 : 2;{gap}}}"), true),
            2 => (format!("\nASSIGN({field},\n 2);\n"), true),
            3 => (format!("\nASSIGN_UNDER_IF({field})\n"), false),
            4 => (format!("bit<8> {field} = 1;"), false),
            5 => (format!("switch (y.apply().action_run) {{ a: b: {{ {field} = h.get({{a, b}}); }} }}"), true),
            6 if has_own_hints => (format!("@stage(7) {{ {field} = 1; }}"), true),
            _ => (format!("{field} = 1;{gap}z = 2;"), true),
        };
        statements += &format!("{gap}{statement}");
        tables.push((format!("tbl_{field}"), is_patchable));
    }
    let [own, included] = declarations;
    let main = format!(
        "{MACROS}control C() {{{own}\n#include \"{INCLUDED_FILE}\"\napply {{{statements}\n}} }}\nSwitch(C()) main;"
    );
    let mut encode = |text: String| {
        let text = if rng.bool() { text.replace('\n', "\r\n") } else { text };
        // Latin-1 is not valid UTF-8.
        if rng.bool() { text.chars().map(|it| it as u8).collect() } else { format!("\u{feff}{text}").into_bytes() }
    };
    SourceCase { files: [(MAIN_FILE, encode(main)), (INCLUDED_FILE, encode(included))].into(), tables }
}

/// Runs the preprocessor as the driver of `bf-p4c` does.
fn preprocess(directory: &Path) -> Preprocessed {
    let arguments = ["-E", "-C", "-undef", "-nostdinc", "-x", "assembler-with-cpp", MAIN_FILE];
    let output = Command::new("cc").args(arguments).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Preprocessed::parse(output.stdout, MAIN_FILE)
}

fn find_occurrences(preprocessed: &Preprocessed, table: &str) -> Vec<usize> {
    preprocessed.get_all_texts().positions(|text| text == table.trim_start_matches("tbl_").as_bytes()).collect()
}

fn create_patcher(directory: &Path, case: &SourceCase) -> Patcher {
    let preprocessed = preprocess(directory);
    let mut symbols = SourceMap { source_root: MAIN_FILE.into(), symbols: Vec::new() };
    for (table, _) in &case.tables {
        let get_position = |index: usize| SourcePosition {
            file: symbols.shorten_path(&preprocessed.file_names[preprocessed.file_indices[index]]).into(),
            line: preprocessed.tokens[index].line.into(),
            column: preprocessed.tokens[index].column.into(),
            end_line: None,
        };
        let mut references = find_occurrences(&preprocessed, table).into_iter().map(get_position).collect_vec();
        let declaration = Some(references.remove(0));
        let symbol = Symbol { symbol_name: table.clone(), symbol_type: "P4Table".into(), declaration, references };
        symbols.symbols.push(symbol);
    }
    let tables = case.tables.iter().map(|(table, _)| table.as_str()).collect_vec();
    Patcher::new(SourceTree::read(directory, &preprocessed).unwrap(), preprocessed, &symbols, &tables)
}

fn write_case(case: &SourceCase) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("include")).unwrap();
    case.files.iter().for_each(|(name, content)| fs::write(directory.path().join(name), content).unwrap());
    directory
}

/// Gives the table at index `i` the stage `first_stage + i`, so that each hint identifies its table.
fn create_request(case: &SourceCase, first_stage: usize) -> PatchRequest {
    let annotate = |(index, (table, _)): (usize, &(String, bool))| {
        let (stages, others) =
            (vec![format!("@stage({})", first_stage + index)], vec!["@placement_priority(-1)".into()]);
        (table.clone(), Annotations { stages, others })
    };
    PatchRequest { tables: case.tables.iter().enumerate().map(annotate).collect(), ..PatchRequest::default() }
}

/// Returns the stage hints that the compiler would take for `table`: those of its declaration, else those of the
/// innermost block around its first statement.
fn find_effective_stages(preprocessed: &Preprocessed, table: &str) -> Vec<String> {
    let get_stages = |index: usize| {
        let annotations = preprocessed.find_annotations_before(index).into_iter();
        let stages = annotations.filter(|it| preprocessed.get_text(it.name_index) == b"stage");
        stages
            .map(|it| String::from_utf8(preprocessed.get_texts(it.range).flatten().copied().collect()).unwrap())
            .collect_vec()
    };
    let occurrences = find_occurrences(preprocessed, table);
    let declaration = occurrences.iter().filter(|&&index| preprocessed.is_table_name(index)).map(|index| index - 1);
    let statement = *occurrences.last().unwrap();
    let blocks =
        (0..statement).rev().filter(|&it| preprocessed.get_text(it) == b"{" && preprocessed.skip_group(it) > statement);
    declaration.chain(blocks).map(get_stages).find(|stages| !stages.is_empty()).unwrap_or_default()
}

/// Removes what the patcher inserts, without using any of its code.
fn remove_annotations(content: &[u8]) -> Vec<u8> {
    let mut text: String =
        content.iter().map(|&byte| char::from(byte)).collect::<String>().replace("@placement_priority(-1) ", "");
    while let Some(start) = text.find("@stage(") {
        let end = start + text[start..].find(") ").unwrap() + 2;
        text.replace_range(start..end, "");

        let body_end = text[start..].find(';').map_or(start, |offset| start + offset);
        // The generator's own braces have `[3:0]` or `h.get` in their first statement.
        let is_own_block = ["[3:0]", "h.get"].iter().any(|it| text[start..body_end].contains(it));
        if text[start..].starts_with("{ ") && !is_own_block {
            let is_closed = |offset: &usize| text[*offset..].starts_with("; }");
            let closing = (start..text.len()).filter(|&it| text.is_char_boundary(it)).find(is_closed).unwrap();
            text.replace_range(closing + 1..closing + 3, "");
            text.replace_range(start..start + 2, "");
        }
    }
    text.chars().map(|character| character as u8).collect()
}

#[test]
fn removing_the_annotations_restores_the_source() {
    for seed in seeds(60) {
        let case = generate_case(&mut Rng::with_seed(seed), false);
        let directory = write_case(&case);
        let patcher = create_patcher(directory.path(), &case);
        let patch = patcher.create_patch(&create_request(&case, 100)).unwrap();
        assert!(!patch.changes.is_empty() && patch.replaced_annotations.is_empty(), "seed {seed}");
        patcher.tree.apply_in_place(&patch.changes).unwrap();
        for (name, original) in &case.files {
            let restored = remove_annotations(&fs::read(directory.path().join(name)).unwrap());
            assert_eq!(restored.escape_ascii().to_string(), original.escape_ascii().to_string(), "seed {seed}");
        }
    }
}

#[test]
fn each_hint_reaches_its_table_and_a_second_patch_replaces_the_first() {
    for seed in seeds(60) {
        let case = generate_case(&mut Rng::with_seed(seed), true);
        let directory = write_case(&case);
        let mut annotation_counts = Vec::new();
        for first_stage in [100, 200] {
            let (patcher, request) = (create_patcher(directory.path(), &case), create_request(&case, first_stage));
            let patch = patcher.create_patch(&request).unwrap();
            patcher.tree.apply_in_place(&patch.changes).unwrap();
            let patched = preprocess(directory.path());
            assert!(patcher.verify_patch(&patch, &patched), "seed {seed}");
            assert!(!patcher.verify_patch(&Default::default(), &patched), "seed {seed}");
            for (table, is_patchable) in &case.tables {
                let expected = if *is_patchable { request.tables[table].stages.clone() } else { Vec::new() };
                assert_eq!(find_effective_stages(&patched, table), expected, "seed {seed}, {table}");
                assert_eq!(patch.annotated_tables.contains(table), *is_patchable, "seed {seed}, {table}");
            }
            annotation_counts.push(patched.get_all_texts().filter(|text| matches!(*text, b"@" | b"{")).count());
            let repeated = create_patcher(directory.path(), &case).create_patch(&request).unwrap();
            assert!(repeated.changes.is_empty(), "seed {seed}");
        }
        assert_eq!(annotation_counts[0], annotation_counts[1], "seed {seed}");
        for (name, original) in &case.files {
            let count_lines = |content: &[u8]| b"\r\n".map(|end| content.iter().filter(|&&byte| byte == end).count());
            let patched = fs::read(directory.path().join(name)).unwrap();
            assert_eq!(count_lines(&patched), count_lines(original), "seed {seed}");
        }
    }
}

#[test]
fn the_diff_gives_the_files_that_were_compiled() {
    for seed in seeds(30) {
        let case = generate_case(&mut Rng::with_seed(seed), true);
        let (directory, copy_root) = (write_case(&case), tempfile::tempdir().unwrap());
        let patcher = create_patcher(directory.path(), &case);
        let changes = patcher.create_patch(&create_request(&case, 100)).unwrap().changes;
        let copy = patcher.tree.write_copy(copy_root.path(), &changes).unwrap();
        fs::write(directory.path().join("hints.patch"), patcher.tree.format_diff(&changes)).unwrap();
        let mut command = Command::new("patch");
        let patch_directory = patcher.tree.find_patch_directory(&changes);
        let output = command.args(["-p1", "-i", "hints.patch"]).current_dir(patch_directory).output().unwrap();
        assert!(output.status.success(), "seed {seed}: {output:?}");
        for name in case.files.keys() {
            let expected = fs::read(copy.join(name)).unwrap();
            assert_eq!(fs::read(directory.path().join(name)).unwrap(), expected, "seed {seed}");
        }
    }
}
