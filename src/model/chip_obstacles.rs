//! Finds the chip obstacles: those that depend on the chip, or on which dependencies count. Each is described in P4
//! terms, and the program is then relaxed, so that the next can be found and the rest of the program solved.

use itertools::Itertools;

use super::{
    BlockId, BuildScope, Chip, Control, Dependencies, Dependency, DependencyKind, Error, Flow, Geometry, Indexed,
    IndexedGroup, MAX_OBSTACLE_WORK, ObstacleKind, Order, Result, Source, SourceObstacle, Unit,
};

/// A program before it was relaxed to remove its chip obstacles.
#[derive(Debug)]
pub(crate) struct OriginalProgram {
    /// Its `obstacles` are only those that came with the input.
    pub program: Indexed,
    /// For each group that remains after the relaxation, its index in `program`.
    pub group_indices: Vec<usize>,
    /// The chip obstacles. There is at least one.
    pub obstacles: Vec<SourceObstacle>,
}

/// Adds the chip obstacles to the program's own, and relaxes the program so that they no longer hold. Returns its
/// flow if that had to be computed, and the original program if it had to be relaxed.
pub(crate) fn relax_chip_obstacles(
    program: &mut Indexed,
    chip: &Chip,
    control: Control,
) -> Result<(Option<Flow>, Option<OriginalProgram>)> {
    let mut finder = ObstacleFinder { program, chip, original: None };
    let flow = find_obstacles(&mut finder, control)?;
    let original = finder.original.map(|original| {
        let is_binding =
            |group: &IndexedGroup| group.members.len() > 1 || group.demand.iter().any(|&amount| amount > 0);
        let group_indices = program.groups.iter().positions(is_binding).collect();
        program.groups.retain(is_binding);
        let obstacles = program.obstacles[original.obstacles.len()..].into();
        OriginalProgram { program: original, group_indices, obstacles }
    });
    Ok((flow, original))
}

fn find_obstacles(finder: &mut ObstacleFinder, control: Control) -> Result<Option<Flow>> {
    let chip = finder.chip;
    if let Some(geometry) = &chip.geometry {
        for block in finder.program.blocks.indices() {
            finder.check_key_width(block, geometry);
            finder.check_action_width(block, geometry);
        }
    }
    if !finder.program.groups.iter().any(|group| is_array(finder.program, group)) {
        return Ok(None);
    }
    let flow = Flow::new(finder.program);
    (0..finder.program.groups.len()).for_each(|group| finder.check_array_size(group, &flow));
    for _ in 0..=MAX_OBSTACLE_WORK / finder.program.blocks.len() {
        let dependencies = Dependencies::new(finder.program, &flow, control);
        let order = Order::new(&dependencies, Some(chip))?;
        match order.find_positive_cycle().map(|blocks| (order.list_dependencies(&dependencies, &blocks), blocks)) {
            Some((cycle, blocks)) if finder.check_array_users(&cycle, &blocks) => continue,
            Some(_) => {}
            None => finder.check_group_loads(&order, &flow),
        }
        return Ok(Some(flow));
    }
    let cause =
        format!("too many arrays have users that cannot share a stage; the first: {}", finder.program.obstacles[0]);
    Err(Error::too_large(cause))
}

/// Each group of a build's program is an array, also where the build does not give its cells.
fn is_array(program: &Indexed, group: &IndexedGroup) -> bool {
    group.array.is_some() || program.get_build_scope() == Some(BuildScope::Program)
}

struct ObstacleFinder<'a> {
    program: &'a mut Indexed,
    chip: &'a Chip,
    /// A copy of `program` from before the first obstacle.
    original: Option<Indexed>,
}

