"""Vectors taken from an independent implementation that matched the server."""

import pytest

from pgsample.sampling.postgres import generators
from pgsample.sampling.postgres.generators import rand48_source, uniform, xoroshiro_source
from pgsample.sampling.postgres.two_stage import choose_blocks, choose_rows, quota


def test_xoroshiro_outputs():
    source = xoroshiro_source(42)
    words = [generators.next_word(source) for _ in range(2)]
    assert words == [0x69E85B3631381BAA, 0x3BC32C541D626E1D]


@pytest.mark.parametrize(
    ("version", "start", "seeds"),
    [(14, rand48_source, (71876166, 708592740)), (15, xoroshiro_source, (1776835382, 1002646612))],
)
def test_block_seed_then_reservoir_seed(version, start, seeds):
    sources = generators.sampler_sources(42, version)
    for seed in seeds:
        assert next(sources).tolist() == start(seed).tolist()


@pytest.mark.parametrize(
    ("start", "first", "blocks", "rows"),
    [
        (rand48_source, 0.7445250000610066, [5, 27, 64, 77, 98], [1735, 2585, 6423, 8686, 9904]),
        (
            xoroshiro_source,
            0.41370172570279373,
            [15, 41, 63, 90, 99],
            [2756, 2801, 3966, 5680, 8749],
        ),
    ],
)
def test_samplers(start, first, blocks, rows):
    assert uniform(start(42)) == first
    assert choose_blocks(start(42), 5, 100).tolist() == blocks
    assert choose_rows(start(42), 5, 10_000).tolist() == rows


def test_quotas_round_half_to_even_and_never_exceed_the_sample():
    assert [quota(10, blocks, 4, 0) for blocks in (1, 0, 3)] == [2, 0, 8]
    assert quota(3, 1, 2, collected=2) == 1
