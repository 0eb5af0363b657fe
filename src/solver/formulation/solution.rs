//! Reads the solution that another solver found for an exported model.

use std::collections::HashMap;

use itertools::Itertools;

use super::Labels;
use crate::model::{MAX_STAGE, Placement, Problem, Result, Text};
use crate::solver::{Instance, Schedule, Stage, TablePart};

/// How GLPK, CBC and HiGHS say in their first lines that they have no integer solution.
const FAILURE_PHRASES: [&str; 4] = ["infeasible", "integer empty", "undefined", "no integer solution"];

/// The words of `text`, each with its line. GLPK marks an integer column with `*`.
fn list_words(text: &Text) -> impl Iterator<Item = (&str, usize)> {
    let lines = text.as_str().lines().zip(1..);
    lines
        .flat_map(|(line, number)| line.split_whitespace().map(move |word| (word, number)))
        .filter(|&(word, _)| word != "*")
}

/// Whether `text` lists the value of the column `stages`, which every exported model has.
pub(crate) fn is_solution(text: &Text) -> bool {
    list_words(text).tuple_windows().any(|((name, _), (value, _))| name == "stages" && value.parse::<f64>().is_ok())
}

/// Reads a file that has each column's name before its value. A column that is missing is 0, as in CBC's files.
pub(crate) fn parse_solution(problem: &Problem, text: &Text) -> Result<Placement> {
    let header = text.as_str().lines().zip(1..).take_while(|(line, _)| !line.contains("stages"));
    for (line, number) in header.take(6) {
        if FAILURE_PHRASES.iter().any(|phrase| line.to_lowercase().contains(phrase)) {
            return Err(text.at.line(number).error(format!("the solver found no solution: {:?}", line.trim())));
        }
    }
    // A later value of the same column is its dual value.
    let mut values: HashMap<&str, (i32, usize)> = HashMap::new();
    for ((name, line), (value, _)) in list_words(text).chain([("", 0)]).tuple_windows() {
        if (name.starts_with("stage(") || name.starts_with("units(")) && !values.contains_key(name) {
            let is_valid = |number: &f64| {
                (number - number.round()).abs() < 1e-3 && (0.0..=MAX_STAGE.into()).contains(&number.round())
            };
            let invalid =
                || text.at.line(line).error(format!("{name} must be an integer from 0 to {MAX_STAGE}, not {value:?}"));
            values.insert(name, (value.parse::<f64>().ok().filter(is_valid).ok_or_else(invalid)?.round() as i32, line));
        }
    }

    let order = problem.compute_order()?;
    let instance = Instance::new(problem, &order).map_err(|obstacle| {
        text.at.error(format!("is no solution for this program, which has no placement: {obstacle}"))
    })?;
    let labels = Labels::new(problem, &order);
    let get_stage = |name| values.remove(format!("stage({name})").as_str()).map_or(0, |(stage, _)| stage);
    let stages = labels.list_node_names(&instance).into_iter().map(get_stage).collect();
    let tables: HashMap<&str, _> = instance
        .tables
        .iter_enumerated()
        .map(|(id, table)| (labels.blocks[table.block.index()].as_str(), id))
        .collect();
    let mut parts = HashMap::<_, Vec<TablePart>>::new();
    for (name, (units, line)) in values.into_iter().sorted_by_key(|&(name, (_, line))| (line, name)) {
        let part = name.strip_prefix("units(").and_then(|rest| {
            let (table, stage) = rest.strip_suffix(')')?.rsplit_once(',')?;
            Some((*tables.get(table)?, stage.parse::<u32>().ok().filter(|&stage| stage <= MAX_STAGE)? as Stage))
        });
        let unknown = || {
            text.at
                .line(line)
                .error(format!("{name} is no variable of this program's model; export it again with the same options"))
        };
        let (table, stage): (_, Stage) = part.ok_or_else(unknown)?;
        parts.entry(table).or_default().push(TablePart { stage, units });
    }
    let parts = instance
        .tables
        .iter_enumerated()
        .map(|(id, table)| table.size.to_entry_parts(parts.remove(&id).unwrap_or_default().into_iter().sorted()));
    let schedule = Schedule { stages, parts: parts.collect() };
    let mut placement = schedule.to_placement(problem, &order, &instance);
    // A single part that lacks entries must not pass for the entire table.
    for (table, parts) in instance.tables.iter().zip(&schedule.parts) {
        let name = &problem.program.blocks[table.block].name;
        match parts[..] {
            [] => return Err(text.at.error(format!("gives table {name} no units"))),
            [part] if part.entries < table.size.entries || Some(part.stage) != placement.stage_of(name) => {
                placement.divide(name, [part])
            }
            _ => {}
        }
    }
    Ok(placement)
}
