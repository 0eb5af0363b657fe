//! Each kind of bad input gets exit 2, with file, line and cause.

use crate::support::Scratch;

const GOOD: [&str; 3] = ["BLOCK,ALU\na,1\nb,2\nc,3\n", "a,W,x\nb,R,x\n", "a,b\nb,c\n"];

#[test]
fn program_csv() {
    let too_many = (0..40_001).fold("BLOCK,ALU\n".to_owned(), |text, block| text + &format!("{block},1\n"));
    for (file, text, parts) in [
        (3, "a,b\nb,c\nc,b\n", ["attachment3.csv:", "the flow has a cycle: b -> c -> b"]),
        (3, "a,a\n", ["attachment3.csv:1:", "cycle: a -> a"]),
        (3, "a,b\r\n\r\nb,z\r\n", ["attachment3.csv:3:", "unknown block \"z\""]),
        (3, "z,b\n", ["attachment3.csv:1:", "unknown block \"z\""]),
        (3, "a,b\na,c\n", ["attachment3.csv:2:", "repeated"]),
        (3, "a b\nb c\n", ["attachment3.csv:1:", "use one separator"]),
        (3, "a;b\nb,c\nc,\n", ["attachment3.csv:1:", "use one separator"]),
        (3, GOOD[1], ["attachment3.csv:1:", "swapped"]),
        (2, GOOD[2], ["attachment2.csv:1:", "swapped"]),
        (1, GOOD[2], ["attachment1.csv:1:", "swapped"]),
        (2, "z,W,x\n", ["attachment2.csv:1:", "unknown block \"z\""]),
        (2, "a,W,x\na,W,y\n", ["attachment2.csv:2:", "repeated"]),
        (2, "a,W,x;y\nb,R,x\n", ["attachment2.csv:1:", "several variables"]),
        (2, "a,W,\"x,y\"\nb,R,x\n", ["attachment2.csv:1:", "several variables"]),
        (2, "a,W,x y\nb,R,x\n", ["attachment2.csv:1:", "several variables"]),
        (2, "a,R,y,W,x\nb,R,x\n", ["attachment2.csv:1:", "a row each"]),
        (1, "BLOCK,ALU\na,1\nb,2\nc,3\nTotal,6\n", ["attachment1.csv:5:", "row of sums"]),
        (1, "BLOCK,ALU\na,1\n,2\n", ["attachment1.csv:3:", "name is empty"]),
        (2, "a,W,\"x\nb,R,x\n", ["attachment2.csv:1:", "quote"]),
        (2, "a,W, \"x,y\"\n", ["attachment2.csv:1:", "quote"]),
        (1, "BLOCK,ALU\na,1\nb,2\nc,3\nb,4\n", ["attachment1.csv:5:", "block b is repeated"]),
        (1, "BLOCK,ALU\na,1\nb,-2\n", ["attachment1.csv:3:", "ALU must be an integer"]),
        (1, "BLOCK,ALU\na,1.000\n", ["attachment1.csv:2:", "\"1.000\""]),
        (1, "BLOCK,ALU\na,99999999999999999999999\n", ["attachment1.csv:2:", "from 0 to 1000000000"]),
        (1, "BLOCK,ALU,HASH\na,1\n", ["attachment1.csv:2:", "an empty cell"]),
        (1, "BLOCK,ALU\na,1,5\n", ["attachment1.csv:2:", "without a header"]),
        (1, "BLOCK,ALU,alu\na,1,1\n", ["attachment1.csv:1:", "repeated"]),
        (1, "a,1\nBLOCK,ALU\nb,2\nc,3\n", ["attachment1.csv:1:", "above the header"]),
        (
            1,
            "title\nBLOCK,AUL\na,1\nb,2\nc,3\n",
            ["attachment1.csv:2:", "chip q1 has no resource AUL; it has TCAM, HASH"],
        ),
        (1, &too_many, ["attachment1.csv:", "limit of 40000"]),
    ] {
        let scratch = Scratch::new();
        scratch
            .write_csv_program("p", GOOD)
            .write(&format!("p/attachment{file}.csv"), text)
            .write("out.csv", "earlier");
        scratch.line("solve p -o out.csv").assert_refused(&parts);
        assert_eq!(scratch.read("out.csv"), "earlier");
    }
}

#[test]
fn files_that_cannot_be_read() {
    let scratch = Scratch::new();
    scratch.line("solve nowhere").assert_refused(&["nowhere: cannot be read"]);
    scratch.write_csv_program("p", GOOD).line("solve p/attachment1.csv").assert_refused(&["name the directory"]);
    scratch
        .write("p/attachment2.csv", b"a,W,x\nb,R,\xe4\n")
        .line("solve p")
        .assert_refused(&["attachment2.csv:2:", "UTF-8"]);
    std::fs::File::create(scratch.path("huge.json")).unwrap().set_len(1 << 30).unwrap();
    scratch.line("solve huge.json").assert_refused(&["huge.json: is larger than the limit"]);
}

