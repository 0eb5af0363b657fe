#!/usr/bin/env python3
"""Write a seeded random program in the contest's format, with its chip.toml: generate.py FAMILY BLOCKS SEED DIRECTORY."""

import argparse
import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from random import Random


@dataclass(frozen=True)
class Resource:
    """A share of the blocks uses it, each about `mean` of it. The other fields are the chip's limits."""

    share: float
    mean: float
    per_stage: int
    per_fold: int | None = None
    max_even_stages: int | None = None
    shared: bool = False

    def draw(self, random: Random) -> int:
        if random.random() >= self.share:
            return 0
        extra = int(random.expovariate(1 / (self.mean - 0.5))) if self.mean > 1 else 0
        return min(self.per_stage, 1 + extra)


@dataclass(frozen=True)
class Family:
    resources: dict[str, Resource]
    fold: int = 16
    control: str = "paths"
    fan_out: int = 3  # the most arms of a branch
    region: int = 40  # the most blocks of a branch at the top level
    exits: float = 0.01  # the share of blocks that can end the program
    jumps: float = 0.0  # the share of blocks that also jump ahead, out of their branch
    accesses: float = 1.5  # variables that a block reads, and that it writes
    variables: float = 1.5  # for each block
    local: float = 0.1  # the share of accesses that go to a recently written variable
    spread: float = 0.0  # if positive, a local access draws its variable near the block's index, with this deviation


Q1 = {
    "TCAM": Resource(0.03, 1, 1, per_fold=1, max_even_stages=5),
    "HASH": Resource(0.11, 1, 2, per_fold=3),
    "ALU": Resource(0.55, 5, 56),
    "QUALIFY": Resource(0.3, 2.7, 64),
}
Q2 = Q1 | {name: replace(Q1[name], shared=True) for name in ("HASH", "ALU")}


def contest_like(random: Random) -> Family:
    return Family(
        random.choice([Q1, Q2]),
        control=random.choice(["paths", "paths", "branches", "classic"]),
        jumps=random.choice([0, 0.1]),
        local=random.uniform(0.05, 0.2),
    )


def other_scarce(random: Random) -> Family:
    resources = {
        "SRAM": Resource(0.4, 6, 48),
        "METER": Resource(0.12, 1.6, 4, shared=random.random() < 0.5),
        "REGISTER": Resource(0.07, 1, 2, per_fold=3, max_even_stages=random.randint(4, 10)),
        "GATEWAY": Resource(0.35, 1, random.randint(5, 8)),
    }
    return replace(contest_like(random), resources=resources, fold=random.choice([6, 8, 12]))


def alu_bound(random: Random) -> Family:
    family = contest_like(random)
    alu = replace(family.resources["ALU"], per_stage=random.choice([12, 16] if family.resources is Q2 else [20, 28]))
    return replace(family, resources=family.resources | {"ALU": alu, "TCAM": replace(Q1["TCAM"], share=0.01)})


def wide(random: Random) -> Family:
    return replace(contest_like(random), fan_out=12, region=300, exits=0.0, accesses=0.8, variables=3, local=0.02)


def packing(random: Random) -> Family:
    """Wide and shallow, and so short of ALUs that the stages must be packed."""
    alu = Resource(0.6, random.choice([3, 5, 8]), random.choice([32, 56]), shared=random.random() < 0.3)
    return replace(wide(random), resources={"ALU": alu, "QUALIFY": Resource(0.3, 2.7, random.choice([12, 64]))})


def deep(random: Random) -> Family:
    return replace(contest_like(random), fan_out=2, region=10, exits=0.03, local=0.35)


def tight_fold(random: Random) -> Family:
    family = contest_like(random)
    folds = {"HASH": 2, "ALU": random.choice([60, 70]), "QUALIFY": 64}
    tight = {name: replace(family.resources[name], per_fold=limit) for name, limit in folds.items()}
    return replace(family, resources=family.resources | tight, fold=random.choice([7, 16, 24]))


def tangled(random: Random) -> Family:
    """Long parallel branches with many jumps, in which chains and several resources all cost stages."""
    resources = Q1 | {"TCAM": replace(Q1["TCAM"], share=0.033), "HASH": replace(Q1["HASH"], share=0.12)}
    if random.random() < 0.5:
        resources |= {name: replace(resources[name], shared=True) for name in ("HASH", "ALU")}
    return Family(resources, fan_out=4, region=1500, jumps=0.2, accesses=1.35, local=0.8, spread=60)


