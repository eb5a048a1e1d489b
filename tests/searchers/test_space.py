import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ray import tune

from searchers._domains import read_space

FINITE = {
    "randint": tune.randint(-2, 4),
    "lograndint": tune.lograndint(1, 9),
    "qrandint": tune.qrandint(1, 10, 3),
    "qrandint with both ends on the grid": tune.qrandint(-4, 4, 2),
    "qrandint in steps of one": tune.qrandint(1, 5, 1),
    "qlograndint": tune.qlograndint(16, 64, 16),
    "quniform": tune.quniform(0, 0.3, 0.1),
    "qloguniform": tune.qloguniform(0.05, 0.3, 0.05),
    "numbers": tune.choice([64, 16, 32.5]),
}
ALL = {
    **FINITE,
    "uniform": tune.uniform(-3, 5),
    "loguniform": tune.loguniform(1e-6, 0.1),
    "randn": tune.randn(10, 3),
    "qrandn": tune.qrandn(1, 2, 0.5),
}
SPACE = read_space({**ALL, "objects": tune.choice(["a", None, [1, 2], {"depth": 3}])})
points = st.lists(st.floats(0, 1), min_size=SPACE.dimension, max_size=SPACE.dimension).map(np.array)


def ours_and_rays(domain):
    (parameter,) = read_space({"a": domain}).parameters
    ours = [parameter.decode(unit) for unit in np.linspace(0, 1, 2000)]
    return ours, domain.sample(size=2000, random_state=0)


@pytest.mark.parametrize("domain", FINITE.values(), ids=FINITE)
def test_a_finite_domain_has_the_values_that_ray_draws(domain):
    ours, rays = ours_and_rays(domain)
    assert set(ours) == {round(value, 9) for value in rays}
    assert set(ours) == set(read_space({"a": domain}).parameters[0].values())


@pytest.mark.parametrize("kind", ["randint", "lograndint", "uniform", "loguniform", "randn", "qrandn"])
def test_a_uniform_coordinate_gives_rays_distribution(kind):
    ours, rays = map(np.array, ours_and_rays(ALL[kind]))
    for threshold in np.quantile(ours, [0.1, 0.3, 0.5, 0.7, 0.9]):
        assert np.mean(ours <= threshold) == pytest.approx(np.mean(rays <= threshold), abs=0.04)


@given(points)
def test_encoding_a_configuration_gives_the_snapped_point(point):
    logged = json.loads(json.dumps(SPACE.config(SPACE.decode(point))))
    assert SPACE.encode(SPACE.values(logged)) == pytest.approx(SPACE.snap(point[None])[0], abs=1e-9)


@given(points)
def test_snapping_keeps_the_configuration(point):
    assert SPACE.decode(SPACE.snap(point[None])[0]) == SPACE.decode(point)


def test_numbers_in_a_choice_are_ordered_and_strings_are_not():
    numbers, strings = read_space({"n": tune.choice([8, 1, 4]), "s": tune.choice(["c", "a", "b"])}).parameters
    assert numbers.ordered and list(numbers.values()) == [1, 4, 8]
    assert not strings.ordered


@pytest.mark.parametrize(
    ("domain", "value", "nearest"),
    [
        (tune.loguniform(1e-6, 1), 0, 1e-6),
        (tune.randint(1, 5), 99, 4),
        (tune.qrandint(0, 64, 16), 20, 16),
        (tune.choice([16, 32, 64]), 40, 32),
    ],
)
def test_a_value_outside_the_space_is_placed_at_the_nearest_inside(domain, value, nearest):
    space = read_space({"a": domain})
    assert space.decode(space.encode((value,))) == (nearest,)


@pytest.mark.parametrize("config", [{}, {"a": "z", "b": 0.5}, {"a": "x", "b": None}, {"a": "x", "b": np.nan}])
def test_a_missing_or_foreign_value_has_no_place(config):
    space = read_space({"a": tune.choice(["x", "y"]), "b": tune.uniform(0, 1)})
    assert space.encode(space.values(config)) is None


def test_reads_nested_and_flattened_configurations_alike():
    space = read_space({"net": {"widths": [8, tune.randint(1, 9)]}})
    assert space.values({"net": {"widths": [8, 3]}}) == space.values({"net/widths/1": 3}) == (3,)


def test_finds_the_last_unseen_configuration_however_unlikely():
    space = read_space({"a": tune.lograndint(1, 5000)})
    seen = {(value,) for value in range(1, 5000)}
    assert space.draw_unseen(seen - {(4998,)}, np.random.default_rng(0)) == (4998,)
    assert space.draw_unseen(seen, np.random.default_rng(0)) is None


@pytest.mark.parametrize(
    ("domain", "reason"),
    [
        (tune.grid_search([1, 2]), "grid_search"),
        (tune.choice([tune.uniform(0, 1), 2]), "itself a search space"),
        (tune.choice([{"lr": tune.grid_search([1, 2])}]), "itself a search space"),
        (tune.sample_from(lambda config: 1), "sample_from"),
        (tune.choice([]), "no value"),
        (tune.randint(3, 3), "no value"),
        (tune.qrandint(1, 4, 5), "no value"),
        (tune.uniform(2, 1), "in order"),
    ],
)
def test_refuses_by_key_what_cannot_be_searched(domain, reason):
    with pytest.raises(ValueError, match=f"'model/depth'.*{reason}"):
        read_space({"model": {"depth": domain}})
