"""The table of searchers. It names their classes instead of importing them, so that listing is instant."""

from __future__ import annotations

import difflib
import importlib.util
import pkgutil
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from searchers._optimizer import Optimizer


class _Entry(NamedTuple):
    location: str
    description: str
    requires: str | None = None  # an optional package


_SEARCHERS = {
    "auto": _Entry("_auto.optimizer:Auto", "The default: a Gaussian process that also stops hopeless trials"),
    "rl-pso": _Entry("_optimizers.rl_pso:RLPSO", "Particle swarm with Q-learned leaders (reconstructed)"),
    "chio": _Entry("_optimizers.chio:CHIO", "Coronavirus herd immunity optimiser"),
    "bo": _Entry("_optimizers.bo:BO", "Textbook Bayesian optimisation with a Gaussian process"),
    "pso": _Entry("_optimizers.pso:PSO", "Particle swarm optimisation"),
    "random": _Entry("_optimizers.random:RandomSearch", "Random search"),
}


def names() -> list[str]:
    """The searchers that can be made here."""
    return [name for name, entry in _SEARCHERS.items() if _is_installed(entry)]


def describe(name: str) -> str:
    """One line about a searcher."""
    return _entry(name).description


def optimizer_class(name: str) -> type[Optimizer]:
    entry = _entry(name)
    if not _is_installed(entry):
        raise ValueError(f"the searcher {name!r} needs a package: pip install {entry.requires}")
    return pkgutil.resolve_name(f"searchers.{entry.location}")


def _entry(name: str) -> _Entry:
    if name not in _SEARCHERS:
        nearest = " or ".join(map(repr, difflib.get_close_matches(name.lower(), names())))
        hint = f" Did you mean {nearest}?" if nearest else ""
        raise ValueError(f"unknown searcher {name!r}.{hint} The searchers are: {', '.join(names())}")
    return _SEARCHERS[name]


def _is_installed(entry: _Entry) -> bool:
    return entry.requires is None or importlib.util.find_spec(entry.requires) is not None
