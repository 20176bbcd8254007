"""Fits the network by quantile regression, with AdamW."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from pgsample.estimation.distinct.page_model.network import (
    FIRST_SCORE,
    QUANTILES,
    Floats,
    Network,
    guess_weights,
    quantiles,
)

_HIDDEN = (192, 192, 128)
_BATCH = 512
_PEAK_RATE = 2.5e-3
_DECAY = 0.3
# The answer when every value was seen. Set apart from 0, it lets a quantile say "exactly these".
_ALL_SEEN = -0.01
_LEVELS = np.float32(QUANTILES)
# The tails' losses are small beside the median's, and would otherwise be learned slowly.
_EMPHASIS = np.float32([2, 1, 2])


def train(shards: Sequence[Path], epochs: int) -> Network:
    loaded = [dict(np.load(shard)) for shard in shards]
    features, guesses, answers = (
        np.concatenate([shard[name] for shard in loaded])
        for name in ("features", "guesses", "answers")
    )
    answers[answers <= 0] = _ALL_SEEN
    rng = np.random.default_rng(0)
    network = _untrained(rng, features, guesses.shape[1])
    parameters = network.matrices + network.biases
    means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
    steps = epochs * len(answers) // _BATCH
    for step in range(1, steps + 1):
        batch = rng.integers(len(answers), size=_BATCH)
        gradients = _gradients(network, features[batch], guesses[batch], answers[batch])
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


def _untrained(rng: np.random.Generator, features: Floats, guesses: int) -> Network:
    scaling = [features.min(0), features.max(0), features.mean(0), features.std(0) + 1e-3]
    widths = [features.shape[1], *_HIDDEN, FIRST_SCORE + guesses]
    matrices = [
        rng.standard_normal(shape, np.float32) / math.sqrt(shape[0]) for shape in pairwise(widths)
    ]
    matrices[-1] *= 0.1
    return Network(np.stack(scaling), matrices, [np.zeros(n, np.float32) for n in widths[1:]])


def _gradients(
    network: Network, features: Floats, guesses: Floats, answers: Floats
) -> list[Floats]:
    """Of the pinball loss, for the matrices and then the biases."""
    *layers, outputs = network.activations(features)
    predicted = quantiles(outputs, guesses)
    slopes = ((predicted > answers[:, None]) - _LEVELS) * _EMPHASIS
    # Hopeless samples must not drown out those that allow precision. A weight that depends only
    # on the sample moves no quantile.
    slopes /= len(answers) * np.sqrt(predicted[:, 2:] - predicted[:, :1] + 0.03)

    shift = slopes.sum(axis=1, keepdims=True)
    half_widths = (predicted - predicted[:, 1:2])[:, ::2]
    blend = predicted[:, 1:2] - outputs[:, :1]
    scores = shift * guess_weights(outputs) * (guesses - blend)
    error = np.hstack([shift, slopes[:, ::2] * half_widths, scores])
    matrices, biases = [], []
    for layer, matrix in zip(layers[::-1], network.matrices[::-1], strict=True):
        matrices.insert(0, layer.T @ error)
        biases.insert(0, error.sum(axis=0))
        if layer is not layers[0]:
            error = (error @ matrix.T) * (layer > 0)
    return matrices + biases
