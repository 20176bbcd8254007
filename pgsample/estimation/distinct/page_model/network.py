"""The network that turns a description into three quantiles of log(distinct / seen)."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

WEIGHTS = Path(__file__).with_name("weights.npz")
QUANTILES = (0.025, 0.5, 0.975)
# The outputs are a correction, the logarithms of two half-widths, and a score for each guess.
FIRST_SCORE = 3


@dataclass(frozen=True)
class Network:
    """`scaling` has each feature's least value in training, its greatest, mean and deviation."""

    scaling: Floats
    matrices: list[Floats]
    biases: list[Floats]

    def activations(self, features: Floats) -> list[Floats]:
        """Of every layer, for a row of features a sample; the last are the outputs."""
        least, most, mean, deviation = self.scaling
        layers = [(np.clip(features, least, most) - mean) / deviation]
        for matrix, bias in zip(self.matrices[:-1], self.biases, strict=False):
            layers.append(np.maximum(layers[-1] @ matrix + bias, 0))
        return [*layers, layers[-1] @ self.matrices[-1] + self.biases[-1]]

    def predict(self, features: Floats, guesses: Floats) -> Floats:
        return quantiles(self.activations(features)[-1], guesses)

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
def trained_network() -> Network:
    return Network.load(WEIGHTS)


def guess_weights(outputs: Floats) -> Floats:
    scores = outputs[:, FIRST_SCORE:]
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def quantiles(outputs: Floats, guesses: Floats) -> Floats:
    """The median is a corrected blend of the guesses, so it can follow an exact one exactly."""
    median = (guess_weights(outputs) * guesses).sum(axis=1) + outputs[:, 0]
    below, above = np.exp(np.minimum(outputs[:, 1:FIRST_SCORE], 3)).T
    return np.stack([median - below, median, median + above], axis=1)
