#!/usr/bin/env python3
"""Compare optima with CP-SAT on random programs and chips, and check each placement and each certificate."""

import argparse
import itertools
import json
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import generate_tables
from certificates import certified
from generate import FAMILIES
from solvers import (
    CORES,
    NO_PLACEMENT,
    Case,
    Result,
    cpsat,
    from_json,
    generated,
    prepare,
    reference,
    reference_module,
    resized,
)

Comparison = tuple[Case, Result, Result, list[object]]  # ours, CP-SAT's, and the checker's complaints
SMALL_REAL_PROGRAMS = ("l2l3-complex", "l2l3-simple-mtag", "l3-dc", "fabric")


def solved(case: Case, limit: float, scratch: Path, *flags: object) -> Result:
    """stagefit's result, once its certificate is checked. That of a proven result must not fall short."""
    proof = certified(case, 10 * limit, scratch, *flags)
    if proof.result.proven and not proof.is_whole:
        # Deriving a bound again can take many times as long as finding it.
        proof = certified(case, 120 * limit, scratch, *flags)
    if proof.result.proven and not proof.is_whole:
        raise RuntimeError(f"{case.name}: stagefit {proof.result}, but it certifies only {proof.lower_bound}")
    return proof.result


def with_csv(seed: int, limit: float, scratch: Path) -> Comparison:
    random = Random(seed)
    family = random.choice([*FAMILIES, *["anything"] * len(FAMILIES)])
    case, placement = generated(family, random.randint(10, 150), seed, scratch), scratch / "out.csv"
    ours = solved(case, limit, scratch, "-o", placement)
    verdict = reference("check", case.program, placement, *case.setting).strip()
    return (
        case,
        ours,
        cpsat(case, limit, ours, own_process=False),
        [verdict] * (verdict != f"valid, {ours.stages} stages"),
    )


def with_tables(seed: int, limit: float, scratch: Path) -> Comparison:
    random = Random(seed)
    if random.random() < 0.25:
        case = resized(random.choice(SMALL_REAL_PROGRAMS), seed, random.randint(4, 12), scratch)
    else:
        case = from_json(f"tables-{seed}", generate_tables.generate(seed), scratch)
    ours, program = solved(case, limit, scratch), json.loads(case.program.read_text())
    tables = reference_module("tables")
    # No block of these programs needs more than a dozen stages.
    found = tables.solve(program, ours.first_stages or 12 * len(program["blocks"]), 1, limit)
    theirs = Result(NO_PLACEMENT if found["status"] == "infeasible" else found["lower_bound"], found["stages"], 0)
    whole = {block["name"]: block.get("entries", 1) for block in program["blocks"]}
    parts = {name: held if len(held) > 1 else dict.fromkeys(held, whole[name]) for name, held in ours.parts.items()}
    return case, ours, theirs, tables.violations(program, parts) if parts else []


def with_every_rule(seed: int, limit: float, scratch: Path) -> Comparison:
    program = reference_module("mixed").generate(seed)
    case, peer = from_json(f"mixed-{seed}", program, scratch), reference_module("mixed_cpsat").Problem(program)
    ours = solved(case, limit, scratch)
    status, placement = peer.solve(ours.first_stages or ours.stages or peer.horizon(), limit, "stages")
    stages = max(placement.values()) + 1 if placement else None
    theirs = Result({"OPTIMAL": stages or 0, "INFEASIBLE": NO_PLACEMENT}.get(status, 0), stages, 0)
    return (
        case,
        ours,
        theirs,
        peer.violations({block: min(held) for block, held in ours.parts.items()}) if ours.parts else [],
    )


KINDS: dict[str, Callable[[int, float, Path], Comparison]] = {
    "csv": with_csv,
    "tables": with_tables,
    "mixed": with_every_rule,
}


def compare(kind: str, seed: int, limit: float) -> bool:
    """Whether both solvers proved their result. Any disagreement, even of a bound with a placement, is an error."""
    with tempfile.TemporaryDirectory() as scratch:
        case, ours, theirs, complaints = KINDS[kind](seed, limit, Path(scratch))
    if complaints or ours.contradicts(theirs):
        raise RuntimeError(f"{case.name}: stagefit {ours}, CP-SAT {theirs}, checker: {complaints}")
    return ours.proven and theirs.proven


def run(kind: str, count: int, first_seed: int, limit: float) -> None:
    seeds, agreed, tried = itertools.count(first_seed), 0, 0
    with ProcessPoolExecutor(CORES) as pool:
        while agreed < count:
            batch = list(itertools.islice(seeds, min(100, count - agreed)))
            agreed += sum(pool.map(compare, itertools.repeat(kind), batch, itertools.repeat(limit)))
            tried += len(batch)
            print(
                f"{kind}: {agreed} results agree; in {tried - agreed} more cases a solver ran out of time", flush=True
            )
            if tried > 2 * count:
                sys.exit("too few cases were proven by both")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"{', '.join(KINDS)}; by default all")
    parser.add_argument("--count", type=int, default=500, help="results of each kind to compare")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--time-limit", type=float, default=1, help="seconds for CP-SAT on each case")
    args = parser.parse_args()
    if unknown := set(args.kinds) - set(KINDS):
        parser.error(f"there is no kind {unknown.pop()}")
    prepare()
    for kind in args.kinds or KINDS:
        run(kind, args.count, args.first_seed, args.time_limit)


if __name__ == "__main__":
    main()
