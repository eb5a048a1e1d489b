"""The adapter: first by itself, then under a real Tune."""

import signal

import pytest
import pytorch_lightning as pl
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler

import searchers
from tests.searchers.driver import SPACE, Driver, make


def test_space_metric_and_mode_may_be_given_at_creation():
    early = searchers.create("pso", seed=0, budget=30, space=SPACE, metric="loss", mode="min")
    assert early.set_search_properties(None, None, {"constant": 1})
    assert early.set_search_properties("loss", "min", SPACE)
    assert Driver(early).run() == Driver(make("pso")).run()


def test_refuses_a_second_space_or_mode():
    assert not make("pso").set_search_properties("loss", "min", {"other": tune.uniform(0, 1)})
    with pytest.raises(ValueError, match="mode is 'min'"):
        make("pso").set_search_properties("loss", "max", SPACE)


@pytest.mark.parametrize(
    ("options", "message"), [({"mode": "min"}, "no search space"), ({"space": SPACE}, "no mode")]
)
def test_says_what_is_missing(options, message):
    with pytest.raises(RuntimeError, match=message):
        searchers.create("random", **options).suggest("first")


def test_names_a_given_key_that_the_space_lacks(caplog):
    assert "learning_rate" not in make("random", points_to_evaluate=[{"learning_rate": 0.1}]).suggest("first")
    assert "learning_rate" in caplog.text


def test_refuses_a_given_object_that_tune_has_hidden():
    space = {"act": tune.choice([("__ref_ph", "0a"), ("__ref_ph", "1b")])}
    with pytest.raises(ValueError, match=r"'act'.*space="):
        make("random", space, points_to_evaluate=[{"act": torch.nn.ReLU}])


def test_learns_from_a_failed_trial_that_tune_ran_again():
    searcher = make("one-at-a-time", budget=2, points_to_evaluate=[{"x": 0.9, "lr": 0.5, "width": 3}])
    searcher.suggest("first")
    searcher.on_trial_complete("first", error=True)
    searcher.on_trial_complete("first", {"loss": 1.0})
    assert searcher.suggest("second")["width"] == 3


def tuner(trainable, space, folder, callbacks=None, **options):
    return tune.Tuner(
        trainable,
        param_space=space,
        tune_config=tune.TuneConfig(
            metric="loss", mode="min", reuse_actors=True, max_concurrent_trials=2, **options
        ),
        run_config=tune.RunConfig(name="search", storage_path=str(folder), callbacks=callbacks, verbose=0),
    )


def learning_curve():
    """Made here so that it is sent to the workers by value: they cannot import this file."""

    def train(config):
        for epoch in range(1, 10):
            tune.report({"loss": (config["x"] - 0.4) ** 2 + 1 / epoch})

    return train


@pytest.mark.usefixtures("private_ray")
class TestUnderTune:
    def test_auto_stops_trials_and_ends_at_its_budget(self, tmp_path):
        searcher = searchers.create("auto", seed=0, budget=10, max_epochs=9)
        options = {"search_alg": searcher, "scheduler": searcher.scheduler(), "num_samples": -1}
        results = tuner(learning_curve(), SPACE, tmp_path, **options).fit()
        epochs = [result.metrics["training_iteration"] for result in results]
        assert len(epochs) > 10 and set(epochs) <= set(searcher.milestones)
        assert 81 < sum(epochs) <= 90
        assert results.get_best_result().metrics["training_iteration"] == 9

    def test_works_with_rays_asha(self, tmp_path):
        options = {"search_alg": searchers.create("gjo", seed=0, budget=16), "num_samples": 16}
        results = tuner(learning_curve(), SPACE, tmp_path, scheduler=ASHAScheduler(max_t=9), **options).fit()
        assert len(results) == 16 and not results.errors
        assert {1, 9} <= {result.metrics["training_iteration"] for result in results}

    def test_a_restored_tuner_finishes_the_search(self, tmp_path):
        interrupted = tmp_path / "interrupted"

        class CtrlC(tune.Callback):
            def on_trial_complete(self, iteration, trials, trial, **info):
                if len(trials) >= 8 and not interrupted.exists():
                    interrupted.touch()
                    signal.raise_signal(signal.SIGINT)

        train, searcher = learning_curve(), searchers.create("auto", seed=0, budget=10, max_epochs=9)
        options = {"search_alg": searcher, "scheduler": searcher.scheduler(), "num_samples": -1}
        before = tuner(train, SPACE, tmp_path, callbacks=[CtrlC()], **options).fit()
        after = tune.Tuner.restore(str(tmp_path / "search"), train).fit()
        assert len(after) > len(before) and len(after) > 10  # so trials were still being stopped
        assert 81 < sum(result.metrics["training_iteration"] for result in after) <= 90

    def test_tunes_a_users_lightning_module(self, tmp_path):
        class Line(pl.LightningModule):
            def __init__(self, config):
                super().__init__()
                self.slope, self.config = torch.nn.Parameter(torch.zeros(1)), config

            def training_step(self, x):
                return ((self.slope - 3) * x).square().mean()

            def on_train_epoch_end(self):
                tune.report({"loss": abs(self.slope.item() - 3)})

            def configure_optimizers(self):
                return self.config["optimizer"](self.parameters(), lr=self.config["lr"])

        def train(config):
            assert config["twice"] == 2 * config["lr"]
            quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
            pl.Trainer(max_epochs=3, accelerator="cpu", **quiet).fit(Line(config), torch.ones(5, 4))

        space = {
            "lr": tune.loguniform(1e-3, 0.5),
            "optimizer": tune.choice([torch.optim.SGD, torch.optim.Adam]),
            "twice": tune.sample_from(lambda config: 2 * config["lr"]),
        }
        searcher = searchers.create("auto", seed=0, budget=12)
        results = tuner(train, space, tmp_path, search_alg=searcher, num_samples=12).fit()
        assert len(results) == 12 and not results.errors
        assert results.get_best_result().metrics["loss"] < 0.1
