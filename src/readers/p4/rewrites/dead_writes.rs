//! Statements whose writes are overwritten before any read, found by liveness analysis.
//!
//! Every variable is live at the end of the pipeline. Two kinds of path do not count, and become the rewrite's
//! condition: see [`Premise`]. The analysis runs on compiler output, where copy propagation may have replaced a read
//! in the source, so the absence of such reads is always part of the condition.

use std::collections::{BTreeSet, HashMap};

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;

use super::flow_edit::{FlowEdit, FoundRewrite, create_rewrite};
use crate::model::program::rewrite::RewritePattern;
use crate::model::{Result, format_list};
use crate::readers::p4::dataflow::CaseId;
use crate::readers::p4::ir::{NodeKind, Statement};
use crate::readers::p4::{
    Budget, Declarations, Effect, FlowNode, SourceSite, Successor, Token, Variable, list_variables, uses_array,
};

/// How many statements a description names.
const MAX_LISTED_STATEMENTS: usize = 3;

/// An assumption of the analysis that the user must check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Premise {
    /// The action of this case runs only on a hit, where its table branches on that.
    Hit(CaseId),
    /// In a chain `if (a.isValid()) ... else if (b.isValid()) ...` that ends with this conditional, one test holds.
    ValidHeader(usize),
    /// All fields of the header with this validity bit are assigned after `setValid()`, which in BMv2 zeroes them only
    /// if the header was invalid.
    AssignedFields(Variable),
}

struct Liveness<'a> {
    nodes: &'a [FlowNode<'a>],
    declarations: &'a Declarations,
    /// By the last conditional of a chain of validity tests without a final `else`, the validity bits of the chain.
    validity_chains: HashMap<usize, Vec<Variable>>,
    /// The variables that are live before each node, given all premises about validity.
    live_before: Vec<FixedBitSet>,
}

/// A statement with the statements that overwrite it.
struct DeadWrite {
    case_id: CaseId,
    statement: usize,
    overwrites: Vec<SourceSite>,
    premises: BTreeSet<Premise>,
}

pub fn find_dead_writes(nodes: &[FlowNode], declarations: &Declarations, budget: &Budget) -> Result<Vec<FoundRewrite>> {
    let liveness = Liveness::new(nodes, declarations, budget)?;
    // p4c copies an action for each use. Deleting a line changes all copies, so all must be dead.
    let mut copies_by_line = IndexMap::<_, Vec<_>>::new();
    for (node, case) in
        nodes.iter().enumerate().flat_map(|(index, it)| (0..it.cases.len()).map(move |case| (index, case)))
    {
        let mut live = liveness.get_live_after(liveness.list_successors_of_write((node, case)));
        let action = nodes[node].cases[case].action;
        let has_jumps = action.has_jumps();
        for (index, statement) in action.statements.iter().enumerate().rev() {
            let is_dead_effect = |effect: &Effect| match *effect {
                Effect::Assign(variable, _) | Effect::Reset(variable) => {
                    !live.contains(variable.index())
                        && !uses_array(effect.expression())
                        && !declarations.variables[variable].is_return_flag()
                }
                _ => false,
            };
            if let (Some(source), false) = (&statement.snippet.source, statement.effects.is_empty()) {
                let is_dead = !has_jumps && statement.effects.iter().all(is_dead_effect);
                let copies = copies_by_line.entry((&source.file, source.line, &statement.snippet.text)).or_default();
                copies.push(is_dead.then_some(((node, case), index)));
            }
            update_live_variables(&mut live, statement, has_jumps);
        }
    }
    // A table stops depending on a field only once none of its actions writes it.
    let mut writes_by_field = IndexMap::<_, Vec<DeadWrite>>::new();
    for copies in copies_by_line.into_values().filter_map(|all| all.into_iter().collect::<Option<Vec<_>>>()) {
        let ((node, case), index) = copies[0];
        let variable = nodes[node].cases[case].action.statements[index].effects[0].written()[0];
        for (case_id, statement) in copies {
            writes_by_field
                .entry((node, variable))
                .or_default()
                .push(liveness.trace_write(case_id, statement, budget)?);
        }
    }
    Ok(writes_by_field.into_values().map(|writes| liveness.describe_writes(&writes)).collect())
}

/// Turns the variables that are `live` after `statement` into those that are live before it.
fn update_live_variables(live: &mut FixedBitSet, statement: &Statement, is_conditional: bool) {
    for effect in statement.effects.iter().rev() {
        match effect {
            Effect::Assign(variable, _) if !is_conditional => live.remove(variable.index()),
            Effect::Exit => live.insert_range(..),
            _ => {}
        }
        live.extend(list_variables(effect.expression()).map(Variable::index));
    }
}

