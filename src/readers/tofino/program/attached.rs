//! Registers, meters, counters, selectors and action profiles: their memory, and the tables that they hold together.

use indexmap::IndexMap;
use itertools::Itertools;

use super::layouts::{SRAM_WORDS, get_data_rows};
use super::{Allocation, Blocks, Nodes, add_demand, count_parameter_bits, list_primitives, make_cost, set_parts};
use crate::model::{
    Array, Block, Compiled, Construct, Demand, DependencyKind, EntryCost, Group, Lag, MAX_ENTRIES, Program,
};
use crate::readers::tofino::accesses::{CELL_UPDATE, REGISTER, SELECTOR, SRAM_READ};
use crate::readers::tofino::{Attached, MAP_RAM, METER_ALUS, Names, NodeId, SRAM, STATS_ALUS, Table};

/// The colours of meters in one word of map RAM.
const COLORS_PER_WORD: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Register,
    Meter,
    Counter,
    Selector,
    ActionProfile,
}

/// An attached table, with all that use it.
struct Attachment<'a> {
    name: &'a str,
    kind: Kind,
    /// `None` without `context.json`.
    table: Option<&'a Table>,
    users: Vec<NodeId>,
}

impl<'a> Attachment<'a> {
    /// `None` for one that takes no memory of its own. It has no users yet.
    fn new(Attached { name, kind }: &'a Attached, nodes: &Nodes<'a>) -> Option<Self> {
        let table = nodes.files.tables.iter().find(|table| table.name == *name && table.table_type != "match");
        let has_unit = |resource| nodes.files.get_usage().get_units(name, resource).next().is_some();
        let kind = match table.map_or(kind, |table| &table.table_type).as_str() {
            // A selector keeps its state in a register, within its own memory.
            _ if name.ends_with("$salu") || table.is_some_and(|it| it.bound_to_selection_table_handle.is_some()) => {
                None
            }
            "stateful" => Some(Kind::Register),
            "meter" => Some(Kind::Meter),
            "statistics" => Some(Kind::Counter),
            "selection" => Some(Kind::Selector),
            "action" => Some(Kind::ActionProfile),
            "" if has_unit(STATS_ALUS) => Some(Kind::Counter),
            "" if has_unit(METER_ALUS) => Some(Kind::Register),
            _ => None,
        }?;
        Some(Self { name, kind, table, users: Vec::new() })
    }

    fn is_direct(&self) -> bool {
        self.table.is_some_and(|table| table.how_referenced == "direct")
    }

    fn get_cells(&self) -> Option<u64> {
        u64::try_from(self.table?.size).ok().filter(|cells| (1..=MAX_ENTRIES).contains(cells))
    }

    /// What its cells take. `min_cells` is as [`EntryCost::min_entries`].
    fn list_costs(&self, min_cells: u64) -> Vec<EntryCost> {
        let Some(part) = self.table.and_then(|table| table.stage_tables.first()) else { return Vec::new() };
        if self.kind == Kind::ActionProfile {
            let rows = get_data_rows(count_parameter_bits(None, &[part]));
            return Vec::from_iter(rows.map(|rows| EntryCost {
                resource: SRAM.into(),
                amount: rows.srams,
                entries: u64::from(rows.depth) * SRAM_WORDS,
                ..EntryCost::default()
            }));
        }
        let Some(format) = part.pack_format.first() else { return Vec::new() };
        let colors = part.has_color_memory().then(|| make_cost(MAP_RAM, COLORS_PER_WORD, min_cells));
        let cells = [SRAM, MAP_RAM].map(|resource| make_cost(resource, format.entries_per_table_word, min_cells));
        cells.into_iter().chain(colors).collect()
    }

