"""Applies a user's pins and ranges to a recipe, and lists the inputs that the resulting search can need."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from raysearch.errors import UsageError
from raysearch.recipes.recipe import Recipe
from raysearch.run.plan import StagePlan
from raysearch.settings import Settings, validate
from raysearch.space import Config, Domain, Range

MOST_INPUT_VARIANTS = 256


def configure(recipe: type[Recipe], values: Mapping[str, Any]) -> Recipe:
    """A configuration from values that may still be text, as typed."""
    typed = {k: None if str(v).lower() in ("none", "null") else v for k, v in values.items()}
    return validate(recipe, typed, "hyperparameter")


def tailor(recipe: type[Recipe], settings: Settings, *, has_masks: bool) -> tuple[Recipe, list[StagePlan]]:
    """The first trial's configuration, and the stages that have something left to search."""
    published = recipe.published.config if settings.as_published and recipe.published else {}
    defaults = configure(recipe, {**published, **settings.set})
    fixed = settings.set.keys() | (set() if has_masks else recipe.mask_keys)
    spaces = [{k: domain for k, domain in s.space.items() if k not in fixed} for s in recipe.stages]
    for key, domain in settings.space.items():
        domain = _typed(defaults, key, domain)
        # Later stages may build on a trained module, so the inputs must be settled in the first.
        fallback = spaces[0] if key in recipe.input_keys else spaces[-1]
        next((space for space in spaces if key in space), fallback)[key] = domain
        defaults = changed(defaults, {key: _nearest(getattr(defaults, key), domain)})
    stages = [
        StagePlan(
            name=stage.name, searcher=settings.searcher or stage.searcher, space=space, share=stage.share
        )
        for stage, space in zip(recipe.stages, spaces, strict=True)
    ]
    return defaults, [stage for stage in stages if stage.space] or stages[-1:]


def changed(configuration: Recipe, values: Config) -> Recipe:
    return configure(type(configuration), configuration.model_dump() | values)


def takes_whole_numbers(recipe: type[Recipe], key: str) -> bool:
    schema = recipe.model_json_schema()["properties"][key]
    return any(option.get("type") == "integer" for option in schema.get("anyOf", [schema]))


def input_variants(start: Recipe, space: Mapping[str, Domain]) -> list[Recipe]:
    """One configuration for each combination of the searched hyperparameters that the inputs depend on."""
    values: dict[str, Any] = {}
    for key in sorted(start.input_keys & space.keys()):
        if not isinstance(domain := space[key], Range):
            values[key] = domain
        elif takes_whole_numbers(type(start), key):
            values[key] = range(int(domain.low), int(domain.high) + 1)
        else:
            raise UsageError(
                f"Each value of {key} needs its own extraction. Give a list of values, not a range."
            )
    if (count := math.prod(map(len, values.values()))) > MOST_INPUT_VARIANTS:
        raise UsageError(
            f"The values of {', '.join(values)} need {count} extractions, and the limit is "
            f"{MOST_INPUT_VARIANTS}. Give short lists of values."
        )
    return [
        changed(start, dict(zip(values, each, strict=True))) for each in itertools.product(*values.values())
    ]


def _typed(defaults: Recipe, key: str, domain: Domain) -> Domain:
    """Each choice, or each end, must be a value that the hyperparameter can take."""
    ends = [domain.low, domain.high] if isinstance(domain, Range) else domain
    values = [getattr(changed(defaults, {key: value}), key) for value in ends]
    return domain if isinstance(domain, Range) else list(dict.fromkeys(values))


def _nearest(value: Any, domain: Domain) -> Any:
    if not isinstance(domain, Range):
        return value if value in domain else domain[0]
    return min(max(value, domain.low), domain.high) if isinstance(value, int | float) else domain.high