#[test]
fn placements() {
    for (text, parts) in [
        ("0,a\n1,b,z\n", ["s.csv:2:", "unknown block \"z\""]),
        ("0,a\n1,b,a\n", ["s.csv:2:", "block a is repeated"]),
        ("0,a\n0,b\n", ["s.csv:2:", "stage 0 is repeated"]),
        ("a,0,1\nb,1\n", ["s.csv:1:", "first cell must be an integer"]),
        ("-1,a\n", ["s.csv:1:", "\"-1\""]),
        ("0,a\n4000000000,b\n", ["s.csv:2:", "from 0 to 1000000"]),
        ("", ["s.csv:1:", "has no row"]),
    ] {
        Scratch::new().write_csv_program("p", GOOD).write("s.csv", text).line("verify p s.csv").assert_refused(&parts);
    }
}

#[test]
fn chips() {
    for (text, parts) in [
        ("[resources]\nALU = { per_stage = 1, per_flod = 1 }", ["c.toml:2:", "unknown field `per_flod`"]),
        ("colour = 1\n[resources]\nALU.per_stage = 1", ["c.toml:1:", "unknown field `colour`"]),
        ("[resources]\nALU = { shared = true }", ["c.toml:2:", "missing field `per_stage`"]),
        ("[resources]\nALU.per_stage = -1", ["c.toml:2:", "-1"]),
        ("[resources]\n\nALU.per_stage = 2000000000", ["c.toml:3:", "at most 1000000000"]),
        ("[fold]\noffset = 99999\n[resources]\nALU.per_stage = 1", ["c.toml:2:", "at most 10000"]),
        ("[resources]\nALU.per_stage = 1\nalu.per_stage = 2", ["c.toml:3:", "letter case"]),
        ("name = \"x\"", ["c.toml:1:", "[resources]"]),
    ] {
        Scratch::new()
            .write_csv_program("p", GOOD)
            .write("c.toml", text)
            .line("solve p --chip c.toml")
            .assert_refused(&parts);
    }
}

#[test]
fn program_json() {
    let deep = format!(r#"{{"name": "b", "reads": {}{}}}]"#, "[".repeat(100_000), "]".repeat(100_000));
    for (third_line, cause) in [
        (r#"{"name": "b", "raeds": []}]"#, "unknown field `raeds`"),
        (r#"{"name": "a"}]"#, "block a is repeated"),
        (r#"{"name": " b"}]"#, "start or end with a space"),
        (r#"{"name": "b", "next": ["z"]}]"#, "unknown block \"z\""),
        (r#"{"name": "b", "next": ["a"], "pipeline": "egress"}]"#, "another pipeline"),
        (r#"{"name": "b", "demand": {"RAM": 1}}]"#, "no resource RAM"),
        (r#"{"name": "b", "demand": {"ALU": 1.5}}]"#, "1.5"),
        (r#"{"name": "b", "demand": {"ALU": 1, "ALU": 2}}]"#, "duplicate key"),
        (r#"{"name": "b", "demand": {"ALU": 1, "alu": 2}}]"#, "twice"),
        (r#"{"name": "b", "pin": 4000000000}]"#, "limit of stage 10000"),
        (r#"{"name": "b", "further_parts": [{}]}, {"name": "b#2"}]"#, "both a block and a part"),
        (r#"{"name": "b"}], "dependencies": [{"from": "a", "to": "b", "lag": 4000000000}]"#, "at most 10000"),
        (r#"{"name": "b"}], "dependencies": [{"from": "a", "to": "z", "lag": 1}]"#, "unknown block \"z\""),
        (r#"{"name": "b"}], "same_stage": [{"name": "g", "blocks": ["a", "z"]}]"#, "unknown block \"z\""),
        (r#"{"name": "b"}], "ignore": [{"between": ["a", "z"]}]"#, "unknown block \"z\""),
        (r#"{"name": "b"}], "chip": "tofino""#, "no built-in chip"),
        (r#"{"name": "b"},]"#, "expected value"),
        (&deep, "expected a string"),
    ] {
        let text = format!(
            "{{\"format\": \"stagefit-program\", \"version\": 1,\n\"blocks\": [{{\"name\": \"a\"}},\n{third_line}}}"
        );
        Scratch::new().write("p.json", text).line("solve p.json").assert_refused(&["p.json:3:", cause]);
    }
    let scratch = Scratch::new();
    scratch
        .write("p.json", r#"{"format": "stagefit-program", "version": 4}"#)
        .line("solve p.json")
        .assert_refused(&["version 4"]);
    scratch.write("p.json", r#"{"blocks": []}"#).line("solve p.json").assert_refused(&["neither"]);
}

#[test]
fn flags() {
    for (flags, cause) in [
        ("--chip q3", "no built-in chip \"q3\""),
        ("--pin 9=1", "no block \"9\""),
        ("--pin 1=1 --pin 1=2", "both stage 1 and stage 2"),
        ("--pin 1=99999", "limit of stage 10000"),
        ("--pin 1", "BLOCK=STAGE"),
        ("--ignore-dependency 0,9", "no block \"9\""),
        ("--pipeline egress", "no pipeline egress"),
        ("--time-limit nan", "expected seconds"),
        ("--threads 0", "--threads"),
    ] {
        Scratch::new().line(&format!("solve @four-blocks {flags}")).assert_refused(&[cause]);
    }
    Scratch::new().line("export @four-blocks -o model.txt").assert_refused(&[".lp or .mps"]);
}
