"""A deep belief network (Hinton, Osindero and Teh, 2006)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from lightning_modules.heads import Head

PRETRAINING_BATCH = 64
# Gaussian visible units are unbounded, and diverge at the rate that suits binary ones.
GAUSSIAN_RATE, BINARY_RATE = 0.003, 0.05


class RestrictedBoltzmannMachine(nn.Linear):
    """Binary hidden units over binary visible units, or Gaussian ones of unit variance."""

    visible_bias: Tensor

    def __init__(self, visible: int, hidden: int, *, gaussian: bool) -> None:
        super().__init__(visible, hidden)
        self.gaussian = gaussian
        self.register_buffer("visible_bias", torch.zeros(visible))
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, visible: Tensor) -> Tensor:
        """The probability that each hidden unit is on."""
        return super().forward(visible).sigmoid()

    def reconstruct(self, hidden: Tensor) -> Tensor:
        """The expected visible units."""
        field = hidden @ self.weight + self.visible_bias
        return field if self.gaussian else field.sigmoid()

    @torch.no_grad()
    def contrastive_divergence(self, visible: Tensor) -> None:
        """One CD-1 update: towards the data's correlations, away from those of its reconstruction."""
        hidden = self(visible)
        dreamt = self.reconstruct(torch.bernoulli(hidden))
        dreamt_hidden = self(dreamt)
        rate = (GAUSSIAN_RATE if self.gaussian else BINARY_RATE) / len(visible)
        self.weight.addmm_(hidden.T, visible, alpha=rate).addmm_(dreamt_hidden.T, dreamt, alpha=-rate)
        self.bias.add_((hidden - dreamt_hidden).sum(dim=0), alpha=rate)
        self.visible_bias.add_((visible - dreamt).sum(dim=0), alpha=rate)


class DeepBeliefNetwork(Head):
    """Stacked RBMs, pre-trained one by one without labels, then fine-tuned through a two-class softmax."""

    def __init__(self, width: int, hidden: Sequence[int], dropout: float, pretraining_epochs: int) -> None:
        super().__init__(width)
        self.machines = nn.ModuleList(
            RestrictedBoltzmannMachine(visible, units, gaussian=depth == 0)
            for depth, (visible, units) in enumerate(pairwise([width, *hidden]))
        )
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden[-1], 1)  # a softmax over two classes needs only their difference
        self.pretraining_epochs = pretraining_epochs

    @torch.no_grad()
    def prepare(self, features: Tensor) -> None:
        super().prepare(features)
        visible = self.standardize(features).flatten(0, 1)
        for machine in self.machines:
            assert isinstance(machine, RestrictedBoltzmannMachine)
            for _ in range(self.pretraining_epochs):
                for batch in visible[torch.randperm(len(visible))].split(PRETRAINING_BATCH):
                    machine.contrastive_divergence(batch)
            visible = machine(visible)

    def logits(self, standardized: Tensor) -> Tensor:
        units = standardized
        for machine in self.machines:
            units = self.dropout(machine(units) - 0.5)  # centred, or dropout's noise drowns the signal
        return self.output(units).mean(dim=(1, 2))
