//! Tables, conditionals and action calls as nodes.

use std::collections::{BTreeSet, HashMap};

use serde_json::value::RawValue;

use super::schema::{self, KeyTarget, MatchKind, NamedItem, SourceInfo, TableKind, parse_hex};
use super::{Actions, Catalog, LIST, Resolver, VALID, read_item};
use crate::model::{Location, Result, check_size};
use crate::readers::p4::ir::{
    Action, ArrayId, ArrayKind, Case, FlowNode, MatchTable, NodeKind, Snippet, Successor, Variable, list_variables,
};

/// Adds the nodes of one pipeline, in the order of the file.
pub fn read<'a, 'n>(
    resolver: &mut Resolver<'a>,
    actions: &'n Actions,
    pipeline: &schema::Pipeline<'a>,
    at: &Location,
    nodes: &mut Vec<FlowNode<'n>>,
) -> Result<()> {
    let document = resolver.document;
    let items =
        || [&pipeline.tables, &pipeline.conditionals, &pipeline.action_calls].into_iter().flat_map(|own| own.iter());
    check_size(nodes.len() + items().count(), at)?;
    let mut positions = HashMap::new();
    for (item, position) in items().zip(nodes.len()..) {
        positions.insert(resolver.parse::<NamedItem>(item)?.name, position);
    }
    let (entry, profiles) = (pipeline.init_table.as_deref(), Catalog::new("action profile"));
    let mut reader = PipelineReader { resolver, actions, pipeline: &pipeline.name, entry, positions, profiles };
    reader.find_successor(&pipeline.init_table, at)?;

    for profile in pipeline.action_profiles.iter() {
        read_item(document, "action profile", profile, |profile, at| reader.add_profile(profile, &at))?;
    }
    for table in pipeline.tables.iter() {
        nodes.push(read_item(document, "table", table, |table, at| reader.read_table(table, at))?);
    }
    for item in pipeline.conditionals.iter() {
        nodes.push(read_item(document, "conditional", item, |json, at| reader.read_conditional(json, at))?);
    }
    for call in pipeline.action_calls.iter() {
        nodes.push(read_item(document, "action call", call, |call: schema::ActionCall, at| {
            let cases = vec![reader.create_case(actions.by_id.find(&call.action_id, &at)?, &call.next_node, &at)?];
            reader.create_table_node(call.name, MatchTable::default(), BTreeSet::new(), cases, &call.source_info, at)
        })?);
    }
    Ok(())
}

struct PipelineReader<'r, 'a, 'n> {
    resolver: &'r mut Resolver<'a>,
    actions: &'n Actions,
    pipeline: &'r str,
    entry: Option<&'r str>,
    positions: HashMap<String, usize>,
    /// Each one's memory, and what its selector reads.
    profiles: Catalog<String, (ArrayId, BTreeSet<Variable>)>,
}

