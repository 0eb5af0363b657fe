//! CSV files as people and spreadsheets save them.

use itertools::{Itertools, iproduct};
use serde_json::json;
use stagefit::{Input, Part, Placement, Problem};

use crate::support::Scratch;

const FILES: [&str; 4] = [
    "BLOCK,TCAM,ALU\nwähle,0,2\n表,1,3\nправо,0,4\nend,1,5\n",
    "wähle,W,X0,X1\nwähle,R\n表,R,X0\nправо,R,X1\n",
    "wähle,表,право\n表,end\nправо,end\nend\n",
    "0,wähle,end\n1,表,право\n",
];

fn map_rows(text: &str, row: impl Fn(Vec<&str>) -> String) -> Vec<u8> {
    text.lines().map(|line| row(line.split(',').collect()) + "\n").collect::<String>().into()
}

fn reorder_cells(text: &str) -> Vec<u8> {
    let header = usize::from(text.starts_with("BLOCK"));
    let lines: Vec<&str> =
        text.lines().take(header).chain(text.lines().skip(header).collect::<Vec<_>>().into_iter().rev()).collect();
    map_rows(&lines.join("\n"), |mut cells| {
        cells.rotate_left(header);
        cells.join(",")
    })
}

#[test]
fn every_saved_form_gives_the_same_result() {
    type Form = fn(&str) -> Vec<u8>;
    let forms: [(&str, Form); 15] = [
        ("byte-order mark", |text| format!("\u{feff}{text}").into()),
        ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("no last newline", |text| text.trim_end().into()),
        ("semicolons", |text| text.replace(',', ";").into()),
        ("tabs", |text| text.replace(',', "\t").into()),
        ("quotes", |text| map_rows(text, |cells| format!("\"{}\"", cells.join("\",\"")))),
        ("spaces", |text| map_rows(text, |cells| format!(" {} ", cells.join(" , ")))),
        ("spaces and quotes", |text| map_rows(text, |cells| format!("\"{}\"", cells.join("\", \"")))),
        ("letter case", |text| {
            text.replace("BLOCK,TCAM,ALU", "Block,tcam,Alu").replace(",W", ",w").replace(",R", ",r").into()
        }),
        ("padding", |text| map_rows(text, |cells| cells.join(",") + &",".repeat(6 - cells.len()))),
        ("empty rows", |text| format!("\n,,\n{}", text.replace('\n', "\n\n , ,\n")).into()),
        ("title", |text| format!("My switch; draft 2,,\n\n{text}").into()),
        ("title and semicolons", |text| format!("Blocks, stages, and more, by me\n{}", text.replace(',', ";")).into()),
        ("order of rows and columns", reorder_cells),
    ];
    let results = |form: Form| {
        let (scratch, [demands, accesses, jumps, placement]) = (Scratch::new(), FILES.map(form));
        scratch.write_csv_program("p", [demands, accesses, jumps]).write("s.csv", placement);
        ["solve p", "graph p --json --all", "verify p s.csv --json"]
            .map(|line| scratch.line(line).assert_exit(0).stdout)
    };
    let clean = results(|text| text.into());
    assert!(clean[0].contains("stages: 2, lower bound: 2") && clean[1].contains(r#""strict_pairs":2"#));
    for (name, form) in forms {
        assert_eq!(results(form), clean, "{name}");
    }
}

#[test]
fn headers_above_the_files_that_need_none_are_skipped() {
    let scratch = Scratch::new();
    scratch.write_csv_program(
        "p",
        [FILES[0].into(), format!("block,kind,variables\n{}", FILES[1]), format!("from,to\n{}", FILES[2])],
    );
    std::fs::rename(scratch.path("p/attachment1.csv"), scratch.path("p/Attachment1.CSV")).unwrap();
    let verified = scratch.write("s.csv", format!("stage,blocks\n{}", FILES[3])).line("verify p s.csv").assert_exit(0);
    assert!(verified.stderr.contains("attachment3.csv:1: skipped as a title"), "{}", verified.stderr);
}

const NAMED: [&str; 4] = [
    "BLOCK,ALU,HASH\nport,1,0\nacl,1,0\nroute,1,0\n",
    "port,W,vrf\nacl,R,vrf\n",
    "port,acl\nacl,route\n",
    "0,port\n1,acl,route\n",
];

/// Verifies the files of `NAMED`, with `row` above the one at `index`.
fn verify_with_first_row(index: usize, row: &str) -> crate::support::Output {
    let mut files = NAMED.map(String::from);
    files[index] = format!("{row}\n{}", files[index]);
    let [demands, accesses, jumps, placement] = files;
    Scratch::new().write_csv_program("p", [demands, accesses, jumps]).write("s.csv", placement).line("verify p s.csv")
}

#[test]
fn a_first_row_that_could_be_data_is_never_skipped() {
    let mistyped: [(&str, &[&str]); 4] = [
        ("attachment1.csv:1:", &["punt,1,O", "punt,1", "punt;1;0", ",1,0"]),
        ("attachment2.csv:1:", &["Route,Write,vrf", "route;W;vrf;meta", "ROUTE W vrf"]),
        ("attachment3.csv:1:", &["Port,Acl", "prot;acl", "port acl"]),
        ("s.csv:1:", &["O,Port", "2;port;acl"]),
    ];
    for (index, (at, rows)) in mistyped.into_iter().enumerate() {
        rows.iter().for_each(|row| verify_with_first_row(index, row).assert_refused(&[at, "could be data"]));
    }
}

#[test]
fn a_first_row_that_names_no_block_is_quoted_in_a_warning() {
    for (index, row) in [(1, "rout,X,vrf"), (2, "prot,alc")] {
        let expected = format!("attachment{}.csv:1: skipped as a title: {row:?}", index + 1);
        let output = verify_with_first_row(index, row).assert_exit(0);
        assert!(output.stderr.contains(&expected), "{output:?}");
    }
}

#[test]
fn a_title_or_a_header_is_not_taken_for_data() {
    let titles =
        ["Draft", "Jumps of the acl program", "My switch, draft two", "Exported,2024-05-01 12:00", "基本块,后继"];
    let headers = ["Block,Next1,Next2", "source;target", "block_id,R/W,variables", "Stage,Tables"];
    for (index, row) in iproduct!(0..4, titles).chain(iproduct!(1..4, headers)) {
        verify_with_first_row(index, row).assert_exit(0);
    }
}

#[test]
fn two_spellings_of_one_variable_are_refused_unless_they_differ_in_case() {
    let solve = |other: &str| {
        let files = [NAMED[0], &format!("port,W,café\nacl,R,{other}\n"), NAMED[2]];
        Scratch::new().write_csv_program("p", files).line("solve p")
    };
    for other in ["cafe\u{301}", "ｃａｆé", "café.", "ca\u{200b}fé", "café\0"] {
        solve(other).assert_refused(&["attachment2.csv:2:", "look like one variable"]);
    }
    assert!(solve("Café").assert_exit(0).stderr.contains("are taken as different variables"));
}

#[test]
fn a_placement_is_read_back_whatever_its_names_hold() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let check = |names: Vec<String>| {
        let block = |(index, name): (usize, &String)| json!({"name": name, "pin": index / 3});
        scratch.write_json_program("p.json", json!({"blocks": names.iter().enumerate().map(block).collect_vec()}));
        scratch.line("solve p.json -o s.csv").assert_exit(0);
        let verified = scratch.line("verify p.json s.csv");
        assert_eq!(verified.code, 0, "{names:?}: {verified:?}");
    };
    check(vec!["b".into(), "a;b;c;d".into()]);
    let alphabet: Vec<char> = "ab0;;||\t,\"'= \n".chars().collect();
    for _ in 0..150 {
        let count = random.usize(1..6);
        let name = |_| (0..random.usize(1..7)).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<String>();
        let names = (0..count).map(name).map(|name| name.trim().to_owned()).chain(["a".into()]);
        check(names.filter(|name| !name.is_empty()).unique().collect());
    }
}

#[test]
fn parts_are_read_back_whatever_their_names_hold() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(2));
    let names = ["t", "u=1", "v=1=1", "t#2", "=t", "'t", "'=t", "t =x", "t;u", "t,\"u", "-1", "1", "t="];
    for _ in 0..500 {
        let count = random.usize(1..5);
        let names = random.choose_multiple(names, count);
        let blocks = names.iter().map(|name| json!({"name": name, "entries": 3})).collect_vec();
        scratch.write("p.json", json!({"format": "stagefit-program", "version": 2, "blocks": blocks}).to_string());
        let problem = Problem::of(&Input::read(&scratch.path("p.json"), None).unwrap()).unwrap();
        let mut placement: Placement = names.iter().map(|&name| (name, random.u32(..3))).collect();
        for name in names {
            if let Some(sizes) = random.choice([None, Some(&[1, 2][..]), Some(&[2, 1]), Some(&[1, 1, 1])]).flatten() {
                placement.divide(name, (random.u32(..2)..).zip(sizes).map(|(stage, &entries)| Part { stage, entries }));
            }
        }
        let mut file = Vec::new();
        placement.write_csv(&mut file).unwrap();
        let read = problem.read_placement(&scratch.write("s.csv", file).path("s.csv"));
        assert_eq!(read, Ok(placement), "{}", scratch.read("s.csv"));
    }
}

#[test]
fn the_parts_that_solve_writes_are_valid_as_a_spreadsheet_saves_them() {
    let scratch = Scratch::new();
    let table =
        json!({"name": "routes", "entries": 20000, "memory": [{"resource": "A", "amount": 1, "entries": 1000}]});
    let chip = json!({"resources": {"A": {"per_stage": 10}}});
    scratch.write(
        "p.json",
        json!({"format": "stagefit-program", "version": 2, "chip": chip, "blocks": [table]}).to_string(),
    );
    assert_eq!(scratch.line("solve p.json -o -").assert_exit(0).stdout, "0,routes=10000\n1,routes=10000\n");
    scratch.write("s.csv", "\u{feff}Stage;Tables\r\n1;\"routes=10000\";\r\n0; routes = 10000 ;\r\n");
    scratch.line("verify p.json s.csv").assert_exit(0);
}