impl<'a> Liveness<'a> {
    fn new(nodes: &'a [FlowNode], declarations: &'a Declarations, budget: &Budget) -> Result<Self> {
        let (validity_chains, live_before) =
            (find_validity_chains(nodes, declarations), vec![FixedBitSet::new(); nodes.len()]);
        let mut liveness = Self { nodes, declarations, validity_chains, live_before };
        for (index, node) in nodes.iter().enumerate().rev() {
            let mut live_before: FixedBitSet = node.reads.iter().map(|variable| variable.index()).collect();
            for case in &node.cases[..liveness.count_assumed_cases(index)] {
                budget.spend(declarations.variables.len() * (1 + case.action.statements.len()) / 8, &node.at)?;
                let (mut live, has_jumps) =
                    (liveness.get_live_after(case.next.iter().copied()), case.action.has_jumps());
                case.action.statements.iter().rev().for_each(|it| update_live_variables(&mut live, it, has_jumps));
                live_before.union_with(&live);
            }
            liveness.live_before[index] = live_before;
        }
        Ok(liveness)
    }

    /// The last conditional of a validity chain is assumed to take its first case.
    fn count_assumed_cases(&self, node: usize) -> usize {
        if self.validity_chains.contains_key(&node) { 1 } else { self.nodes[node].cases.len() }
    }

    fn get_live_after(&self, successors: impl IntoIterator<Item = Successor>) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.declarations.variables.len());
        for successor in successors {
            match successor {
                Some(next) => live.union_with(&self.live_before[next]),
                None => live.insert_range(..),
            }
        }
        live
    }

    /// Returns the successors of a case after a hit, or all of them if it has none.
    fn list_successors_of_write(&self, (node, case): CaseId) -> BTreeSet<Successor> {
        let next = &self.nodes[node].cases[case].next;
        let after_hit = self.nodes[node].table().map(|table| &table.after_hit & next);
        after_hit.filter(|after_hit| !after_hit.is_empty()).unwrap_or_else(|| next.clone())
    }

    /// Follows a dead statement's writes to the statements that overwrite them, and collects the premises on the way.
    fn trace_write(&self, case_id @ (node, case): CaseId, statement: usize, budget: &Budget) -> Result<DeadWrite> {
        let mut write = DeadWrite { case_id, statement, overwrites: Vec::new(), premises: BTreeSet::new() };
        let own = &self.nodes[node].cases[case];
        for &variable in own.action.statements[statement].effects.iter().flat_map(Effect::written) {
            let first_overwrite = write.overwrites.len();
            let find_overwrite = |(node, case): CaseId, start: usize| {
                let action = self.nodes[node].cases[case].action;
                let assigns = |effect: &Effect| matches!(effect, Effect::Assign(written, _) if *written == variable);
                let offset = action.statements[start..].iter().position(|it| it.effects.iter().any(assigns))?;
                (!action.has_jumps()).then_some(SourceSite { node, statement: Some((case, start + offset)) })
            };
            let mut pending = BTreeSet::<usize>::new();
            if let Some(site) = find_overwrite(case_id, statement + 1) {
                write.overwrites.push(site);
            } else {
                let successors = self.list_successors_of_write(case_id);
                write.premises.extend((successors != own.next).then_some(Premise::Hit(case_id)));
                pending.extend(successors.into_iter().flatten());
            }
            while let Some(node) = pending.pop_first() {
                write.premises.extend(self.validity_chains.contains_key(&node).then_some(Premise::ValidHeader(node)));
                for (index, case) in self.nodes[node].cases[..self.count_assumed_cases(node)].iter().enumerate() {
                    budget.spend_items(1 + case.action.statements.len(), &self.nodes[node].at)?;
                    match find_overwrite((node, index), 0) {
                        Some(site) => write.overwrites.push(site),
                        None => pending.extend(case.next.iter().flatten()),
                    }
                }
            }
            if self.is_validity_bit(variable)
                && write.overwrites[first_overwrite..].iter().any(|it| self.resets_fields(it))
            {
                write.premises.insert(Premise::AssignedFields(variable));
            }
        }
        Ok(write)
    }

    fn is_validity_bit(&self, variable: Variable) -> bool {
        self.declarations.variables[variable].get_validated_header().is_some()
    }

    /// Whether the statement at `site` resets a header's fields, as BMv2's `add_header` does.
    fn resets_fields(&self, site: &SourceSite) -> bool {
        site.statement.is_some_and(|(case, index)| {
            let effects = &self.nodes[site.node].cases[case].action.statements[index].effects;
            effects.iter().any(|effect| matches!(*effect, Effect::Reset(field) if !self.is_validity_bit(field)))
        })
    }

    fn describe_writes(&self, writes: &[DeadWrite]) -> FoundRewrite {
        let (nodes, get_name) =
            (self.nodes, |variable: &Variable| self.declarations.variables[*variable].name.as_str());
        let get_site = |&DeadWrite { case_id: (node, case), statement, .. }: &DeadWrite| SourceSite {
            node,
            statement: Some((case, statement)),
        };
        let get_statement = |it: &DeadWrite| &nodes[it.case_id.0].cases[it.case_id.1].action.statements[it.statement];
        let locate =
            |site: &SourceSite| site.get_source(nodes).map_or(nodes[site.node].name.clone(), |it| it.to_string());
        let describe_premise = |premise: &Premise| match *premise {
            Premise::Hit((node, case)) => {
                format!("{} is not the default action of {}", nodes[node].cases[case].action.name, nodes[node].name)
            }
            Premise::ValidHeader(test) => {
                let mut headers = self.validity_chains[&test]
                    .iter()
                    .filter_map(|&bit| self.declarations.variables[bit].get_validated_header());
                let line = locate(&SourceSite { node: test, statement: None });
                format!("{} is valid at the test at {line}, in every packet that runs the write", headers.join(" or "))
            }
            Premise::AssignedFields(bit) => {
                let header = self.declarations.variables[bit].get_validated_header().unwrap_or_default();
                format!("every field of {header} is assigned after the later setValid()")
            }
        };
        let sites = writes.iter().map(get_site).collect_vec();
        let mut rewrite = create_rewrite(nodes, RewritePattern::DeadWrite, Default::default(), &sites);
        let effects = writes.iter().flat_map(|write| &get_statement(write).effects);
        rewrite.fields = effects.flat_map(Effect::written).map(get_name).unique().map(String::from).collect();
        let list = |items: Vec<String>| format_list(&items, MAX_LISTED_STATEMENTS);
        let statements = match writes.iter().all(|write| get_statement(write).snippet.text.is_some()) {
            true => list(sites.iter().map(|site| site.describe(nodes)).unique().collect()),
            false => format!("the write of {} at {}", list(rewrite.fields.clone()), rewrite.lines.iter().join(", ")),
        };
        let overwrites = list(writes.iter().flat_map(|write| &write.overwrites).map(locate).unique().collect());
        rewrite.change = format!("delete {statements}, which is overwritten at {overwrites}");
        let premises = writes.iter().flat_map(|write| &write.premises).map(describe_premise).unique();
        let fields = rewrite.fields.join(" or ");
        let no_reads = format!("no statement, test or key in the source reads {fields} between these lines");
        rewrite.condition = premises.chain([no_reads]).join(", and ");
        let deleted_statements = writes.iter().map(|write| (write.case_id, write.statement)).collect();
        FoundRewrite { rewrite, edit: FlowEdit { deleted_statements, ..FlowEdit::default() } }
    }
}

