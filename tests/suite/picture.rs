//! `report -o FILE.svg`, and the plan in the report's data. The browser tests check how both are drawn.

use serde_json::json;

use crate::support::Scratch;

#[test]
fn the_picture_has_each_block_and_says_which_placement_it_shows() {
    let scratch = Scratch::new();
    scratch.line("report @four-blocks -o p.SVG").assert_exit(0).assert_prints("wrote p.SVG");
    let picture = scratch.read("p.SVG");
    assert!(picture.starts_with("<svg ") && picture.contains(">four-blocks: 2 stages, proven optimal<"), "{picture}");
    scratch.line("report @edge.tofino -o p.svg").assert_exit(0);
    let picture = scratch.read("p.svg");
    for text in ["the compiler's placement, 7 stages, lower bound 5<", ">Ingress.storm_control<", ">TCAM<", ">of 24<"] {
        assert!(picture.contains(text), "no {text:?} in {picture}");
    }
    scratch.write("given.csv", "0,0,1,2,3\n").line("report @four-blocks given.csv -o p.svg").assert_exit(1);
    let picture = scratch.read("p.svg");
    assert!(picture.contains("the given placement, 1 stage, invalid<") && picture.contains(">over the limit<"));
}

#[test]
fn no_picture_is_written_without_a_placement() {
    let scratch = Scratch::new();
    let output = scratch.line("report @four-blocks --pin 1=0 -o p.svg").assert_exit(1);
    assert!(output.stderr.contains("there is no placement to draw in p.svg") && !output.stdout.contains("wrote"));
    assert!(!scratch.path("p.svg").exists());
}

#[test]
fn only_a_report_that_does_not_fit_has_a_plan() {
    let scratch = Scratch::new();
    assert_eq!(scratch.line("report @routes.json --json").assert_exit(0).parse_json()["plan"], json!(null));
    let [report, plan] = [("report", 1), ("plan", 0)].map(|(command, code)| {
        scratch.line(&format!("{command} @routes.json --max-stages 3 --json")).assert_exit(code).parse_json()
    });
    assert_eq!(report["plan"]["edits"].as_array().unwrap().len(), plan["edits"].as_array().unwrap().len());
    assert!(report["plan"]["stages"].as_u64().unwrap() <= 3);
}
