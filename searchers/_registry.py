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
    "tdo": _Entry("_optimizers.tdo:TDO", "Tasmanian devil optimisation"),
    "gjo": _Entry("_optimizers.gjo:GJO", "Golden jackal optimisation"),
    "bwo": _Entry("_optimizers.bwo:BWO", "Beluga whale optimisation"),
    "rl-pso": _Entry("_optimizers.rl_pso:RLPSO", "Particle swarm with Q-learned leaders (reconstructed)"),
    "chio": _Entry("_optimizers.chio:CHIO", "Coronavirus herd immunity optimiser"),
    "bo": _Entry("_optimizers.bo:BO", "Textbook Bayesian optimisation with a Gaussian process"),
    "su-jfo": _Entry("_optimizers.su_jfo:SUJFO", "Self-upgraded jellyfish search (partly reconstructed)"),
    "pso": _Entry("_optimizers.pso:PSO", "Particle swarm optimisation"),
    "abc": _Entry("_optimizers.abc:ABC", "Artificial bee colony"),
    "ssa": _Entry("_optimizers.ssa:SSA", "Salp swarm algorithm"),
    "sso": _Entry("_optimizers.sso:SSO", "Social spider algorithm"),
    "bbpso": _Entry("_optimizers.bbpso:BBPSO", "Bare-bones particle swarm"),
    "fpa": _Entry("_optimizers.fpa:FPA", "Flower pollination algorithm"),
    "fa": _Entry("_optimizers.fa:FA", "Firefly algorithm"),
    "da": _Entry("_optimizers.da:DA", "Dragonfly algorithm"),
    "gpso": _Entry("_optimizers.gpso:GPSO", "Particle swarm with crossover and mutation (reconstructed)"),
    "spso": _Entry("_optimizers.spso:SPSO", "Particle swarm with sine coefficients (reconstructed)"),
    "bbpsov": _Entry(
        "_optimizers.bbpsov:BBPSOV", "Bare-bones swarm that attracts and evades (reconstructed)"
    ),
    "acpso": _Entry("_optimizers.acpso:ACPSO", "Three swarms with adaptive coefficients (reconstructed)"),
    "jfo": _Entry("_optimizers.jfo:JFO", "Jellyfish search"),
    "tso": _Entry("_optimizers.tso:TSO", "Tuna swarm optimisation"),
    "ao": _Entry("_optimizers.ao:AO", "Aquila optimiser"),
    "hgs": _Entry("_optimizers.hgs:HGS", "Hunger games search"),
    "dmo": _Entry("_optimizers.dmo:DMO", "Dwarf mongoose optimisation"),
    "hba": _Entry("_optimizers.hba:HBA", "Honey badger algorithm"),
    "random": _Entry("_optimizers.random:RandomSearch", "Random search"),
    "one-at-a-time": _Entry("_optimizers.one_at_a_time:OneAtATime", "Three values of each parameter in turn"),
    "optuna": _Entry("_optimizers.tpe:OptunaTPE", "Optuna's default sampler, TPE", requires="optuna"),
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
