import numpy as np
import pytest
from scipy.optimize import nnls

from pgsample.estimation.forecast.least_squares import non_negative_least_squares


@pytest.mark.parametrize("shape", [(30, 10), (30, 100)])
def test_the_fit_is_as_good_as_scipys(shape):
    rng = np.random.default_rng(1)
    for _ in range(20):
        design, wanted = rng.random(shape) ** 4, rng.normal(1, 1, shape[0])
        design /= np.linalg.norm(design, axis=0)
        solution = non_negative_least_squares(design, wanted)
        assert solution.min() >= 0
        assert np.linalg.norm(design @ solution - wanted) == pytest.approx(nnls(design, wanted)[1])
