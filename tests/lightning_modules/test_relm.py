from typing import get_args

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from lightning_modules import Activation, ExtremeLearningMachine


def solved(count=30, hidden=12, activation="tanh", c=0.5):
    torch.manual_seed(0)
    features, labels = torch.randn(count, 1, 3), torch.arange(count) % 2.0
    features[:, 0, 0] += 2 * labels
    weights = 0.5 + labels
    machine = ExtremeLearningMachine(3, hidden, activation, c)
    machine.solve(features, labels, weights)
    return machine, features, labels, weights


@pytest.mark.parametrize("activation", get_args(Activation))
def test_the_output_weights_are_those_of_ridge_regression(activation):
    machine, features, labels, weights = solved(activation=activation)
    hidden = machine.hidden(machine.standardize(features)).double()
    ridge = Ridge(alpha=0.5, fit_intercept=False).fit(hidden, 2 * labels - 1, weights.numpy())
    np.testing.assert_allclose(machine.beta, ridge.coef_, atol=1e-5)


def test_the_gain_comes_from_leaving_each_file_out():
    machine, features, labels, weights = solved()
    hidden, targets = machine.hidden(machine.standardize(features)).double().numpy(), 2 * labels.numpy() - 1
    errors = []
    for left_out in np.eye(len(labels), dtype=bool):
        ridge = Ridge(alpha=0.5, fit_intercept=False)
        ridge.fit(hidden[~left_out], targets[~left_out], weights.numpy()[~left_out])
        errors += [*(targets[left_out] - ridge.predict(hidden[left_out]))]
    assert machine.gain == pytest.approx(2 / np.mean(weights.numpy() * np.square(errors)), rel=1e-4)


def test_a_machine_that_memorises_its_files_is_less_sure():
    assert solved(hidden=256, activation="relu", c=1e-4)[0].gain < solved()[0].gain


def test_a_wider_machine_extends_a_narrower_one():
    assert torch.equal(solved(hidden=40)[0].weight[:, :12], solved(hidden=12)[0].weight)


def test_identical_files_get_even_odds():
    machine, features = ExtremeLearningMachine(3, 8, "sigmoid", 1.0), torch.ones(4, 1, 3)
    machine.solve(features, torch.tensor([0.0, 1, 0, 1]), torch.ones(4))
    torch.testing.assert_close(machine(features), torch.zeros(4))