impl<'a, 'n> PipelineReader<'_, 'a, 'n> {
    fn find_successor(&self, name: &Option<String>, at: &Location) -> Result<Successor> {
        let find = |name| self.positions.get(name).copied().ok_or_else(|| at.error(format!("unknown block {name:?}")));
        name.as_ref().map(find).transpose()
    }

    /// A pipeline that names no first node is taken as it stands.
    fn is_entry(&self, name: &str) -> bool {
        self.entry.is_none_or(|entry| entry == name)
    }

    fn create_case(&self, action: &'n Action, next: &Option<String>, at: &Location) -> Result<Case<'n>> {
        Ok(Case { action, next: [self.find_successor(next, at)?].into() })
    }

    fn collect_reads(&mut self, operands: &[&'a RawValue]) -> Result<BTreeSet<Variable>> {
        Ok(list_variables(&self.resolver.apply_operator(LIST, operands)?).collect())
    }

    fn add_profile(&mut self, profile: schema::Profile<'a>, at: &Location) -> Result<()> {
        let array =
            self.resolver.state.add(&profile.name, profile.max_size, ArrayKind::Profile, &profile.source_info, at);
        let reads = self.collect_reads(&profile.selector.input)?;
        self.profiles.add(profile.name, (array, reads), at)
    }

    fn read_conditional(&mut self, conditional: schema::Conditional<'a>, at: Location) -> Result<FlowNode<'n>> {
        let schema::Conditional { name, expression, true_next, false_next, source_info } = conditional;
        let condition = self.resolver.parse_expression(expression)?;
        let create_case = |next| self.create_case(&self.actions.nothing, next, &at);
        let cases = vec![create_case(&true_next)?, create_case(&false_next)?];
        let (reads, pipeline, snippet) =
            (list_variables(&condition).collect(), self.pipeline.into(), source_info.to_snippet(None));
        let (is_entry, kind) = (self.is_entry(&name), NodeKind::Conditional(condition));
        Ok(FlowNode { is_entry, name, pipeline, kind, reads, cases, snippet, at })
    }

    fn read_table(&mut self, declared: schema::TableJson<'a>, at: Location) -> Result<FlowNode<'n>> {
        let size = || declared.max_size.ok_or_else(|| at.error("it needs a max_size"));
        let entries = match declared.entries.len() {
            _ if declared.key.is_empty() => None,
            0 => Some(size()?.max(1)),
            constant => Some(constant as u64),
        };
        let (mut table, mut reads) =
            (MatchTable { entries, ..MatchTable::default() }, self.collect_reads(&declared.selector.input)?);

        // In old files the first table that names a profile describes it.
        if let Some(name) = declared.act_prof_name.as_ref().filter(|name| !self.profiles.contains_key(*name)) {
            let array = self.resolver.state.add(name, size()?, ArrayKind::Profile, &declared.source_info, &at);
            self.profiles.add(name.clone(), (array, BTreeSet::new()), &at)?;
        }
        if let Some(name) = declared.action_profile.as_ref().or(declared.act_prof_name.as_ref()) {
            let (array, selected) = self.profiles.find(name, &at)?;
            self.resolver.budget.spend_items(selected.len(), &at)?;
            table.profile = Some(*array);
            reads.extend(selected);
        } else if declared.kind != TableKind::Simple && reads.is_empty() {
            return Err(at.error("it is indirect, so it needs an action_profile"));
        }
        table.selector_bits = reads.iter().map(|&variable| self.resolver.variables[variable].bits).sum();

        for key in declared.key.iter() {
            reads.insert(self.add_key(key, &mut table)?);
        }
        self.add_direct_state(&declared, &mut table, &at)?;
        let cases = self.read_cases(&declared, &mut table, &at)?;
        self.create_table_node(declared.name, table, reads, cases, &declared.source_info, at)
    }

    fn add_key(&mut self, key: &'a RawValue, table: &mut MatchTable) -> Result<Variable> {
        let (schema::Key { match_type, target, mask }, at) = self.resolver.document.parse_member(key)?;
        let name = match target {
            KeyTarget::Field(name) => name,
            KeyTarget::Validity(header) if matches!(match_type, MatchKind::Valid) => (header, VALID.into()),
            KeyTarget::Validity(name) => return Err(at.error(format!("key {name:?} must be [header, field]"))),
        };
        let variable = self.resolver.intern_field(self.resolver.headers.find_field(&name, &at)?, &at)?;
        let bits = self.resolver.variables[variable].bits;
        let masked_bits = |mask: String| {
            let number = parse_hex(&mask).ok_or_else(|| at.error(format!("mask {mask:?} is not hexadecimal")))?;
            Ok(bits.min(number.magnitude().count_ones()))
        };
        table.key_bits += mask.map_or(Ok(bits), masked_bits)?;
        table.is_ternary |= !matches!(match_type, MatchKind::Exact | MatchKind::Valid);
        Ok(variable)
    }

    /// Either side may record the link between a table and its direct counter or meter.
    fn add_direct_state(&mut self, declared: &schema::TableJson, table: &mut MatchTable, at: &Location) -> Result<()> {
        let state = &self.resolver.state;
        table.has_counter = declared.with_counters || state.counted.contains(&declared.name);
        let Some(meter) = declared.direct_meters.as_ref().or(state.meter_of.get(&declared.name)) else { return Ok(()) };
        let result =
            state.meter_results.find(meter, at)?.as_ref().map(|name| self.resolver.headers.find_field(name, at));
        table.has_meter = true;
        table.meter_result = result.map(|field| self.resolver.intern_field(field?, at)).transpose()?;
        Ok(())
    }

    /// Each action that can run, with what can follow it. An action that `next_tables` omits ends the pipeline.
    fn read_cases(&self, declared: &schema::TableJson, table: &mut MatchTable, at: &Location) -> Result<Vec<Case<'n>>> {
        let schema::TableJson { next_tables, default_entry, base_default_next, .. } = declared;
        for name in next_tables.values().chain(base_default_next) {
            self.find_successor(name, at)?;
        }
        let is_constant = default_entry.action_const || default_entry.action_entry_const;
        let only_default = default_entry.action_id.filter(|_| is_constant);
        let mut cases = Vec::new();
        for (id, name) in self.actions.list_for_table(declared, at)? {
            let after =
                |outcome| self.find_successor(next_tables.get(outcome).or(next_tables.get(name)).unwrap_or(&None), at);
            let hit = table.entries.map(|_| after("__HIT__")).transpose()?;
            let miss = only_default.is_none_or(|default| default == id).then(|| after("__MISS__")).transpose()?;
            table.after_hit.extend(hit);
            let next: BTreeSet<Successor> = hit.into_iter().chain(miss).collect();
            cases.extend((!next.is_empty()).then_some(Case { action: self.actions.by_id.find(&id, at)?, next }));
        }
        // Until a default action is set, a miss runs none.
        let unset =
            next_tables.get("__MISS__").or(base_default_next.as_ref()).filter(|_| default_entry.action_id.is_none());
        if let Some(next) = unset.or(cases.is_empty().then_some(&None)) {
            cases.push(self.create_case(&self.actions.nothing, next, at)?);
        }
        Ok(cases)
    }

    fn create_table_node(
        &self,
        name: String,
        mut table: MatchTable,
        reads: BTreeSet<Variable>,
        cases: Vec<Case<'n>>,
        declared: &SourceInfo,
        at: Location,
    ) -> Result<FlowNode<'n>> {
        let actions = || cases.iter().map(|case| case.action);
        let size = |action: &Action| 1 + action.parameter_bits.len() + action.statements.len();
        self.resolver.budget.spend_items(actions().map(size).sum(), &at)?;
        self.resolver.budget.spend(self.pipeline.len(), &at)?;
        table.data_bits = actions().map(|action| action.parameter_bits.iter().sum()).max().unwrap_or(0);
        // The tables that p4c wraps around plain statements often have no line or no text, but their statements do.
        let mut snippets = actions().flat_map(|action| &action.statements).map(|statement| &statement.snippet);
        let (own, first) =
            (declared.to_snippet(None), snippets.find(|snippet| snippet.source.is_some()).cloned().unwrap_or_default());
        let source = own.source.or(first.source).or_else(|| actions().find_map(|action| action.source.clone()));
        let snippet = Snippet { source, text: own.text.or(first.text) };
        let (is_entry, kind) = (self.is_entry(&name), NodeKind::Table(table));
        Ok(FlowNode { is_entry, name, pipeline: self.pipeline.into(), kind, reads, cases, snippet, at })
    }
}
