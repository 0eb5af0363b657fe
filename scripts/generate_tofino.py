#!/usr/bin/env python3
"""Write a made-up build in the formats of the Tofino compiler: the example in instances/, or a seeded random one.

A greedy placer stands in for the compiler. Only the keys that stagefit reads are written.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]
LIMITS = Counter(logical_tables=16, gateways=16, rams=80, tcams=24, ternary=8)
LISTS = {"rams": "srams", "tcams": "tcams", "gateways": "gateways"}
MADE_UP = "none: scripts/generate_tofino.py made this file up"


@dataclass(eq=False)
class Node:
    """A table or, with a `condition`, an `if` with the nodes of its two sides."""

    name: str
    line: int
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    rams: int = 0
    tcams: int = 0
    condition: str = ""
    sides: tuple[list["Node"], ...] = ()
    stage: int = -1

    def inner(self) -> list["Node"]:
        return [node for side in self.sides for node in flatten(side)]

    def host(self) -> "Node":
        """A condition is merged into the table that its first side begins with."""
        return self.sides[0][0] if self.sides else self


def flatten(nodes: list[Node]) -> list[Node]:
    return [each for node in nodes for each in (node, *node.inner())]


def example() -> tuple[list[Node], list[list[str]]]:
    """The control of an edge router, and the fields that share a container."""
    ipv4 = [
        Node("Ingress.routes", 41, ["meta.vrf"], ["meta.next_hop"], rams=2, tcams=20),
        Node("Ingress.next_hops", 52, ["meta.next_hop"], ["meta.port"], rams=12),
        Node("tbl_edge104", 104, ["meta.port"], ["hdr.ipv4.ttl"]),
    ]
    control = [
        Node("Ingress.ports", 20, ["ig_intr_md.ingress_port"], ["meta.vrf", "meta.trusted"], rams=4),
        Node("Ingress.acl", 31, ["meta.trusted"], ["meta.denied"], rams=1, tcams=12),
        Node("cond-1", 101, ["hdr.ipv4.$valid"], condition="hdr.ipv4.$valid == 1", sides=(ipv4, [])),
        Node("Ingress.mirrors", 63, ["meta.port"], ["meta.mirrored"], rams=2),
        Node("Ingress.storm_control", 74, ["meta.port"], ["meta.red"], rams=4),
        Node("tbl_edge109", 109, ["meta.denied", "meta.mirrored", "meta.red"], ["ig_dprsr_md.drop_ctl"]),
    ]
    return control, [["meta.mirrored", "meta.red"]]


def random_control(seed: int, tables: int) -> tuple[list[Node], list[list[str]]]:
    random, lines, written = Random(f"tofino {seed}"), iter(range(1, 10 * tables)), ["hdr.key"]

    def table() -> Node:
        line, kind = next(lines), random.random()
        reads = random.sample(written, min(len(written), random.randint(0, 2)))
        written.append(f"meta.f{line}")
        if kind < 0.5:
            return Node(f"tbl_made{line}", line, reads, written[-1:])
        tcams = random.choice([1, 2, 3, 6, 12]) if kind < 0.7 else 0
        return Node(f"Ingress.t{line}", line, reads, written[-1:], random.choice([1, 2, 4, 8, 20]), tcams)

    def sequence(count: int) -> list[Node]:
        """It begins with a table, and counts each condition as one too."""
        nodes, left = [table()], count - 1
        while left > 0:
            size = min(left, random.choice([1, 1, 1, 2, 3, 5, 12]))
            left -= size
            if size == 1:
                nodes.append(table())
                continue
            line, reads, first = next(lines), [random.choice(written)], random.randint(1, size - 1)
            sides = sequence(first), sequence(size - 1 - first) if first < size - 1 else []
            nodes.append(Node(f"cond-{line}", line, reads, condition=f"{reads[0]} == 1", sides=sides))
        return nodes

    control = sequence(tables)
    return control, [random.sample(written[1:], random.randint(2, 6)) for _ in range(tables // 8)]


class Build:
    def __init__(self, control: list[Node], packed: list[list[str]], target: str, name: str) -> None:
        self.control, self.nodes, self.target, self.name = control, flatten(control), target, name
        self.tables = [node for node in self.nodes if not node.sides]
        fields = dict.fromkeys(name for node in self.nodes for name in node.writes)
        self.containers = {name: 64 + len(packed) + place for place, name in enumerate(fields)}
        self.containers |= {name: 64 + place for place, names in enumerate(packed) for name in names}
        sides = [[flatten(side) for side in node.sides] for node in self.nodes if node.sides]
        exclusive = {(a, b) for first, second in sides for a in first for b in second}
        self.on_a_path = [pair for pair in combinations(self.nodes, 2) if pair not in exclusive]
        self.edges = [
            (a, b, {"type": "match", "sub_type": "ixbar_read", "dep_fields": [{"field_name": name}]})
            for a, b in self.on_a_path
            for name in a.writes
            if name in b.reads
        ] + [
            (node, inner, {"type": "control", "sub_type": "condition", "condition_value": place == 0})
            for node in self.nodes
            for place, side in enumerate(node.sides)
            for inner in side
        ]
        self.gateways = {node.host(): node for node in self.nodes if node.sides}
        self.place()

    def demand(self, table: Node) -> Counter[str]:
        slots = Counter(logical_tables=1, gateways=int(table in self.gateways), ternary=min(table.tcams, 1))
        return slots + Counter(rams=table.rams, tcams=table.tcams)

    def place(self) -> None:
        """Stage after stage, takes each table that can go there, in the order of the source."""
        waits: dict[Node, list[tuple[Node, int]]] = {table: [] for table in self.tables}
        for a, b, label in self.edges:
            waits[b.host()] += [(a.host(), label["type"] == "match")] if a.host() != b.host() else []
        nests = {host: {node.host() for node in branch.inner()} for host, branch in self.gateways.items()}
        nests = nests if self.target == "tofino" else {}
        for host, inside in nests.items():
            waits[host] += [(a, 0) for table in inside for a, _ in waits[table] if a not in inside]
        meeting = {pair for a, b in self.on_a_path for pair in ((a, b), (b, a))}

        def conflict(a: Node, b: Node) -> bool:
            return (a, b) in meeting and any(
                self.containers[x] == self.containers[y] for x in a.writes for y in b.writes
            )

        def can_go(table: Node, stage: int, there: list[Node]) -> bool:
            unfinished = (host for host, inside in nests.items() if host.stage >= 0 > min(it.stage for it in inside))
            return (
                all(0 <= a.stage <= stage - lag for a, lag in waits[table])
                and sum(map(self.demand, there), self.demand(table)) <= LIMITS
                and not any(conflict(table, other) for other in there)
                and all(table in nests[host] or (host, table) not in meeting for host in unfinished)
            )

        stage = 0
        while left := [table for table in self.tables if table.stage < 0]:
            there: list[Node] = []
            for table in left:
                if can_go(table, stage, there):
                    table.stage = stage
                    there.append(table)
            stage += 1

    def flow(self, nodes: list[Node], then: str) -> list[tuple[str, str]]:
        arcs = []
        for node, after in zip(nodes, [node.name for node in nodes[1:]] + [then], strict=False):
            arcs += [(node.name, side[0].name if side else after) for side in node.sides or ([],)]
            arcs += [arc for side in node.sides for arc in self.flow(side, after)]
        return arcs

    def graph(self, is_placed: bool) -> Json:
        def node(it: Node) -> Json:
            kind = {"table_type": "condition", "condition": it.condition} if it.condition else {"table_type": "match"}
            place = {"placement": {"stage_number": it.stage}} if is_placed and it.stage >= 0 else {}
            return {"id": it.name, "metadata": {"tables": [{"name": it.name} | kind]} | place}

        def name(it: Node) -> str:
            return (it.host() if is_placed else it).name

        ends = [(name(a), name(b), label) for a, b, label in self.edges]
        edges: list[tuple[str, str, Json]] = [
            (a, b, label | {"tags": ["dependency"]}) for a, b, label in ends if a != b
        ]
        onward = {"type": "control", "sub_type": "default_next_table", "tags": ["flow"]}
        edges += [] if is_placed else [(a, b, onward) for a, b in self.flow(self.control, "SINK")]
        nodes = [*(self.tables if is_placed else self.nodes), Node("SINK", 0, condition="<null>")]
        return {
            "metadata": {"gress": "ingress", "placement_complete": is_placed},
            "nodes": [node(it) for it in nodes],
            "edges": [{"source": a, "target": b, "metadata": label} for a, b, label in edges],
        }

    def stage(self, number: int) -> Json:
        tables = [table for table in self.tables if table.stage == number]

        def units(kind: str) -> list[Json]:
            users = [(self.gateways.get(it, it) if kind == "gateways" else it, self.demand(it)[kind]) for it in tables]
            return [{"usages": [{"used_by": user.name}]} for user, count in users for _ in range(count)]

        return (
            {"stage_number": number, "logical_tables": {"ids": [{"table_name": table.name} for table in tables]}}
            | {kind: {key: units(kind)} for kind, key in LISTS.items()}
            | {kind: {} for kind in ("map_rams", "meter_alus", "statistic_alus")}
        )

    def field(self, name: str) -> Json:
        writes = [{"location": {"table": table.name}} for table in self.tables if name in table.writes]
        bits = {"slice_info": {"lsb": 0, "msb": 0}}
        return {
            "field_info": {"field_name": name, "gress": "ingress"},
            "phv_slices": [{"phv_number": self.containers[name], "field_slice": bits, "writes": writes} | bits],
        }

    def write(self, directory: Path, indent: int | None) -> None:
        head = {"compiler_version": MADE_UP, "run_id": self.name, "target": self.target}
        stages = [self.stage(number) for number in range(1 + max(table.stage for table in self.tables))]
        symbols = [{"symbol_name": node.name, "declaration": {"file": "", "line": node.line}} for node in self.nodes]
        files: dict[str, Json] = {
            "manifest.json": {},
            "source.json": {"source_root": f"{self.name}.p4", "symbols": symbols},
            "pipe/graphs/dep.json": {"graphs": [self.graph(False), self.graph(True)]},
            "pipe/logs/resources.json": {"resources": {"mau": {"mau_stages": stages}}},
            "pipe/logs/phv.json": {"fields": [self.field(name) for name in self.containers]},
        }
        for name, content in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(json.dumps(head | content, indent=indent) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seed", type=int, help="without one, the example is written")
    parser.add_argument("--tables", type=int, default=400, help="conditions count too")
    parser.add_argument("--target", choices=["tofino", "tofino2"], default="tofino")
    args = parser.parse_args()
    if args.seed is None:
        Build(*example(), args.target, "edge").write(args.directory, 1)
    else:
        Build(*random_control(args.seed, args.tables), args.target, "made").write(args.directory, None)
