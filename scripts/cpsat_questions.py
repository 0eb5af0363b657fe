"""The questions `capacity`, `plan` and `what-if`, each as one CP-SAT model.

A model is built from the JSON of `stagefit convert` and the dependencies of `stagefit graph --all`. It covers divisible
and whole tables, partial rows, pins, groups, apart pairs and nests, on a chip with `per_stage` limits only.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import gcd
from typing import Any, Generic, TypeVar

from ortools.sat.python import cp_model

from solvers import CORES

Json = dict[str, Any]
Value = TypeVar("Value")
# The kind of an edit, and the names of the items that it changes.
Edit = tuple[str, ...]

# The edits that the models of `plan` and of `what-if` cover.
PLAN_KINDS = frozenset({"shrink_table", "ignore_dependency", "ignore_variable"})
WHAT_IF_KINDS = frozenset({"empty_table", "ignore_dependency", "ignore_variable", "raise_limit"})
DATA_DEPENDENCY_KINDS = frozenset({"write_read", "write_write", "read_write", "overlay", "explicit"})


@dataclass(frozen=True)
class Answer(Generic[Value]):
    """`value` is None unless it is proven. `seconds` covers the solver only, without building the model."""

    value: Value | None
    seconds: float


def list_row_sizes(memory: Json) -> list[int]:
    """Returns the entries that an amount of 0, 1, ... holds, up to one below a full row."""
    return [0, *memory.get("partial_rows", [0] * (memory["amount"] - 1))]


def count_memory(memory: Json, entries: int) -> int:
    """Returns the amount of `memory` that a part with `entries` takes."""
    full_rows, remainder = divmod(max(entries, memory.get("min_entries", 0)), memory["entries"])
    return int(full_rows * memory["amount"] + sum(size < remainder for size in list_row_sizes(memory)))


def compute_demand(block: Json, entries: int) -> Counter[str]:
    demand = Counter[str](block.get("demand", {}))
    for memory in block.get("memory", []):
        demand[memory["resource"]] += count_memory(memory, entries)
    return demand


def compute_unit(block: Json) -> int:
    """Returns the largest number of entries within which no cost of `block` rises."""
    sizes = ([it["entries"], it.get("min_entries", 0), *list_row_sizes(it)] for it in block["memory"])
    return gcd(*(size for own in sizes for size in own))


class PlacementModel:
    """A time-indexed placement in `stage_count` stages, with a Boolean for each edit of `kinds`.

    The table named `resized` has a variable number of units, `resized_units`.
    """

    def __init__(self, program: Json, stage_count: int, kinds: frozenset[str], resized: str | None = None) -> None:
        resources = program["chip"]["resources"]
        if any(set(limits) != {"per_stage"} for limits in resources.values()):
            raise ValueError("the model covers only chips whose resources have per_stage limits alone")
        self.model, self.stage_count, self.kinds, self.resized = cp_model.CpModel(), stage_count, kinds, resized
        self.limits: dict[str, int] = {name: limits["per_stage"] for name, limits in resources.items()}
        self.edits: dict[Edit, cp_model.IntVar] = {}
        self.loads: dict[tuple[str, int], list[cp_model.LinearExprT]] = defaultdict(list)
        self.first: dict[str, cp_model.IntVar] = {}
        self.last: dict[str, cp_model.IntVar] = {}
        self.starts: dict[str, list[cp_model.IntVar]] = {}
        self.resized_units: cp_model.LinearExprT = 0
        for block in program["blocks"]:
            self.add_block(block)
        self.add_dependencies(program["all_dependencies"])
        for group in program.get("same_stage", []):
            self.add_group(group)
        for pair in program.get("apart", []):
            a, b = pair["between"]
            self.add_disjunction([(a, b, 1)], [(b, a, 1)])
        self.add_nests(program.get("nests", []))
        self.add_limits()

    def create_edit(self, kind: str, *names: str) -> list[cp_model.IntVar]:
        """Returns the Boolean of the edit in a list, which is empty if `kind` is not modelled."""
        edit = (kind, *names)
        if kind in self.kinds and edit not in self.edits:
            self.edits[edit] = self.model.new_bool_var("")
        return [self.edits[edit]] if kind in self.kinds else []

    def add_block(self, block: Json) -> None:
        model, name, entries = self.model, block["name"], block.get("entries", 1)
        if "further_parts" in block:
            raise ValueError(f"the model does not cover the fixed split of {name}")
        first = self.first[name] = self.last[name] = model.new_int_var(0, self.stage_count - 1, "")
        starts = self.starts[name] = [model.new_bool_var("") for _ in range(self.stage_count)]
        model.add_map_domain(first, starts)
        model.add(first >= max(block.get("pin", 0), block.get("earliest", 0)))
        model.add(first <= min(block.get("pin", self.stage_count), block.get("latest", self.stage_count)))
        demand = +compute_demand(block, entries)
        emptied = self.create_edit("empty_table", name) if demand else []
        if name == self.resized or demand != +compute_demand(block, 1):
            self.add_parts(block, emptied)
            return
        for stage, start in enumerate(starts):
            is_present = model.new_bool_var("") if emptied else start
            if emptied:
                model.add_bool_or(~start, is_present, *emptied)
            for resource, amount in demand.items():
                self.loads[resource, stage].append(amount * is_present)

    def count_max_part_units(self, block: Json, unit: int, max_units: int) -> int:
        """Returns the most units of `block`, up to `max_units`, that one stage holds."""
        low, high = 0, max_units
        while low < high:
            middle = (low + high + 1) // 2
            fits = all(amount <= self.limits[name] for name, amount in compute_demand(block, middle * unit).items())
            low, high = (middle, high) if fits else (low, middle - 1)
        return low

    def add_parts(self, block: Json, emptied: list[cp_model.IntVar]) -> None:
        model, name, unit = self.model, block["name"], compute_unit(block)
        max_units = -(-(block.get("max_entries", 10**9) if name == self.resized else block["entries"]) // unit)
        max_part_units = max_units if "raise_limit" in self.kinds else self.count_max_part_units(block, unit, max_units)
        if not block.get("whole"):
            self.last[name] = model.new_int_var(0, self.stage_count - 1, "")
        first, last = self.first[name], self.last[name]
        units = [model.new_int_var(0, max_part_units, "") for _ in range(self.stage_count)]
        total = cp_model.LinearExpr.sum(units)
        if name == self.resized:
            self.resized_units = total
            model.add(total <= max_units)
        else:
            shrunk = self.create_edit("shrink_table", name)
            model.add(total == max_units - (max_units - 1) * sum(shrunk) - max_units * sum(emptied))
        model.add(max_part_units * (last - first + 1) >= total)
        model.add(last >= first)
        for stage, (start, part_units) in enumerate(zip(self.starts[name], units, strict=True)):
            is_present = model.new_bool_var("")
            model.add_bool_or(~start, is_present, *emptied)
            model.add(first <= stage).only_enforce_if(is_present)
            model.add(last >= stage).only_enforce_if(is_present)
            model.add(part_units <= max_part_units * is_present)
            model.add(part_units >= is_present)
            for resource, amount in block.get("demand", {}).items():
                self.loads[resource, stage].append(amount * is_present)
            for memory in block["memory"]:
                min_units, row_units = memory.get("min_entries", 0) // unit, memory["entries"] // unit
                rows = model.new_int_var(0, -(-max(max_part_units, min_units) // row_units), "")
                partial_rows = [(model.new_bool_var(""), size // unit) for size in memory.get("partial_rows", [])]
                held_units = row_units * rows + sum(size * is_used for is_used, size in partial_rows)
                model.add_at_most_one(is_used for is_used, _ in partial_rows)
                model.add(held_units >= part_units)
                if min_units:
                    model.add(held_units >= min_units * is_present)
                partial_amount = sum(amount * is_used for amount, (is_used, _) in enumerate(partial_rows, 1))
                self.loads[memory["resource"], stage].append(memory["amount"] * rows + partial_amount)

    def add_dependencies(self, dependencies: list[Json]) -> None:
        """Each pair and lag has one precedence, which holds unless all its causes are removed."""
        causes: dict[tuple[tuple[str, str], int], list[list[cp_model.IntVar]]] = defaultdict(list)
        for dependency in dependencies:
            pair = dependency["from"], dependency["to"]
            is_data = dependency["kind"] in DATA_DEPENDENCY_KINDS
            ignored = self.create_edit("ignore_dependency", *sorted(pair)) if is_data else []
            variables = [self.create_edit("ignore_variable", name) for name in dependency.get("variables", [])]
            causes[pair, dependency["lag"]] += [ignored + variable for variable in variables or [[]]]
        for ((earlier, later), lag), removals in causes.items():
            precedence = self.model.add(self.first[later] >= self.last[earlier] + lag)
            if all(removals):
                is_active = self.model.new_bool_var("")
                precedence.only_enforce_if(is_active)
                for edits in removals:
                    self.model.add_bool_or(is_active, *edits)

    def add_group(self, group: Json) -> None:
        leader, *others = group["blocks"]
        for other in others:
            self.model.add(self.first[other] == self.first[leader])
        for stage, start in enumerate(self.starts[leader]):
            for resource, amount in group.get("demand", {}).items():
                self.loads[resource, stage].append(amount * start)

    def add_disjunction(self, *sides: list[tuple[str, str, int]]) -> None:
        """All precedences (earlier, later, lag) of one of the two `sides` hold."""
        is_first_side = self.model.new_bool_var("")
        for literal, precedences in zip((is_first_side, ~is_first_side), sides, strict=True):
            for earlier, later, lag in precedences:
                self.model.add(self.first[later] >= self.last[earlier] + lag).only_enforce_if(literal)

    def add_nests(self, nests: list[Json]) -> None:
        extents = {nest["branch"]: [nest["branch"], *nest.get("blocks", [])] for nest in nests}
        for nest in nests:
            for outsider in nest.get("outsiders", []):
                outsider_extent = extents.get(outsider, [outsider]) if nest.get("disjoint") else [outsider]
                self.add_disjunction(
                    [(name, nest["branch"], 0) for name in outsider_extent],
                    [(name, outsider, 0) for name in extents[nest["branch"]]],
                )

    def add_limits(self) -> None:
        for resource, limit in self.limits.items():
            loads = [cp_model.LinearExpr.sum(self.loads[resource, stage]) for stage in range(self.stage_count)]
            is_kept = [~edit for edit in self.create_edit("raise_limit", resource)]
            for load in loads:
                self.model.add(load <= limit).only_enforce_if(is_kept)
            # Redundant, but it gives the solver the count of the whole resource.
            self.model.add(sum(loads) <= limit * self.stage_count).only_enforce_if(is_kept)

    def solve(self, time_limit: float) -> tuple[cp_model.CpSolver, cp_model.CpSolverStatus]:
        solver = cp_model.CpSolver()
        solver.parameters.num_workers, solver.parameters.max_time_in_seconds = CORES, max(time_limit, 0)
        status = solver.solve(self.model)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"the model is invalid: {self.model.validate()}")
        return solver, status


def solve_capacity(program: Json, table: Json, stage_count: int, time_limit: float) -> Answer[int]:
    """Returns the most entries of `table`, a block of `program`, that fit in `stage_count` stages."""
    placement = PlacementModel(program, stage_count, frozenset(), table["name"])
    placement.model.maximize(placement.resized_units)
    solver, status = placement.solve(time_limit)
    entries = min(round(solver.objective_value) * compute_unit(table), table.get("max_entries", 10**9))
    return Answer({cp_model.OPTIMAL: entries, cp_model.INFEASIBLE: 0}.get(status), solver.wall_time)


def solve_plan(program: Json, stage_count: int, time_limit: float) -> Answer[tuple[str, int]]:
    """Returns the safest class that suffices and its fewest edits, or the class "none" if no plan exists."""
    placement = PlacementModel(program, stage_count, PLAN_KINDS)
    model, edits = placement.model, placement.edits
    changes_behavior = model.new_bool_var("")
    for (kind, *_), is_applied in edits.items():
        if kind != "shrink_table":
            model.add_implication(is_applied, changes_behavior)
    edit_count = cp_model.LinearExpr.sum(list(edits.values()))
    model.minimize((len(edits) + 1) * changes_behavior + edit_count)
    solver, status = placement.solve(time_limit)
    if status != cp_model.OPTIMAL:
        return Answer(("none", 0) if status == cp_model.INFEASIBLE else None, solver.wall_time)
    return Answer(
        ("behavior" if solver.value(changes_behavior) else "size", solver.value(edit_count)), solver.wall_time
    )


def solve_what_if(program: Json, stage_count: int, time_limit: float) -> Answer[frozenset[Edit]]:
    """Returns the single edits after which `program` fits in `stage_count` stages. It does not minimise their amounts.

    The model selects exactly one edit. Each saving found is excluded, so one refutation covers all the other edits.
    """
    placement, savings, seconds = PlacementModel(program, stage_count, WHAT_IF_KINDS), set[Edit](), 0.0
    placement.model.add_exactly_one(placement.edits.values())
    while True:
        solver, status = placement.solve(time_limit - seconds)
        seconds += solver.wall_time
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return Answer(frozenset(savings) if status == cp_model.INFEASIBLE else None, seconds)
        [edit] = (edit for edit, is_applied in placement.edits.items() if solver.value(is_applied))
        savings.add(edit)
        placement.model.add(placement.edits[edit] == 0)