    /// Adds what each copy or part of it needs besides its cells: an ALU, and a spare SRAM with its map RAM.
    fn add_fixed_demand(&self, demand: &mut Demand) {
        let alus = match self.kind {
            Kind::ActionProfile => return,
            Kind::Counter => STATS_ALUS,
            Kind::Register | Kind::Meter | Kind::Selector => METER_ALUS,
        };
        // Cells of an unknown number take one SRAM at least.
        let srams = if self.table.is_some() { 1 } else { 2 };
        [(alus, 1), (SRAM, srams), (MAP_RAM, srams)]
            .into_iter()
            .for_each(|(it, amount)| add_demand(demand, it, amount));
    }

    /// Adds what each part of a table that uses it accesses for one packet. `can_defer` says whether a register can
    /// follow its users, and is then accessed once however many parts they have.
    fn add_accesses(&self, accesses: &mut Demand, can_defer: bool) {
        match self.kind {
            // The compiler can charge it to any one of its users.
            _ if self.users.len() > 1 => {}
            Kind::Register if can_defer => {}
            Kind::ActionProfile => {
                self.list_costs(0).iter().for_each(|row| add_demand(accesses, SRAM_READ, row.amount.into()))
            }
            _ => CELL_UPDATE.into_iter().for_each(|(name, count)| add_demand(accesses, name, count.into())),
        }
        add_demand(accesses, SELECTOR, (self.kind == Kind::Selector).into());
    }

    fn add_cell_demand(&self, demand: &mut Demand) {
        for cost in self.list_costs(0) {
            add_demand(demand, &cost.resource, cost.of(self.get_cells().unwrap_or(1)));
        }
    }

    /// A group of `users` with its cells.
    fn make_group(&self, users: &[NodeId], nodes: &Nodes, names: &Names) -> Group {
        let mut costs = self.list_costs(0).into_iter();
        let array = self.get_cells().zip(costs.next()).map(|(cells, memory)| Array {
            cells,
            memory,
            other_memory: costs.collect(),
            source: names.find_source(self.name),
        });
        let blocks = users.iter().map(|&id| nodes.get_name(id).into()).collect();
        let mut group =
            Group { name: self.name.into(), blocks, array, at: nodes.files.graphs.file.clone(), ..Group::default() };
        self.add_cell_demand(&mut group.demand);
        group
    }
}

/// The memory of the direct counters, meters and registers of node `id`, for each of its lines.
pub(super) fn list_direct_costs(nodes: &Nodes, id: NodeId, min_lines: u64) -> Vec<EntryCost> {
    let all = nodes.graph.nodes[id].attached.iter().filter_map(|attached| Attachment::new(attached, nodes));
    all.filter(Attachment::is_direct).flat_map(|attachment| attachment.list_costs(min_lines)).collect()
}

