//! The BMv2 importer, on files that the functions here build.

mod bad_input;
mod cases;
mod cost;
mod dialects;
mod flags;
mod flow;
mod primitives;
mod programs;
mod registers;
mod rewrites;
mod semantics;
mod steps;

use serde_json::{Value, json};

use crate::support::{Output, Scratch};

const RMT: &str = include_str!("../../models/rmt.toml");

fn operand(kind: &str, value: impl Into<Value>) -> Value {
    json!({"type": kind, "value": value.into()})
}

fn field(name: &str) -> Value {
    operand("field", json!(name.split_once('.').unwrap()))
}

fn hex(value: u32) -> Value {
    operand("hexstr", format!("{value:#x}"))
}

fn apply(op: &str, left: Value, right: Value) -> Value {
    operand("expression", json!({"op": op, "left": left, "right": right}))
}

fn call(op: &str, parameters: &[Value]) -> Value {
    json!({"op": op, "parameters": parameters})
}

fn choose(condition: Value, yes: Value, no: Value) -> Value {
    operand("expression", json!({"op": "?", "cond": condition, "left": yes, "right": no}))
}

fn assign(name: &str, value: Value) -> Value {
    call("assign", &[field(name), value])
}

fn set(name: &str) -> Value {
    assign(name, hex(1))
}

fn copy(to: &str, from: &str) -> Value {
    assign(to, field(from))
}

/// `to = from + 1`.
fn add(to: &str, from: &str) -> Value {
    assign(to, apply("+", field(from), hex(1)))
}

fn read(to: &str, register: &str, index: Value) -> Value {
    call("register_read", &[field(to), operand("register_array", register), index])
}

fn write(register: &str, index: Value, value: Value) -> Value {
    call("register_write", &[operand("register_array", register), index, value])
}

fn count(counter: &str) -> Value {
    call("count", &[operand("counter_array", counter), hex(0)])
}

fn jump(target: u32) -> Value {
    call("_jump", &[hex(target)])
}

fn jump_if_zero(condition: Value, target: u32) -> Value {
    call("_jump_if_zero", &[condition, hex(target)])
}

fn with_line(line: u64, mut item: Value) -> Value {
    item["source_info"] = json!({"filename": "a.p4", "line": line, "column": 4});
    item
}

fn key(match_type: &str, name: &str) -> Value {
    json!({"match_type": match_type, "target": field(name)["value"], "mask": null})
}

/// A BMv2 file with the pipelines ingress and egress. Its ids are not array positions.
struct File {
    json: Value,
    /// Where new nodes go.
    pipeline: usize,
}

impl File {
    fn new() -> Self {
        let pairs = ["p", "q", "s0", "s1", "t0", "t1", "ul", "ur", "vl", "vr"].map(|name| (name, "pair"));
        let headers = pairs.into_iter().chain(["m", "w", "standard_metadata", "scalars"].map(|name| (name, name)));
        let headers = headers.zip(10..).map(|((name, kind), id)| json!({"name": name, "id": id, "header_type": kind}));
        let widths = [16, 32, 40, 41, 80, 81, 641].map(|bits| json!([format!("b{bits}"), bits, false]));
        let pipeline = |name| json!({"name": name, "init_table": null, "tables": [], "conditionals": []});
        let json = json!({
            "header_types": [
                {"name": "pair", "fields": [["x", 8], ["y", 8]]},
                {"name": "m", "fields": [["a", 8], ["b", 8], ["c", 8], ["d", 8]]},
                {"name": "w", "fields": widths},
                {"name": "standard_metadata", "fields": [["ingress_port", 9], ["egress_spec", 9], ["mcast_grp", 16]]},
                {"name": "scalars", "fields": [["tmp", 8], ["tmp_0", 8], ["key_0", 8], ["i_0", 8]]},
            ],
            "headers": headers.collect::<Value>(),
            "header_stacks": [{"name": "s", "id": 3, "header_ids": [12, 13]}, {"name": "t", "id": 2, "header_ids": [14, 15]}],
            "header_unions": [{"name": "u", "id": 7, "header_ids": [16, 17]}, {"name": "v", "id": 5, "header_ids": [18, 19]}],
            "header_union_stacks": [
                {"name": "us", "id": 0, "header_union_ids": [7]},
                {"name": "vs", "id": 1, "header_union_ids": [5]},
            ],
            "calculations": [{"name": "hash", "input": [field("p.x"), operand("header", "q"), hex(1), {"type": "payload"}]}],
            "field_lists": [{"id": 26, "elements": [field("p.x"), hex(0)]}],
            "learn_lists": [{"id": 26, "elements": [field("p.y")]}],
            "register_arrays": [{"name": "r", "size": 4096, "bitwidth": 32}],
            "counter_arrays": [{"name": "c", "size": 3072, "is_direct": false}],
            "meter_arrays": [{"name": "mt", "size": 2048, "is_direct": false}],
            "extern_instances": [{"name": "e", "type": "Custom"}],
            "actions": [],
            "pipelines": [pipeline("ingress"), pipeline("egress")],
        });
        Self { json, pipeline: 0 }
    }

    /// Appends to a top-level array.
    fn add(&mut self, array: &str, item: Value) -> &mut Value {
        push(&mut self.json[array], item)
    }

