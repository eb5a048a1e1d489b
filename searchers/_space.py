"""The codec between nested configurations and points of the unit cube."""

import itertools
import math
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from searchers._parameters import Array, Parameter, identity

Config = dict[str, Any]
Path = tuple[Any, ...]  # the keys and list indices that lead to a value
Values = tuple[Any, ...]  # one value for each searched parameter

MISSING = object()
RANDOM_DRAWS = 100  # before a nearly used-up space is walked in order instead


class Space:
    """A tree of dicts, lists and tuples whose leaves are constants or parameters, one for each coordinate."""

    def __init__(self, tree: Mapping[str, Any]) -> None:
        self._tree = map_leaves(tree, _fold_constant)
        found = {path: leaf for path, leaf in leaves(self._tree) if isinstance(leaf, Parameter)}
        self.paths = list(found)
        self.parameters = list(found.values())
        self.dimension = len(found)
        self.size = math.prod(float(parameter.size) for parameter in self.parameters)

    def decode(self, point: Array) -> Values:
        return tuple(p.decode(unit) for p, unit in zip(self.parameters, point.tolist(), strict=True))

    def encode(self, values: Values) -> Array | None:
        """The nearest point; None if a value is missing or is unlike any of its parameter's."""
        units = [p.encode(value) for p, value in zip(self.parameters, values, strict=True)]
        return None if None in units else np.array(units, dtype=float)

    def snap(self, points: Array) -> Array:
        """Rows of `points`, moved so that all those with one configuration are equal."""
        return np.stack([p.snap(units) for p, units in zip(self.parameters, points.T, strict=True)], axis=1)

    def config(self, values: Values) -> Config:
        """The whole configuration, constants included."""
        value_at = dict(zip(self.paths, values, strict=True))
        return map_leaves(self._tree, lambda path, leaf: value_at.get(path, leaf))

    def values(self, config: Mapping[str, Any]) -> Values:
        """The searched values of a configuration, nested or with keys like "a/b"; MISSING where absent."""
        return tuple(config.get(path_name(path), _look_up(config, path)) for path in self.paths)

    def unknown_keys(self, config: Mapping[str, Any]) -> list[str]:
        known = {*self._tree, *map(path_name, self.paths)}
        return [key for key in config if key not in known]

    def draw_unseen(self, seen: Container[Hashable], rng: np.random.Generator) -> Values | None:
        """Random values whose identity is not in `seen`; None if the space is used up."""
        draws: Iterator[Values] = (self.decode(rng.random(self.dimension)) for _ in itertools.count())
        if math.isfinite(self.size):
            draws = itertools.chain(itertools.islice(draws, RANDOM_DRAWS), _product(self.parameters))
        return next((values for values in draws if identity(values) not in seen), None)


def map_leaves(node: Any, function: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """A copy of the tree with `function(path, leaf)` in place of each leaf."""
    if isinstance(node, Mapping):
        return {key: map_leaves(child, function, (*path, key)) for key, child in node.items()}
    if type(node) in (list, tuple):
        return type(node)(map_leaves(child, function, (*path, i)) for i, child in enumerate(node))
    return function(path, node)


def leaves(tree: Any) -> list[tuple[Path, Any]]:
    found: list[tuple[Path, Any]] = []
    map_leaves(tree, lambda path, leaf: found.append((path, leaf)))
    return found


def path_name(path: Path) -> str:
    return "/".join(map(str, path))


def _fold_constant(path: Path, leaf: Any) -> Any:
    return leaf.decode(0.5) if isinstance(leaf, Parameter) and leaf.size == 1 else leaf


def _look_up(node: Any, path: Path) -> Any:
    try:
        for key in path:
            node = node[key]
    except (LookupError, TypeError):
        return MISSING
    return node


def _product(parameters: Sequence[Parameter]) -> Iterator[Values]:
    """Like itertools.product, which would first list every value of a wide integer range."""
    if not parameters:
        yield ()
        return
    for value in parameters[0].values():
        for rest in _product(parameters[1:]):
            yield (value, *rest)
