"""Each stage of ANALYZE's sampler is subset-uniform; the two together are not.

Seeds are fixed. Under another seed a correct sampler fails one test in 10,000.
"""

import numpy as np
import pytest

from pgsample.sampling.audit.goodness_of_fit import inclusion_test, joint_test, marginal_test
from pgsample.sampling.postgres.generators import rand48_source, xoroshiro_source
from pgsample.sampling.postgres.repeats import uniform_subset
from pgsample.sampling.postgres.skips import Z_THRESHOLD
from pgsample.sampling.postgres.two_stage import choose_blocks, choose_rows

STAGES = [
    (choose_blocks, xoroshiro_source),
    (choose_blocks, rand48_source),
    (choose_rows, xoroshiro_source),
    (choose_rows, rand48_source),
    (uniform_subset, xoroshiro_source),
]


def as_sampler(choose, start):
    source = start(7)
    return lambda items, k, rng: choose(source, k, len(items))


@pytest.mark.parametrize(("choose", "start"), STAGES)
@pytest.mark.parametrize(("n", "k"), [(100, 10), (500, 2)], ids=["X", "Z"])
def test_each_item_is_equally_likely(choose, start, n, k):
    assert marginal_test(as_sampler(choose, start), n, k, runs=20_000).passed


@pytest.mark.parametrize(("choose", "start"), STAGES)
def test_each_subset_is_equally_likely(choose, start):
    assert joint_test(as_sampler(choose, start), 6, 3, runs=20_000).passed


@pytest.mark.parametrize("start", [xoroshiro_source, rand48_source])
def test_each_pair_is_equally_likely_under_algorithm_z(start):
    n = int(2 * 2 * Z_THRESHOLD)
    assert joint_test(as_sampler(choose_rows, start), n, 2, runs=80_000).passed


def test_two_stage_sample_is_fair_to_each_row_but_not_to_each_subset():
    source, rows_per_block = xoroshiro_source(7), 2

    def two_stage(items, k, rng):
        blocks = choose_blocks(source, k, len(items) // rows_per_block)
        rows = (blocks[:, None] * rows_per_block + np.arange(rows_per_block)).ravel()
        return rows[choose_rows(source, k, len(rows))]

    assert inclusion_test(two_stage, [2 / 8] * 8, 2).passed
    result = joint_test(two_stage, 8, 2)
    assert result.p_value < 1e-20
    # Block 0 is read in half of the runs, and then one pair in six is its own. Uniform: 1/28.
    assert result.observed[result.cells.index((0, 1))] / result.runs == pytest.approx(
        1 / 12, abs=0.01
    )