/// Returns [`Liveness::validity_chains`].
fn find_validity_chains(nodes: &[FlowNode], declarations: &Declarations) -> HashMap<usize, Vec<Variable>> {
    let get_tested_bit = |node: usize| {
        let NodeKind::Conditional(condition) = &nodes[node].kind else { return None };
        let (&Token::Variable(bit), rest) = condition.split_first()? else { return None };
        let is_plain = rest.is_empty() || rest == [Token::Constant(1.into()), Token::apply("==", 2)];
        declarations.variables[bit].get_validated_header().filter(|_| is_plain).map(|_| bit)
    };
    let edge_counts = nodes.iter().flat_map(|node| node.successors().unique()).counts();
    // The first node of the `else` of `node`. An `if` without `else` continues at a node that its branch also reaches.
    let get_else =
        |node: usize| nodes[node].cases[1].next.first().copied().flatten().filter(|next| edge_counts[next] == 1);
    let mut chains = HashMap::<usize, Vec<Variable>>::new();
    for (node, bit) in (0..nodes.len()).filter_map(|node| Some((node, get_tested_bit(node)?))) {
        let mut bits = chains.remove(&node).unwrap_or_default();
        bits.push(bit);
        match get_else(node) {
            Some(next) if get_tested_bit(next).is_some() => _ = chains.insert(next, bits),
            None if bits.iter().unique().count() > 1 => _ = chains.insert(node, bits),
            _ => {}
        }
    }
    chains
}
