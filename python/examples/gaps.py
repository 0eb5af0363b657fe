"""How far is first fit from the optimum? Bounds it on random programs, and prints its gaps."""

from random import Random
from typing import Any

import stagefit

SRAM = 100
CHIP = {"name": "toy", "resources": {"SRAM": {"per_stage": SRAM}}}


def random_program(seed: int, size: int = 30) -> dict[str, Any]:
    random = Random(seed)
    blocks = [{"name": f"t{index}", "demand": {"SRAM": random.randint(10, 60)}} for index in range(size)]
    pairs = [sorted(random.sample(range(size), 2)) for _ in range(size)]
    return {"blocks": blocks, "dependencies": [{"from": f"t{a}", "to": f"t{b}", "lag": 1} for a, b in pairs]}


def first_fit(program: dict[str, Any]) -> dict[str, int]:
    """The heuristic: each block, in order, takes the first stage that is late enough and has room."""
    stages: dict[str, int] = {}
    loads = [0] * len(program["blocks"])
    for block in program["blocks"]:
        name, need = block["name"], block["demand"]["SRAM"]
        ready = [stages[arc["from"]] + arc["lag"] for arc in program["dependencies"] if arc["to"] == name]
        stages[name] = next(at for at in range(max(ready, default=0), len(loads)) if loads[at] + need <= SRAM)
        loads[stages[name]] += need
    return stages


def main() -> None:
    print("seed  first fit  lower bound  gap")
    gaps = []
    for seed in range(20):
        program = random_program(seed)
        result = stagefit.bound(program, first_fit(program), chip=CHIP, time_limit=10)
        if result.gap is None:
            raise SystemExit(f"the heuristic is wrong:\n{result}")
        gaps.append(result.gap)
        print(
            f"{seed:4}  {result.stages:9}  {result.lower_bound:11}  {result.gap:3}", "" if result.proven else "at most"
        )
    print(f"optimal on {gaps.count(0)} of {len(gaps)}; mean gap {sum(gaps) / len(gaps):.2f} stages")


if __name__ == "__main__":
    main()
