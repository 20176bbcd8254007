"""Which rows of a table a user's sample holds."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from pgsample.diagnosis.samples.uniform import has_ring, slots_worth_drawing, uniform_rows
from pgsample.postgres.catalog.tables import Column
from pgsample.postgres.heap.positions import count_rows, locate_through
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import PageSlice, RowSlice, pages_at

Method = Literal["uniform", "two-stage"]
MAX_ROWS = 1_000_000
_MOST_PASSES = 1  # draws overlap, so they can cost more than reading every page


def sample_rows_of(
    reader: Reader, k: int, seed: int, method: Method = "uniform", keep: Sequence[Column] = ()
) -> list[RowSlice]:
    """The rows. A uniform sample may read the codes of the columns to `keep` on its way."""
    table = reader.table
    if not k or not table.pages:
        return []
    if method == "two-stage":
        return _two_stage_rows(reader, k, seed)
    # Too high a guess costs another attempt; too low a guess could list every row of the table.
    expected = table.planner_rows or table.pages * table.max_rows_per_page / 2
    expected, rng = max(expected, table.pages), np.random.default_rng(seed)
    slots = slots_worth_drawing(reader, k, expected, rng, most_passes=_MOST_PASSES)
    return uniform_rows(reader, k, rng, expected, slots, keep, _MOST_PASSES)


def _two_stage_rows(reader: Reader, k: int, seed: int) -> list[RowSlice]:
    """A two-stage sample of all pages as one heap: ANALYZE's quotas go unfilled on small heaps."""
    from pgsample.sampling.postgres import (
        generators,  # loads Numba
        two_stage,
    )

    table = reader.table
    sources = generators.sampler_sources(seed, reader.snapshot.server.major_version)
    pages = pages_at(table.heaps, two_stage.choose_blocks(next(sources), k, table.pages))
    if has_ring(reader, k / table.pages, _MOST_PASSES):
        # Any uniform choice of as many pages of each heap is as good.
        rng = np.random.default_rng(seed)
        pages = [
            PageSlice(p.heap, reader.ring_of(p.heap).choose(p.heap, len(p.items), rng))
            for p in pages
            if len(p.items)
        ]
    counted = count_rows(reader, [part for part in pages if len(part.items)])
    rows = two_stage.choose_rows(next(sources), k, sum(part.rows for part in counted))
    return locate_through(reader, counted, rows)
