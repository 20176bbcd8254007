"""Fits the network by quantile regression, with AdamW."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import autograd
import autograd.numpy
import numpy as np
from autograd.tracer import getval

from pgsample.estimation.distinct.page_model.network import (
    FIRST_SCORE,
    QUANTILES,
    Floats,
    Network,
    inputs_of,
)

_BATCH = 512
_PEAK_RATE = 2.5e-3
_DECAY = 0.3
# The answer when every value was seen. Set apart from 0, it lets a quantile say "exactly these".
_ALL_SEEN = -0.01
_LEVELS = np.float32(QUANTILES)
# The tails' losses are small beside the median's, and would otherwise be learned slowly.
_EMPHASIS = np.float32([2, 1, 2])


def load_examples(shards: Sequence[Path]) -> tuple[Floats, Floats, Floats]:
    loaded = [dict(np.load(shard)) for shard in shards]
    features, guesses, answers = (
        np.concatenate([shard[name] for shard in loaded])
        for name in ("features", "guesses", "answers")
    )
    answers[answers <= 0] = _ALL_SEEN
    return features, guesses, answers


def train(
    features: Floats, guesses: Floats, answers: Floats, hidden: Sequence[int], steps: int
) -> Network:
    features = inputs_of(features, guesses)
    rng = np.random.default_rng(0)
    network = _untrained(rng, features, hidden, guesses.shape[1])
    parameters = network.matrices + network.biases
    means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    for step in range(1, steps + 1):
        batch = rng.integers(len(answers), size=_BATCH)
        gradients = autograd.grad(_loss)(
            parameters, network.scaling, features[batch], guesses[batch], answers[batch]
        )
        rate = _PEAK_RATE * min(step / 300, 1 - step / steps)
        for array, gradient, mean, square in zip(
            parameters, gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            if step % 100 == 0:  # an idle unit's numbers would decay into slow denormals
                mean[np.abs(mean) < 1e-20] = 0
                np.maximum(square, 1e-20, out=square)
                array[np.abs(array) < 1e-12] = 0
            array *= 1 - rate * _DECAY * (array.ndim - 1)
            array -= rate * math.sqrt(1 - 0.99**step) * mean / (np.sqrt(square) + 1e-8)
    return network


def _untrained(
    rng: np.random.Generator, features: Floats, hidden: Sequence[int], guesses: int
) -> Network:
    scaling = [features.min(0), features.max(0), features.mean(0), features.std(0) + 1e-3]
    widths = [features.shape[1], *hidden, FIRST_SCORE + guesses]
    matrices = [
        rng.standard_normal(shape, np.float32) / math.sqrt(shape[0]) for shape in pairwise(widths)
    ]
    matrices[-1] *= 0.1
    return Network(np.stack(scaling), matrices, [np.zeros(n, np.float32) for n in widths[1:]])


def _loss(
    parameters: list[Floats], scaling: Floats, features: Floats, guesses: Floats, answers: Floats
) -> float:
    """The mean pinball loss. `parameters` are the matrices and then the biases."""
    depth = len(parameters) // 2
    network = Network(scaling, parameters[:depth], parameters[depth:])
    predicted = network.predict(features, guesses, autograd.numpy)
    excess = predicted - answers[:, None]
    # Hopeless samples must not drown out those that allow precision. A weight that depends only
    # on the sample moves no quantile, so no gradient goes through it.
    widths = getval(predicted[:, 2:] - predicted[:, :1])
    weights = _EMPHASIS / (len(answers) * np.sqrt(widths + 0.03))
    return autograd.numpy.sum(excess * ((excess > 0) - _LEVELS) * weights)