impl ObstacleFinder<'_> {
    fn get_limit(&self, resource: usize) -> u64 {
        self.chip.resources[resource].per_stage.into()
    }

    fn find_resource(&self, name: &str) -> usize {
        self.chip.find_resource(name).expect("a geometry draws on its chip's resources")
    }

    fn describe_block(&self, id: BlockId) -> String {
        let block = &self.program.blocks[id];
        let meaning = self.program.meanings.get(&block.name).cloned();
        meaning.unwrap_or_else(|| append_source(format!("table {}", block.name), &block.source))
    }

    fn describe_array(group: &IndexedGroup) -> String {
        append_source(group.name.clone(), &group.array.as_ref().and_then(|array| array.source.clone()))
    }

    fn add_obstacle(
        &mut self,
        kind: ObstacleKind,
        message: String,
        blocks: &[BlockId],
        declared: Option<Source>,
        largest_fit: Option<u64>,
    ) {
        self.original.get_or_insert_with(|| self.program.clone());
        let blocks = blocks.iter().unique().map(|&id| &self.program.blocks[id]);
        let sources =
            declared.into_iter().chain(blocks.clone().filter_map(|block| block.source.clone())).dedup().collect();
        let blocks = blocks.map(|block| block.name.clone()).collect();
        self.program.obstacles.push(SourceObstacle { kind, message, blocks, sources, largest_fit });
    }

    fn check_key_width(&mut self, id: BlockId, Geometry { exact_unit, ternary_unit, tcam, .. }: &Geometry) {
        let block = &self.program.blocks[id];
        let Some(bits) = block.key_bits else { return };
        let [exact, ternary, rows] =
            [&exact_unit.resource, &ternary_unit.resource, &tcam.resource].map(|name| self.find_resource(name));
        let is_over = |resource: usize| u64::from(block.demand[resource]) > self.get_limit(resource);
        let is_ternary = block.get_memory(rows).next().is_some();
        let row_bits = is_ternary.then(|| self.get_limit(rows) * u64::from(tcam.bits));
        // Only demands and memory decide whether it is an obstacle. The key's width is for the message.
        if !is_over(exact) && !is_over(ternary) && block.get_memory(rows).all(|cost| cost.of(1) <= self.get_limit(rows))
        {
            return;
        }
        let (unit, resource) = if is_ternary { (ternary_unit, ternary) } else { (exact_unit, exact) };
        let selector_units = u64::from(block.demand[resource]).saturating_sub(unit.count_units(bits));
        let fit = self.get_limit(resource).saturating_sub(selector_units) * u64::from(unit.bits);
        let fit = fit.min(row_bits.unwrap_or(fit));
        let (table, beside) = (self.describe_block(id), if selector_units > 0 { " beside its selector" } else { "" });
        let selector_bits = self.get_limit(exact) * u64::from(exact_unit.bits);
        let (fault, fit) = match bits > fit && (is_ternary || selector_units <= self.get_limit(exact)) {
            true => (format!("the key of {table} has {bits} bits, and {fit} fit in a stage{beside}"), fit),
            false if !is_over(exact) || bits <= fit && selector_units == 0 => (
                format!("the key of {table} takes more match units or TCAM than a stage has"),
                fit.min(bits.saturating_sub(1)),
            ),
            false => (
                format!("the selector of {table} takes in more than the {selector_bits} bits that fit in a stage"),
                selector_bits,
            ),
        };
        let message = format!("{fault}. Match on fewer bits, or on the results of two narrower tables");
        self.add_obstacle(ObstacleKind::KeyTooWide, message, &[id], None, Some(fit));
        self.drop_excess_key_demand(id);
    }

    fn check_action_width(&mut self, id: BlockId, Geometry { action_unit, action_data_unit, .. }: &Geometry) {
        let kinds = [(action_data_unit.as_ref(), "has parameters of"), (Some(action_unit), "writes")];
        for (Unit { resource, bits }, verb) in kinds.into_iter().filter_map(|(unit, verb)| Some((unit?, verb))) {
            let resource = self.find_resource(resource);
            let (demand, fit) = (u64::from(self.program.blocks[id].demand[resource]), self.get_limit(resource));
            if demand > fit {
                let units = if *bits == 1 { "bits".into() } else { format!("words of up to {bits} bits") };
                let message = format!(
                    "an action of {} {verb} {demand} {units}, and {fit} fit in a stage. Spread it over several tables",
                    self.describe_block(id)
                );
                self.add_obstacle(ObstacleKind::ActionTooWide, message, &[id], None, Some(fit));
                self.program.blocks[id].demand[resource] = 0;
            }
        }
    }

    /// Drops the demands for match units and the memory rows of block `id` that exceed a stage's capacity.
    fn drop_excess_key_demand(&mut self, id: BlockId) {
        let (limits, block) = (&self.chip.resources, &mut self.program.blocks[id]);
        let units = self.chip.geometry.iter().flat_map(|geometry| [&geometry.exact_unit, &geometry.ternary_unit]);
        for resource in units.filter_map(|unit| self.chip.find_resource(&unit.resource)) {
            if block.demand[resource] > limits[resource].per_stage {
                block.demand[resource] = 0;
            }
        }
        if let Some(entries) = &mut block.entries {
            entries.memory.retain(|cost| cost.of(1) <= limits[cost.resource].per_stage.into());
        }
    }

    /// The minimum load that `blocks`, which are in flow order, put on a stage that they share. For a shared resource,
    /// that is the sum of each pipeline's heaviest path.
    fn compute_min_load(&self, blocks: &[BlockId], resource: usize, flow: &Flow) -> u64 {
        let demands =
            blocks.iter().map(|&id| (id, self.program.blocks[id].get_demand(resource, 1))).filter(|user| user.1 > 0);
        if !self.chip.resources[resource].shared {
            return demands.map(|(_, demand)| demand).sum();
        }
        let mut path_loads: Vec<(BlockId, u64)> = Vec::new();
        for (id, demand) in demands {
            let earlier_loads = path_loads.iter().filter(|&&(earlier, _)| flow.reaches(earlier, id));
            path_loads.push((id, demand + earlier_loads.map(|&(_, load)| load).max().unwrap_or(0)));
        }
        let by_pipeline = path_loads.into_iter().map(|(id, load)| (self.program.blocks[id].pipeline, load));
        by_pipeline.into_grouping_map().max().into_values().sum()
    }

    fn check_array_size(&mut self, index: usize, flow: &Flow) {
        let group = &self.program.groups[index];
        let Some((array, resource)) =
            group.array.as_ref().and_then(|own| Some((own, self.chip.find_resource(&own.memory.resource)?)))
        else {
            return;
        };
        let beside = self.compute_min_load(&group.members, resource, flow);
        let Some(capacity) =
            self.get_limit(resource).checked_sub(beside).filter(|&capacity| capacity < group.demand[resource].into())
        else {
            return;
        };
        let row_count = capacity.checked_div(array.memory.amount.into()).unwrap_or(0);
        let fit = row_count.saturating_mul(array.memory.entries).min(array.cells);
        let message = format!(
            "{}, used by {}, has {} cells, and {fit} fit in a stage{}. Make it smaller, or split it into several by the \
             high bits of its index",
            Self::describe_array(group),
            self.describe_block(group.members[0]),
            array.cells,
            if beside > 0 { " beside its tables" } else { "" },
        );
        let (members, source) = (group.members.clone(), array.source.clone());
        self.add_obstacle(ObstacleKind::ArrayTooLarge, message, &members, source, Some(fit));
        self.program.groups[index].demand[resource] = 0;
    }

    /// Whether an array that is no stateful operation closes the cycle. Then only its first user stays with it.
    /// `cycle_blocks` are all blocks on the cycle, including those that its links skip.
    fn check_array_users(&mut self, cycle: &[Dependency], cycle_blocks: &[BlockId]) -> bool {
        let ids = self.program.index_by_name();
        let same_stage_links = cycle.iter().enumerate().filter(|(_, link)| link.kind == DependencyKind::SameStage);
        let contains_link = |group: &IndexedGroup, link: &Dependency| {
            let has = |name: &String| group.members.binary_search(&ids[name.as_str()]).is_ok();
            let is_shared = group.members.len() > 1 && !group.is_operation;
            is_shared && is_array(self.program, group) && has(&link.from) && has(&link.to)
        };
        let mut closing_arrays = same_stage_links.filter_map(|(link_index, link)| {
            Some((link_index, self.program.groups.iter().position(|own| contains_link(own, link))?))
        });
        let Some((link_index, index)) = closing_arrays.next() else { return false };
        let others = closing_arrays.map(|(_, other)| other).filter(|&other| other != index).unique().collect_vec();
        let group = &self.program.groups[index];
        let onward = cycle[link_index + 1..].iter().chain(&cycle[..link_index]);
        let links =
            onward.filter(|link| link.kind != DependencyKind::SameStage || !contains_link(group, link)).collect_vec();
        let blocks = links.iter().flat_map(|link| [&link.from, &link.to]).map(|name| ids[name.as_str()]).collect_vec();
        let descriptions =
            links.iter().map(|link| format!("{} ({})", self.describe_block(ids[link.to.as_str()]), link.cause()));
        let (array, chain) = (Self::describe_array(group), descriptions.format(", then "));
        let start = self.describe_block(blocks[0]);
        let message = match others.iter().map(|&other| Self::describe_array(&self.program.groups[other])).join(" and ")
        {
            others if others.is_empty() => format!(
                "all users of {array} must be in one stage, but a chain keeps them apart: {start}, then {chain}. \
                 Give each user its own, or use it in one place only, after the last of them"
            ),
            others => format!(
                "{array} and {others} each lie in one stage, but are used in opposite orders: {start}, then {chain}. \
                 Use them in the same order on every path, or give each path arrays of its own"
            ),
        };
        let declared = group.array.as_ref().and_then(|array| array.source.clone());
        // After a table's last part, the links can skip the dependency that leads back to a user.
        let spans_table = cycle.iter().any(|link| link.from == link.to);
        let blocks = [&blocks[..], if spans_table { cycle_blocks } else { &[] }].concat();
        self.add_obstacle(ObstacleKind::UsersApart, message, &blocks, declared, None);
        self.program.groups[index].members.truncate(1);
        true
    }

    /// Finds the blocks that arrays tie to one stage, and whose joint demand exceeds its capacity.
    fn check_group_loads(&mut self, order: &Order, flow: &Flow) {
        let blocks = self.program.blocks.indices().into_group_map_by(|&id| order.rank(id));
        let arrays = (0..self.program.groups.len()).filter(|&group| self.program.groups[group].array.is_some());
        let by_rank = arrays.into_group_map_by(|&group| order.rank(self.program.groups[group].members[0]));
        for (rank, arrays) in by_rank.into_iter().sorted() {
            let (blocks, groups) = (&blocks[&rank], arrays.iter().map(|&group| &self.program.groups[group]));
            let memory = |resource: usize| groups.clone().map(|group| u64::from(group.demand[resource])).sum::<u64>();
            let mut demands = (0..self.chip.resources.len())
                .map(|resource| (resource, self.compute_min_load(blocks, resource, flow) + memory(resource)));
            let has_several_users = blocks.len() + arrays.len() > 2;
            let Some((resource, demand)) =
                demands.find(|&(resource, demand)| has_several_users && demand > self.get_limit(resource))
            else {
                continue;
            };
            let message = format!(
                "{} must share a stage with {}. Together they need {demand} {}, and {} fit. \
                 Give some of the users arrays of their own, or make the arrays smaller",
                blocks.iter().map(|&id| self.describe_block(id)).format(", "),
                groups.map(Self::describe_array).format(" and "),
                self.chip.resource_name(resource),
                self.get_limit(resource),
            );
            self.add_obstacle(ObstacleKind::UsersTooLarge, message, blocks, None, Some(self.get_limit(resource)));
            for group in arrays {
                self.program.groups[group].members.truncate(1);
                self.program.groups[group].demand.fill(0);
            }
        }
    }
}

fn append_source(what: String, source: &Option<Source>) -> String {
    source.iter().fold(what, |what, source| format!("{what} at {source}"))
}
