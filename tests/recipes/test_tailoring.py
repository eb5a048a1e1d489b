import pytest

from raysearch import UsageError
from raysearch.recipes import DETECTORS
from raysearch.recipes.tailoring import input_variants, tailor
from raysearch.settings import Settings


def tailored(detector="probe", config=None, **settings):
    asked = Settings.gather(config, detector=detector, **settings)
    return tailor(DETECTORS.load(asked.detector), asked, has_masks=False)


def test_a_pin_is_typed_and_leaves_the_space():
    start, [stage] = tailored(set={"lr": "1e-2", "hidden": "64", "tuned_blocks": "all", "layer": "none"})
    assert (start.lr, start.hidden, start.tuned_blocks, start.layer) == (0.01, 64, "all", None)
    assert stage.space.keys() == {"dropout", "weight_decay"}


def test_a_file_changes_ranges_and_options_win_over_it(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "time-limit: 1h30m\ntrials: 010\nseed:\nset:\n  dropout: 0.5\n"
        "space:\n  lr: {low: 1e-2, high: 1e-1, log: yes}\n  batch_size: [8, 16]\n  hidden: [4, 8]\n",
        encoding="utf-8-sig",
    )
    asked = Settings.gather(tmp_path / "c.yaml", detector="probe", trials=None)
    assert (asked.time_limit, asked.trials) == (5400, 10)
    start, [stage] = tailored(config=tmp_path / "c.yaml", set={"hidden": 3})
    assert (start.lr, start.batch_size, start.hidden, start.dropout) == (0.01, 8, 3, 0.5)
    assert stage.space["batch_size"] == [8, 16] and stage.space["lr"].log and "hidden" not in stage.space


def test_a_stage_with_nothing_left_to_search_is_dropped():
    pins = {"image_size": 224, "median": 3, "layer": 7, "tuned_blocks": 1, "backbone_lr": 1e-4}
    assert [stage.name for stage in tailored("mobilenet-dbn", set=pins)[1]] == ["dbn"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"detector": "prob"}, "Did you mean 'probe'"),
        ({"searcher": "rlpso"}, "Did you mean 'rl-pso'"),
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"trials": 0}, "trials is 0"),
        ({"time_limit": "soon"}, "such as 90s"),
        ({"split": "80/20"}, "such as 60/20/20"),
        ({"split": "80/20/20"}, "add up to 100"),
        ({"set": {"droput": 0.1}}, "Did you mean 'dropout'"),
        ({"set": {"dropout": 1.5}}, "dropout is 1.5"),
        ({"set": {"lr": "nan"}}, "lr is 'nan'"),
        ({"space": {"lr": {"low": 1, "high": 0.1}}}, "low must be below high"),
        ({"space": {"dropout": {"low": 0, "high": 2}}}, "dropout is 2"),
        ({"space": {"hidden": []}}, "hidden"),
        ({"space": {"lr": [0.1]}, "set": {"lr": 0.1}}, "both pinned"),
        ({"space": {"frames_per_second": {"low": 1, "high": 2}}}, "Give a list"),
        ({"space": {"image_size": {"low": 32, "high": 1000}}}, "limit is 256"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(UsageError, match=message):
        start, [stage] = tailored(**settings)
        input_variants(start, stage.space)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: [", "not valid YAML"), ("- 1", "settings by name"), ("seed: 1\nseed: 2", "twice")],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        tailored(config=tmp_path / "c.yaml")