def anything(random: Random) -> Family:
    """Every rule of a chip at random, for comparing optima with another solver."""

    def resource() -> Resource:
        limit = random.choice([1, 2, 3, 5, 12, 40])
        return Resource(
            share=random.uniform(0.05, 0.3 if limit < 4 else 0.6),
            mean=max(1, limit * random.uniform(0.1, 0.35)),
            per_stage=limit,
            per_fold=random.choice([None, random.randint(limit // 2, 2 * limit)]),
            max_even_stages=random.choice([None, None, random.randint(0, 5)]),
            shared=random.random() < 0.4,
        )

    shape = random.choice([contest_like, wide, deep])(random)
    resources = {f"R{index}": resource() for index in range(random.randint(1, 4))}
    return replace(shape, resources=resources, fold=random.randint(1, 8), exits=random.choice([0, 0.02, 0.1]))


FAMILIES: dict[str, Callable[[Random], Family]] = {
    family.__name__: family
    for family in (contest_like, other_scarce, alu_bound, wide, packing, deep, tight_fold, tangled, anything)
}


@dataclass
class Flow:
    """Grows a structured flow graph whose blocks are numbered in flow order."""

    family: Family
    random: Random
    successors: list[list[int]] = field(default_factory=list)

    def block(self, predecessors: list[int]) -> int:
        for predecessor in predecessors:
            self.successors[predecessor].append(len(self.successors))
        self.successors.append([])
        return len(self.successors) - 1

    def sequence(self, ends: list[int], size: int) -> list[int]:
        """Appends `size` blocks to the open `ends`, and returns the new open ends."""
        while size > 0:
            head = self.block(ends)
            ends, size = [head], size - 1
            if size > 1 and self.random.random() < self.family.exits:
                self.block([head])
                size -= 1
            elif size > 0 and self.random.random() < 0.6:
                inner = self.random.randint(1, min(size, self.family.region))
                arms = self.random.randint(2, self.family.fan_out)
                cuts = [0, *sorted(self.random.randint(0, inner) for _ in range(arms - 1)), inner]
                ends = sorted({end for low, high in pairwise(cuts) for end in self.sequence([head], high - low)})
                size -= inner
        return ends

    def tangle(self) -> None:
        for block, successors in enumerate(self.successors):
            target = block + self.random.randint(2, 30)
            if successors and self.random.random() < self.family.jumps and target < len(self.successors):
                successors[:] = sorted({*successors, target})


def accesses(family: Family, blocks: int, random: Random) -> list[list[str]]:
    written: list[int] = []

    def variable(block: int) -> int:
        if written and random.random() < family.local:
            if family.spread:
                return abs(round(random.gauss(block * family.variables, family.spread)))
            return random.choice(written[-20:])
        return random.randrange(max(1, int(blocks * family.variables)))

    rows = []
    for block in range(blocks):
        max_count = 2 * family.accesses + 1
        reads, writes = ({variable(block) for _ in range(int(random.uniform(0, max_count)))} for _ in "RW")
        written += sorted(writes)
        for kind, used in (("W", writes), ("R", reads)):
            rows.append([str(block), kind, *(f"X{number}" for number in sorted(used))])
    return rows


def chip_toml(name: str, family: Family) -> str:
    lines = [f'name = "{name}"', "", "[fold]", f"offset = {family.fold}", "", "[resources]"]
    for resource, limits in family.resources.items():
        keys = ("per_stage", "per_fold", "max_even_stages", "shared")
        given = [f"{key} = {str(value).lower()}" for key in keys if (value := getattr(limits, key)) is not None]
        lines.append(f"{resource} = {{ {', '.join(given)} }}")
    return "\n".join(lines) + "\n"


def generate(name: str, blocks: int, seed: int, directory: Path) -> str:
    """Writes the program and its chip, and returns the reading of control dependence that goes with them."""
    random = Random(f"{name} {blocks} {seed}")
    family = FAMILIES[name](random)
    flow = Flow(family, random)
    flow.sequence([], blocks)
    flow.tangle()
    demands = [[block, *(resource.draw(random) for resource in family.resources.values())] for block in range(blocks)]
    jumps = [[block, *successors] for block, successors in enumerate(flow.successors)]
    directory.mkdir(parents=True, exist_ok=True)
    tables: list[Sequence[Sequence[object]]] = [
        [["BLOCK", *family.resources], *demands],
        accesses(family, blocks, random),
        jumps,
    ]
    for number, rows in enumerate(tables, 1):
        with open(directory / f"attachment{number}.csv", "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    (directory / "chip.toml").write_text(chip_toml(name, family))
    return family.control


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("blocks", type=int)
    parser.add_argument("seed", type=int)
    parser.add_argument("directory", type=Path)
    args = parser.parse_args()
    control = generate(args.family, args.blocks, args.seed, args.directory)
    print(f"--chip {args.directory / 'chip.toml'} --control {control}")


if __name__ == "__main__":
    main()
