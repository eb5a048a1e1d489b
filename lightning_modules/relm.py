"""A regularised extreme learning machine. Equation numbers are those of the copy-move image paper."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from lightning_modules.heads import Head

Activation = Literal["sigmoid", "tanh", "relu", "sine"]

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "sine": torch.sin,
}
_LEAST_ERROR = 0.1  # a few files that happen to be separable do not justify certainty


class ExtremeLearningMachine(Head):
    """A random hidden layer that never trains, under output weights that ``solve`` finds in closed form."""

    weight: Tensor
    bias: Tensor
    beta: Tensor
    gain: Tensor

    def __init__(self, width: int, hidden: int, activation: Activation, c: float) -> None:
        super().__init__(width)
        self.activation, self.c = activation, c
        # Drawn unit by unit, so that under one seed a wider machine extends a narrower one.
        units = torch.stack([torch.randn(width + 1) for _ in range(hidden)], dim=1)
        self.register_buffer("weight", units[1:] / width**0.5)
        self.register_buffer("bias", units[0].clone())
        self.register_buffer("beta", torch.zeros(hidden))
        self.register_buffer("gain", torch.ones(()))

    def hidden(self, standardized: Tensor) -> Tensor:
        """H of Eq. 20, a row for each window."""
        return _ACTIVATIONS[self.activation](standardized @ self.weight + self.bias).mean(dim=1)

    def solve(self, features: Tensor, labels: Tensor, weights: Tensor) -> None:
        """Fit to targets of -1 and 1 by weighted least squares."""
        self.prepare(features)
        hidden, targets = self.hidden(self.standardize(features)).double(), 2 * labels.double() - 1
        weighted = hidden.T * weights
        gram = weighted @ hidden
        gram.diagonal().add_(self.c)
        projection = torch.linalg.solve(gram, weighted)
        beta = projection @ targets  # Eq. 22
        # Least squares is linear discriminant analysis, whose log odds are 2 * output / mean squared error.
        # Leave-one-out errors stand in for training errors, which a wide machine drives to zero.
        leverage = (hidden * projection.T).sum(dim=1)
        errors = (targets - hidden @ beta) / (1 - leverage).clamp(min=1e-12)
        self.beta = beta.float()
        self.gain = 2 / (weights * errors**2).mean().clamp(min=_LEAST_ERROR).float()

    def logits(self, standardized: Tensor) -> Tensor:
        return self.gain * (self.hidden(standardized) @ self.beta)  # Eq. 19
