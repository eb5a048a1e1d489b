import inspect
import subprocess
import sys

import pytest

import searchers
from searchers._registry import optimizer_class


def packages_loaded_by(code):
    script = f"import searchers, sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_listing_loads_nothing_heavy():
    loaded = packages_loaded_by("[searchers.describe(name) for name in searchers.names()]")
    assert not loaded & {"ray", "numpy", "scipy", "torch", "optuna"}


def test_making_the_default_searcher_loads_neither_torch_nor_scipy_stats():
    loaded = packages_loaded_by("searchers.create('auto')")
    assert "ray.tune" in loaded
    assert not loaded & {"torch", "scipy.stats", "raysearch", "lightning_modules"}


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'rl-pso'"):
        searchers.create("RL_PSO")


def test_optuna_is_listed_only_where_it_is_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "optuna" not in searchers.names()
    with pytest.raises(ValueError, match="pip install optuna"):
        searchers.create("optuna")


def test_reconstructions_are_called_that_in_the_list_and_in_the_source():
    listed = {name for name in searchers.names() if "reconstructed" in searchers.describe(name)}
    sources = {name: inspect.getmodule(optimizer_class(name)).__doc__ for name in searchers.names()}
    assert listed == {name for name, text in sources.items() if "reconstructed" in text.lower()}
    assert listed == {"rl-pso", "su-jfo", "gpso", "spso", "bbpsov", "acpso"}


@pytest.mark.parametrize(
    "option",
    [
        {"budget": 0},
        {"budget": 2.5},
        {"seed": -1},
        {"population": 3},
        {"max_epochs": 0},
        {"mode": "minimise"},
        {"points_to_evaluate": {"lr": 0.1}},
    ],
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        searchers.create("random", **option)
