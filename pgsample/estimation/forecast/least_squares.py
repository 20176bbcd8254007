"""Non-negative least squares, by Lawson and Hanson's method.

Importing `scipy.optimize.nnls` would take a `scan` or `fix` of one table from 0.35 s to 0.55 s,
whether it is done on first use or in a thread while the server works.
"""

import numpy as np
from numpy.typing import NDArray

_TOLERANCE = 1e-10


def non_negative_least_squares(
    design: NDArray[np.float64], wanted: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Minimise |design @ x - wanted| over x >= 0. The columns should be of unit length."""
    solution, free = np.zeros(design.shape[1]), np.zeros(design.shape[1], bool)
    for _ in range(3 * len(solution)):
        residual = wanted - design @ solution
        gains = np.where(free, 0, design.T @ residual)
        best = int(np.argmax(gains))
        if gains[best] <= _TOLERANCE * np.linalg.norm(residual) or not residual.any():
            break
        free[best] = True
        while True:
            trial = np.zeros(len(solution))
            trial[free] = np.linalg.lstsq(design[:, free], wanted)[0]
            if solution[best] == 0 and free[best] and trial[best] <= 0:
                return solution  # the gain was rounding error
            blocking = np.flatnonzero(free & (trial <= 0))
            if not len(blocking):
                break
            # Go towards the trial until the first weight reaches zero, and hold that one there.
            steps = solution[blocking] / (solution[blocking] - trial[blocking])
            solution += steps.min() * (trial - solution)
            solution[blocking[np.argmin(steps)]] = 0
            free &= solution > 0
        solution = trial
    return solution
