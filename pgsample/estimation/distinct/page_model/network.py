"""The network that turns a description into three quantiles of log(distinct / seen)."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

WEIGHTS = Path(__file__).with_name("weights.npz")
PROFILE_WEIGHTS = Path(__file__).with_name("profile_weights.npz")
QUANTILES = (0.025, 0.5, 0.975)
# The outputs are a correction, the logarithms of two half-widths, and a score for each guess.
FIRST_SCORE = 3


def inputs_of(features: Floats, guesses: Floats) -> Floats:
    """Small differences between guesses are telling, and a network finds them hard to take."""
    contrasts = np.arcsinh(8 * (guesses[:, 1:] - guesses[:, :1]))
    return np.concatenate([features, np.arcsinh(2 * guesses), contrasts], axis=1)


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron.

    `scaling` has each feature's least value in training, its greatest, mean and deviation.
    """

    scaling: Floats
    matrices: list[Floats]
    biases: list[Floats]

    def predict(self, inputs: Floats, guesses: Floats, xp: ModuleType = np) -> Floats:
        """The quantiles, for a row of `inputs_of` a sample. In training, `xp` is autograd.numpy."""
        least, most, mean, deviation = self.scaling
        layer = (np.minimum(np.maximum(inputs, least), most) - mean) / deviation
        for matrix, bias in zip(self.matrices[:-1], self.biases, strict=False):
            layer = layer @ matrix + bias
            layer = layer * (layer > 0)  # the gradient of `maximum` is slower, and in float64
        outputs = layer @ self.matrices[-1] + self.biases[-1]
        # The median is a corrected blend of the guesses, so it can follow an exact one exactly.
        scores = outputs[:, FIRST_SCORE:]
        weights = xp.exp(scores - scores.max(axis=1, keepdims=True))
        weights = weights / weights.sum(axis=1, keepdims=True)
        median = (weights * guesses).sum(axis=1) + outputs[:, 0]
        below, above = (xp.exp(xp.minimum(outputs[:, side], 3)) for side in (1, 2))
        return cast(Floats, xp.stack([median - below, median, median + above], axis=1))

    def save(self, path: Path) -> None:
        layers = {
            f"layer{depth}": np.vstack([matrix, bias]).astype(np.float16)
            for depth, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True))
        }
        np.savez(path, allow_pickle=False, scaling=self.scaling, **layers)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            layers = [arrays[f"layer{i}"].astype(np.float32) for i in range(len(arrays) - 1)]
            return cls(arrays["scaling"], [x[:-1] for x in layers], [x[-1] for x in layers])


@cache
def trained_network(weights: Path = WEIGHTS) -> Network:
    return Network.load(weights)
