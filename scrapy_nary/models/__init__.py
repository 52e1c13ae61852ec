"""Fitted models, stored as JSON beside this file. `python -m benchmarks.fit` makes them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

# A leaf's value, or [feature, threshold, the tree for values up to the threshold, that for the rest].
DecisionTree = float | list[Any]


@dataclass(frozen=True)
class Model:
    """The sum of a bias, weighted features and trees. A classifier's score is in log odds."""

    bias: float = 0.0
    weights: Mapping[str, float] = field(default_factory=dict)
    trees: Sequence[DecisionTree] = ()

    def score(self, features: Mapping[str, float]) -> float:
        """A feature that is not given is 0."""
        total = self.bias + sum(weight * features.get(name, 0) for name, weight in self.weights.items())
        for node in self.trees:
            while isinstance(node, list):
                name, threshold, low, high = node
                node = low if features.get(name, 0) <= threshold else high
            total += node
        return total


@cache
def load_model(name: str) -> Model:
    return Model(**json.loads(files(__name__).joinpath(f"{name}.json").read_bytes()))
