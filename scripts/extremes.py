"""Programs at the edges of the limits in docs/formats.md, as program JSON."""

import random
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def block(index: int, rng: random.Random, **more: object) -> Json:
    demand = {"TCAM": int(rng.random() < 0.1), "ALU": rng.randrange(20), "QUALIFY": rng.randrange(20)}
    return {"name": f"b{index}", "demand": demand, **more}


def names(start: int, end: int) -> list[str]:
    return [f"b{index}" for index in range(start, end)]


def long_lags(count: int, rng: random.Random) -> Json:
    """A few lags give every other block a window of 50,000 stages."""
    lags = [{"from": f"b{index}", "to": f"b{index + 1}", "lag": 10_000} for index in range(5)]
    return {"chip": "q2", "blocks": [block(index, rng) for index in range(count)], "dependencies": lags}


def many_resources(count: int, rng: random.Random) -> Json:
    """64 resources, all folded and half of them shared."""
    resources = {f"r{index}": {"per_stage": 100, "per_fold": 150, "shared": index % 2 == 0} for index in range(64)}
    blocks = [
        {
            "name": f"b{index}",
            "demand": {name: rng.randrange(1, 60) for name in rng.sample(list(resources), 6)},
            "next": [name for name in names(index + 1, min(index + 4, count)) if rng.random() < 0.6],
        }
        for index in range(count)
    ]
    return {"chip": {"fold": {"offset": 16}, "resources": resources}, "blocks": blocks}


def wide_join(count: int, rng: random.Random) -> Json:
    """3,000 branches write what 3,000 others read: nine million dependencies that no chain implies."""
    blocks = [block(0, rng, next=names(1, 3001))]
    blocks += [block(index, rng, next=["b3001"], writes=["v"]) for index in range(1, 3001)]
    blocks += [block(3001, rng, next=names(3002, 6002))]
    blocks += [block(index, rng, reads=["v"]) for index in range(3002, 6002)]
    blocks += [block(index, rng) for index in range(6002, count)]
    return {"chip": "q1", "control": "classic", "blocks": blocks}


def one_chain(count: int, rng: random.Random) -> Json:
    """Every block depends on all before it."""
    blocks = [block(index, rng, next=names(index + 1, min(index + 2, count)), writes=["v"]) for index in range(count)]
    return {"chip": "q2", "blocks": blocks}


def programs() -> dict[str, Json]:
    shapes: list[tuple[Callable[[int, random.Random], Json], int]] = [
        (long_lags, 200),
        (many_resources, 1000),
        (many_resources, 10_000),
        (many_resources, 40_000),
        (wide_join, 6002),
        (wide_join, 40_000),
        (one_chain, 40_000),
    ]
    head = {"format": "stagefit-program", "version": 2}
    return {f"{shape.__name__}-{count}": head | shape(count, random.Random(count)) for shape, count in shapes}
