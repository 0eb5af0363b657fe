//! Tofino builds: the example, and edits of it. Its compiler takes 7 stages, its tables as built need 6, and its program 5.

mod commands;
mod files;
mod gate;
mod outside_data;
mod program;
mod rewrites;
mod rules;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Output, Scratch, get_project_path};

const GRAPHS: &str = "pipe/graphs/dep.json";
const RESOURCES: &str = "pipe/logs/resources.json";
const PHV: &str = "pipe/logs/phv.json";
const CONTEXT: &str = "pipe/context.json";
const MANIFEST: &str = "manifest.json";

/// The indices of the two graphs.
const BEFORE: usize = 0;
const AFTER: usize = 1;

/// The files of a build. A node's id is its name.
#[derive(Clone)]
struct Build(BTreeMap<&'static str, Value>);

fn get_array_mut(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

impl Build {
    fn example() -> Self {
        let read = |file| std::fs::read_to_string(get_project_path(&format!("instances/edge.tofino/{file}"))).unwrap();
        Self([GRAPHS, RESOURCES, PHV, MANIFEST, "source.json"].map(|file| (file, read(file).parse().unwrap())).into())
    }

    fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    fn without(self, file: &str) -> Self {
        self.with(|build| _ = build.0.remove(file))
    }

    fn for_target(self, target: &str) -> Self {
        self.with(|build| build.0.values_mut().for_each(|file| file["target"] = target.into()))
    }

    fn file(&mut self, file: &'static str) -> &mut Value {
        self.0.entry(file).or_default()
    }

    fn graph(&mut self, index: usize, part: &str) -> &mut Vec<Value> {
        get_array_mut(&mut self.file(GRAPHS)["graphs"][index][part])
    }

    fn node(&mut self, graph: usize, id: &str) -> &mut Value {
        &mut self.graph(graph, "nodes").iter_mut().find(|node| node["id"] == id).unwrap()["metadata"]
    }

    fn add_edge(&mut self, graph: usize, [source, target]: [&str; 2], metadata: Value) {
        self.graph(graph, "edges").push(json!({"source": source, "target": target, "metadata": metadata}));
    }

    fn stage(&mut self, stage: usize) -> &mut Value {
        &mut self.file(RESOURCES)["resources"]["mau"]["mau_stages"][stage]
    }

    fn field(&mut self, name: &str) -> &mut Value {
        get_array_mut(&mut self.file(PHV)["fields"])
            .iter_mut()
            .find(|field| field["field_info"]["field_name"] == name)
            .unwrap()
    }

    /// Its memory stays behind, where nothing claims it.
    fn move_table(&mut self, table: &str, to: usize) {
        let from = std::mem::replace(&mut self.node(AFTER, table)["placement"]["stage_number"], to.into());
        get_array_mut(&mut self.stage(from.as_u64().unwrap() as usize)["logical_tables"]["ids"])
            .retain(|id| id["table_name"] != table);
        get_array_mut(&mut self.stage(to)["logical_tables"]["ids"]).push(json!({"table_name": table}));
    }

    fn write(&self, scratch: &Scratch, directory: &str) {
        self.0
            .iter()
            .for_each(|(file, content)| _ = scratch.write(&format!("{directory}/{file}"), content.to_string()));
    }

    /// Runs a command line in which the build is `b`.
    fn line(&self, line: &str) -> Output {
        let scratch = Scratch::new();
        self.write(&scratch, "b");
        scratch.line(line)
    }

    /// Of the tables as built, as is `converted`.
    #[track_caller]
    fn optimum(&self) -> u64 {
        let found = self.line("bound b --as-built --json").assert_exit(0).parse_json();
        assert_eq!((&found["proven"], &found["build"]["broken_rules"]), (&json!(true), &json!([])));
        found["lower_bound"].as_u64().unwrap()
    }

    #[track_caller]
    fn converted(&self) -> Value {
        self.line("convert b --as-built -o -").assert_exit(0).parse_json()
    }
}
