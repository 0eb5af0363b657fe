#!/usr/bin/env python3
"""Print a seeded random program JSON with divisible tables, of the kind that the reference model can solve."""

import argparse
import json
from random import Random
from typing import Any

Json = dict[str, Any]
ROWS = (512, 1024, 1024, 2048, 3072, 5120)


def generate(seed: int) -> Json:
    random = Random(f"tables {seed}")
    memories = {"SRAM": random.choice([20, 48, 106]), "TCAM": random.choice([8, 12, 16])}
    slots = {"TABLES": random.choice([2, 4, 16]), "UNITS": random.choice([4, 8])}

    def block(name: str) -> Json:
        fixed: Json = {"name": name, "demand": {"TABLES": 1, "UNITS": random.randint(0, 3)}}
        if random.random() < 0.25:
            return fixed
        resource, rows, width = random.choice([*memories]), random.choice(ROWS), random.randint(1, 7)
        key = {"resource": resource, "amount": width, "entries": rows}
        data = {"resource": "SRAM", "amount": 1, "entries": random.choice(ROWS)}
        stages = random.choice([0.2, 0.5, 1, 2.5]) * random.random()
        entries = 1 + int(stages * memories[resource] / width * rows)
        return fixed | {"entries": entries, "memory": [key, data][: random.randint(1, 2)]}

    names = [f"t{index}" for index in range(random.randint(4, 18))]
    density = random.uniform(0.3, 2) / len(names)
    pairs = [(a, b) for index, a in enumerate(names) for b in names[index + 1 :]]
    dependencies = [{"from": a, "to": b, "lag": random.randint(0, 1)} for a, b in pairs if random.random() < density]
    groups = [
        {"name": f"g{index}", "blocks": random.sample(names, random.randint(1, 2)), "demand": {"SRAM": size}}
        for index, size in enumerate(random.choices(range(8), k=random.randint(0, 2)))
    ]
    chip = {"name": "random", "resources": {name: {"per_stage": n} for name, n in (memories | slots).items()}}
    program = {"blocks": [block(name) for name in names], "dependencies": dependencies, "same_stage": groups}
    return {"format": "stagefit-program", "version": 2, "chip": chip} | program


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    print(json.dumps(generate(parser.parse_args().seed)))
