"""The very rows that a seeded ANALYZE samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from pgsample.postgres.catalog.tables import Heap
from pgsample.postgres.heap.positions import CountedPages, count_rows, locate_rows
from pgsample.postgres.heap.reader import Reader
from pgsample.postgres.heap.slices import PageSlice, RowSlice
from pgsample.sampling.postgres.generators import GeneratorState, sampler_sources
from pgsample.sampling.postgres.two_stage import choose_blocks, choose_rows, estimate_rows, quota

# What decides a member's pages: the heap, its quota, and how many seeds were used before it.
_Key = tuple[Heap, int, int]


@dataclass(frozen=True)
class TwoStageSample:
    """The rows that ANALYZE samples, and its estimate of the table's rows."""

    slices: list[RowSlice]
    total_rows: int

    @property
    def rows(self) -> int:
        return sum(len(part.items) for part in self.slices)


def two_stage_sample(
    reader: Reader, heaps: Sequence[Heap], size: int, seed: int, heaps_before: int = 0
) -> TwoStageSample:
    """The sample of an ANALYZE that has already sampled `heaps_before` heaps, with two seeds each.

    A member's quota depends on how many rows the members before it gave. So plan as if each will
    fill its own, count all the planned pages at once, and plan again until nothing is new.
    """
    all_pages = sum(heap.pages for heap in heaps)
    counted: dict[_Key, CountedPages] = {}
    while True:
        version = reader.snapshot.server.major_version
        sources = islice(sampler_sources(seed, version), 2 * heaps_before, None)
        members: list[tuple[_Key, int, GeneratorState]] = []
        missing, collected = {}, 0
        for heap in heaps:
            if wanted := quota(size, heap.pages, all_pages, collected):
                block_source, row_source = next(sources), next(sources)
                key = heap, wanted, len(members)
                members.append((key, wanted, row_source))
                if key not in counted:
                    missing[key] = PageSlice(heap, choose_blocks(block_source, wanted, heap.pages))
                collected += min(wanted, counted[key].rows) if key in counted else wanted
        if not missing:
            break
        counted |= zip(missing, count_rows(reader, list(missing.values())), strict=True)
    chosen = [
        (counted[key], choose_rows(source, wanted, counted[key].rows))
        for key, wanted, source in members
    ]
    total_rows = sum(
        estimate_rows(member.rows, len(member.counts), member.pages.heap.pages)
        for member, _ in chosen
    )
    return TwoStageSample(locate_rows(reader, chosen), total_rows)