    /// Appends to an array of the current pipeline.
    fn add_to_pipeline(&mut self, array: &str, item: Value) -> &mut Value {
        push(&mut self.json["pipelines"][self.pipeline][array], item)
    }

    /// Adds an action and gives its id.
    fn add_action(&mut self, name: &str, data_bits: &[u32], primitives: &[Value]) -> usize {
        let id = 100 + self.json["actions"].as_array().unwrap().len();
        let data: Value = data_bits.iter().map(|bits| json!({"name": "d", "bitwidth": bits})).collect();
        self.add("actions", json!({"name": name, "id": id, "runtime_data": data, "primitives": primitives}));
        id
    }

    /// Adds a keyless table. All such tables call their one action `act`, so only its id tells them apart.
    fn add_table(&mut self, name: &str, primitives: &[Value], next: Option<&str>) -> &mut Value {
        let id = self.add_action("act", &[], primitives);
        let table = json!({
            "name": name, "type": "simple", "key": [], "max_size": 1024, "actions": ["act"], "action_ids": [id],
            "next_tables": {"act": next}, "base_default_next": next,
        });
        self.add_to_pipeline("tables", table)
    }

    fn add_keyed_table(&mut self, name: &str, keys: &[Value], size: u64, primitives: &[Value]) -> &mut Value {
        let table = self.add_table(name, primitives, None);
        (table["key"], table["max_size"]) = (json!(keys), json!(size));
        table
    }

    fn add_conditional(&mut self, name: &str, expression: Value, [yes, no]: [Option<&str>; 2]) -> &mut Value {
        self.add_to_pipeline(
            "conditionals",
            json!({"name": name, "expression": expression, "true_next": yes, "false_next": no}),
        )
    }

    fn to_text(&self) -> String {
        serde_json::to_string_pretty(&self.json).unwrap()
    }

    /// A directory that holds this file as `p.json`.
    fn save(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("p.json", self.to_text());
        scratch
    }

    fn convert(&self) -> Output {
        self.save().run(&["convert", "p.json", "-o", "out.json"])
    }

    #[track_caller]
    fn convert_to_json(&self) -> Value {
        convert_to_json(&self.save(), &["p.json"])
    }

    #[track_caller]
    fn get_block(&self, name: &str) -> Value {
        get_block(&self.convert_to_json(), name)
    }

    /// The proven optimum.
    #[track_caller]
    fn solve_stages(&self) -> u64 {
        let solved = self.save().json(&["solve", "p.json"], 0);
        assert_eq!(solved["status"], "optimal");
        solved["stages"].as_u64().unwrap()
    }

    /// Their kinds.
    fn list_obstacles(&self) -> String {
        let solved = self.save().run(&["solve", "p.json", "--json"]).parse_json();
        join_names(
            &solved["obstacles"].as_array().into_iter().flatten().map(|obstacle| obstacle["kind"].clone()).collect(),
        )
    }

    /// Each as `from to kind`, sorted.
    #[track_caller]
    fn list_dependencies(&self) -> Vec<String> {
        let graph = self.save().json(&["graph", "p.json", "--all"], 0);
        let listed = graph["dependencies"].as_array().unwrap().iter();
        let mut listed: Vec<String> = listed.map(|d| join_names(&json!([d["from"], d["to"], d["kind"]]))).collect();
        listed.sort();
        listed
    }
}

fn push(array: &mut Value, item: Value) -> &mut Value {
    if array.is_null() {
        *array = json!([]);
    }
    let array = array.as_array_mut().unwrap();
    array.push(item);
    array.last_mut().unwrap()
}

#[track_caller]
fn convert_to_json(scratch: &Scratch, args: &[&str]) -> Value {
    scratch.run(&[&["convert", "-o", "out.json"], args].concat()).assert_exit(0);
    serde_json::from_str(&scratch.read("out.json")).unwrap()
}

/// Solves a program, and checks that its converted file gives the same result and converts to itself.
#[track_caller]
fn assert_convert_round_trips(path: &str) -> Value {
    let scratch = Scratch::new();
    let program = convert_to_json(&scratch, &[path]);
    scratch.write("again.json", scratch.read("out.json"));
    assert_eq!(convert_to_json(&scratch, &["again.json"]), program, "{path}");
    let [graph, same_graph] = [path, "again.json"].map(|path| scratch.json(&["graph", path, "--all"], 0));
    assert_eq!(graph, same_graph, "{path}");
    let [direct, again] = [path, "again.json"].map(|path| {
        let output = scratch.run(&["solve", path, "--json"]);
        let (code, mut solved) = (output.code, output.parse_json());
        assert_eq!(code, i32::from(solved["obstacles"].is_array()), "{path}");
        solved["statistics"].take();
        solved
    });
    assert_eq!(direct, again, "{path}");
    direct
}

#[track_caller]
fn get_block(program: &Value, name: &str) -> Value {
    program["blocks"].as_array().unwrap().iter().find(|block| block["name"] == name).unwrap().clone()
}

/// A list of names, which may be absent, as one string.
fn join_names(list: &Value) -> String {
    list.as_array().into_iter().flatten().map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_notes(output: Output, parts: &[&str]) {
    let notes = output.assert_exit(0).stderr;
    assert!(parts.iter().all(|part| notes.contains(part)), "not all of {parts:?} in: {notes}");
}