/// Charges all attached tables but for [`list_direct_costs`], and returns the registers that are blocks of their own.
pub(super) fn add_attached(blocks: &mut Blocks, program: &mut Program, nodes: &Nodes, names: &Names) -> Vec<Block> {
    let mut attachments: IndexMap<(bool, &str), Option<Attachment>> = IndexMap::new();
    for id in nodes.list_kept() {
        let node = &nodes.graph.nodes[id];
        for attached in node.attached.iter().unique_by(|attached| &attached.name) {
            let entry = attachments.entry((node.is_egress(), &attached.name));
            entry.or_insert_with(|| Attachment::new(attached, nodes)).iter_mut().for_each(|it| it.users.push(id));
        }
    }
    // The compiler of SDE 9.1 does on Tofino 1 what later ones do only on Tofino 2.
    let is_deferred = |it: &Attachment| {
        let stages = it.users.iter().filter_map(|&id| blocks[id].compiled.as_ref()?.stage);
        it.kind == Kind::Register && !stages.into_iter().all_equal()
    };
    let can_defer = !nodes.files.target.nesting || attachments.values().flatten().any(is_deferred);
    let mut registers = Vec::new();
    for attachment in attachments.into_values().flatten() {
        let users = &attachment.users;
        users.iter().for_each(|&user| attachment.add_accesses(&mut blocks[user].accesses, can_defer));
        let is_in_one_thread = users.iter().map(|&id| &nodes.graph.nodes[id].gress).all_equal();
        if attachment.kind == Kind::Register && attachment.table.is_some() && is_in_one_thread && !can_defer {
            users.iter().for_each(|&user| add_demand(&mut blocks[user].accesses, REGISTER, 1));
        }
        // The compiler can copy a counter, a selector or a profile into each stage with a user. Charging one user is
        // a relaxation of that.
        let first_user = &mut blocks[users[0]].demand;
        match attachment.kind {
            // Without its description, one with a single user may be direct.
            _ if attachment.is_direct() || (attachment.table.is_none() && users.len() == 1) => {
                attachment.add_fixed_demand(first_user);
            }
            Kind::Selector | Kind::ActionProfile => {
                attachment.add_fixed_demand(first_user);
                attachment.add_cell_demand(first_user);
            }
            Kind::Counter => {
                attachment.add_fixed_demand(first_user);
                program.same_stage.push(attachment.make_group(&users[..1], nodes, names));
            }
            Kind::Register if can_defer && is_in_one_thread => {
                registers.push(make_deferred_register(&attachment, program, nodes, names));
            }
            Kind::Register | Kind::Meter => {
                let mut group = attachment.make_group(users, nodes, names);
                attachment.add_fixed_demand(&mut group.demand);
                program.same_stage.push(group);
                for &user in users {
                    blocks[user].whole = blocks[user].entries.is_some();
                }
            }
        }
    }
    super::hash_units::add_demands(blocks, nodes, can_defer);
    registers
}

/// Tofino 2 can place a register after the tables that use it, and divide it. Their results follow it.
fn make_deferred_register(register: &Attachment, program: &mut Program, nodes: &Nodes, names: &Names) -> Block {
    let at = &nodes.files.graphs.file;
    for &user in &register.users {
        let name = nodes.get_name(user);
        let outputs = list_primitives(nodes.tables[user]).filter_map(|primitive| primitive.get_register_output());
        let outputs = outputs.filter(|output| output.0 == register.name).map(|output| output.1).collect_vec();
        let is_reader = |lag: &&Lag| lag.from == name && lag.kind == Some(DependencyKind::WriteRead);
        let results = program.dependencies.iter().filter(is_reader).filter_map(|lag| {
            let variables =
                lag.variables.iter().filter(|field| outputs.contains(&field.as_str())).cloned().collect_vec();
            (!variables.is_empty()).then(|| Lag { from: register.name.into(), variables, ..lag.clone() })
        });
        let kind = Some(DependencyKind::Control);
        let access = Lag { from: name.into(), to: register.name.into(), kind, at: at.clone(), ..Lag::default() };
        let lags = results.chain([access]).collect_vec();
        program.dependencies.extend(lags);
    }
    let mut compiled = Compiled::new(register.name, Construct::Register);
    let parts = register.table.iter().flat_map(|table| &table.stage_tables);
    let parts = parts.filter_map(|part| Some((part.stage_number.try_into().ok()?, part.size?.try_into().ok()?)));
    let allocation: Allocation = parts.collect();
    let built_stages = nodes.files.get_usage().get_units(register.name, METER_ALUS).map(|(stage, _)| stage);
    let stage = allocation.keys().next().copied().or(built_stages.min()).filter(|_| !nodes.files.has_failed);
    set_parts(&mut compiled, stage, register.get_cells(), allocation);
    let mut block = Block {
        name: register.name.into(),
        entries: register.get_cells(),
        memory: register.get_cells().map(|_| register.list_costs(0)).unwrap_or_default(),
        explicit_dependencies: true,
        pipeline: nodes.graph.nodes[register.users[0]].gress.clone(),
        source: names.find_source(register.name),
        compiled: Some(compiled),
        origin: at.clone().into(),
        ..Block::default()
    };
    register.add_fixed_demand(&mut block.demand);
    add_demand(&mut block.accesses, REGISTER, register.table.is_some().into());
    block
}
