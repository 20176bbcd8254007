"""A sample of rows that were sorted once has the statistics of those rows alone."""

from dataclasses import asdict

import numpy as np
import pytest

from pgsample.estimation.analyze.column_stats import NULL, TOO_WIDE, CodedRows


@pytest.mark.parametrize("routine", ["scalar", "equality"])
@pytest.mark.parametrize("values", [1, 5, 200, 100_000])
@pytest.mark.parametrize("size", [1, 64, 700])
def test_a_sample_of_a_pool_is_as_good_as_its_rows(routine, values, size):
    rng = np.random.default_rng(values + size)
    codes = np.floor(values ** rng.random(3000)).astype(np.int64)
    codes[rng.random(3000) < 0.1] = NULL
    codes[rng.random(3000) < 0.02] = TOO_WIDE
    widths = rng.integers(1, 50, 3000) * (codes != NULL)
    rows = np.sort(rng.choice(3000, size, replace=False)).astype(np.int32)

    drawn = CodedRows(routine, codes, widths, -1, 10).stats(1e5, rows)
    alone = asdict(CodedRows(routine, codes[rows], widths[rows], -1, 10).stats(1e5))
    for name in ("common_rows", "bound_rows"):
        alone[name] = rows[alone[name]]
    np.testing.assert_equal(asdict(drawn), alone)

    compared = codes[rows][codes[rows] > NULL]
    if routine == "scalar" and len(compared) > 1:
        order = np.argsort(compared, kind="stable")
        expected = np.corrcoef(order, np.arange(len(order)))[0, 1]
        assert drawn.correlation == pytest.approx(expected, abs=1e-6)
        times = np.sort(np.bincount(compared))[::-1]
        assert drawn.common_counts.tolist() == times[: len(drawn.common_counts)].tolist()
