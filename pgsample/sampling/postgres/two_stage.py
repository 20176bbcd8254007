"""ANALYZE's sampler on positions alone: choose blocks, then rows of those blocks."""

import math

import numpy as np
from numpy.typing import NDArray

from pgsample.sampling.jit import compiled
from pgsample.sampling.postgres.generators import GeneratorState, uniform
from pgsample.sampling.postgres.skips import draw_w, skip_s, skip_z


@compiled
def choose_blocks(source: GeneratorState, wanted: int, total: int) -> NDArray[np.int64]:
    """Choose min(wanted, total) of the blocks 0..total-1, ascending."""
    blocks = np.empty(min(wanted, total), np.int64)
    cursor = 0
    for chosen in range(len(blocks)):
        cursor += skip_s(source, wanted - chosen, total - cursor)
        blocks[chosen] = cursor
        cursor += 1
    return blocks


@compiled
def _fill_reservoir(source: GeneratorState, wanted: int, total: int) -> NDArray[np.int64]:
    slots = np.arange(min(wanted, total))
    w = draw_w(source, wanted)
    seen = wanted
    while seen < total:
        skip, w = skip_z(source, wanted, float(seen), w)
        seen += int(skip)
        if seen < total:
            slots[int(wanted * uniform(source))] = seen
            seen += 1
    return slots


def choose_rows(source: GeneratorState, wanted: int, total: int) -> NDArray[np.int64]:
    """The rows, of 0..total-1, that acquire_sample_rows keeps, ascending."""
    return np.sort(_fill_reservoir(source, wanted, total))


@compiled
def quota(sample_size: int, blocks: int, all_blocks: int, collected: int) -> int:
    """One member's share of a tree's sample; mirrors acquire_inherited_sample_rows."""
    if blocks == 0:
        return 0
    return min(int(np.rint(sample_size * float(blocks) / all_blocks)), sample_size - collected)


@compiled
def estimate_rows(live_rows: int, blocks_read: int, blocks: int) -> int:
    """ANALYZE's row count for one heap."""
    return math.floor(live_rows / blocks_read * blocks + 0.5) if blocks_read else 0
