"""What a candidate costs: the sum of its named features, each times its weight in weights.toml.

A cost says how unlikely a person is to write the rule. Label errors are counted apart and rank first, and a
forbidden test is never offered.
"""

import tomllib
from collections.abc import Mapping
from importlib.resources import files

# By "section.name" in the table. A feature that is left out is 0.
Features = Mapping[str, float]

WEIGHTS: dict[str, float] = {
    f"{section}.{name}": weight
    for section, weights in tomllib.loads((files(__package__) / "weights.toml").read_text("utf-8")).items()
    for name, weight in weights.items()
}


def total(features: Features) -> float:
    cost = 0.0
    for name, value in features.items():
        cost += WEIGHTS[name] * value
    return cost


def merge(*parts: Features) -> dict[str, float]:
    """The features of a whole, from those of its parts."""
    merged: dict[str, float] = {}
    for part in parts:
        for name, value in part.items():
            if value:
                merged[name] = merged.get(name, 0) + value
    return merged


def average(parts: list[Features]) -> dict[str, float]:
    return {name: value / len(parts) for name, value in merge(*parts).items()}
