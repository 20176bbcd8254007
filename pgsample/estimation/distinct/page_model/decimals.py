"""Doubles that are prices or measurements, as the whole numbers of their last digit."""

from dataclasses import replace

import numpy as np

from pgsample.estimation.distinct.page_model.sample import PageSample
from pgsample.estimation.distinct.page_model.sort_order import ranked_rows

_MOST_TRIED = 200
_SCALES = 10.0 ** np.arange(9)[:, None]
_LARGEST = 2.0**40


def as_integers(sample: PageSample) -> PageSample:
    """The sample with those numbers for its values or, if there are none, with its sort order."""
    numbers = sample.values.view(np.float64)
    with np.errstate(all="ignore"):  # NaN and the infinities fail every test
        tried = numbers[:: 1 + len(numbers) // _MOST_TRIED]
        # A value of the type real is only as near to its decimal as 24 bits allow.
        is_real = (tried.astype(np.float32) == tried).all()
        scaled = tried * _SCALES
        margin = np.minimum(np.abs(scaled) * (2.0**-23 if is_real else 2.0**-50), 0.05)
        fits = (np.abs(scaled - np.rint(scaled)) <= margin).all(axis=1)
        whole = np.rint(numbers * _SCALES[fits.argmax()])
        if fits.any() and (np.abs(whole) < _LARGEST).all():
            return replace(sample, values=whole.astype(np.int64), ordered=True, floats=False)
    return replace(sample, ranked=ranked_rows(sample, numbers))
