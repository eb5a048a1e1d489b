"""Read Ray Tune's search spaces, with the same value sets as Ray's own samplers."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ray.tune.search import sample

from searchers._parameters import Choice, Continuous, LinearScale, LogScale, NormalScale, Parameter, Stepped
from searchers._space import MISSING, Path, Space, leaves, map_leaves, path_name

GRID_SEARCH = "grid_search"
PLACEHOLDER = "__ref_ph"  # Tune hands a searcher (PLACEHOLDER, hash) in place of any object


def read_space(config: Mapping[str, Any]) -> Space:
    """Raises ValueError, naming the key, for anything that cannot be searched."""
    return Space(map_leaves(config, _read_leaf))


def check_given_point(space: Space, config: Mapping[str, Any]) -> None:
    """Refuse an object where Tune expects its placeholder back, which would fail far from the cause."""
    for path, parameter, value in zip(space.paths, space.parameters, space.values(config), strict=True):
        unmatched = isinstance(parameter, Choice) and value is not MISSING and parameter.encode(value) is None
        if unmatched and PLACEHOLDER in repr(parameter.values()):
            raise ValueError(
                f"points_to_evaluate: cannot find {value!r} among the choices of {path_name(path)!r}, as "
                "Tune hides objects from a searcher; give the space to searchers.create(space=...) instead"
            )


def _read_leaf(path: Path, leaf: Any) -> Any:
    if GRID_SEARCH in path:
        raise _refusal(path[: path.index(GRID_SEARCH)], "it is a grid_search; use tune.choice")
    if not isinstance(leaf, sample.Domain):
        return leaf
    if isinstance(leaf, sample.Categorical):
        parameter = _read_choice(path, leaf)
    elif isinstance(leaf, sample.Float | sample.Integer):
        parameter = _read_range(path, leaf)
    else:
        raise _refusal(path, "only Tune can draw a sample_from; pass the space as the Tuner's param_space")
    if parameter.size < 1:
        raise _refusal(path, f"{leaf.domain_str} holds no value")
    return parameter


def _read_choice(path: Path, domain: sample.Categorical) -> Parameter:
    if any(isinstance(leaf, sample.Domain) or GRID_SEARCH in at for at, leaf in leaves(domain.categories)):
        raise _refusal(path, "one of its choices is itself a search space; give that a key of its own")
    return Choice(domain.categories)


def _read_range(path: Path, domain: sample.Float | sample.Integer) -> Parameter:
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        sampler, step = sampler.get_sampler(), sampler.q

    if isinstance(sampler, sample.Normal):
        if step is None:
            return Continuous(NormalScale(sampler.mean, sampler.sd))
        return Stepped(NormalScale(sampler.mean / step + 0.5, sampler.sd / step), step, integer=False)
    if not isinstance(sampler, sample.Uniform | sample.LogUniform):
        raise _refusal(path, f"its sampler, {type(sampler).__name__}, is not one of Tune's")
    if not -math.inf < domain.lower <= domain.upper < math.inf:
        raise _refusal(path, f"its bounds must be finite and in order, got {domain.domain_str}")

    scale = LogScale if isinstance(sampler, sample.LogUniform) else LinearScale
    integer = isinstance(domain, sample.Integer)
    if step is None and not integer:
        return Continuous(scale(domain.lower, domain.upper))
    step = step or 1
    first, last = _multiple(domain.lower / step, math.ceil), _multiple(domain.upper / step, math.floor)
    excludes_upper = integer and step == 1
    return Stepped(scale(first, last if excludes_upper else last + 1), step, integer)


def _multiple(ratio: float, round_inwards: Callable[[float], int]) -> int:
    return round(ratio) if math.isclose(ratio, round(ratio)) else round_inwards(ratio)


def _refusal(path: Path, reason: str) -> ValueError:
    return ValueError(f"cannot search {path_name(path)!r}: {reason}")
