"""The extended ndistinct statistics of one sample; mirrors ndistinct_for_combination."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pgsample.diagnosis.samples.batches import in_batches
from pgsample.diagnosis.samples.two_stage import TwoStageSample
from pgsample.estimation.analyze.n_distinct import haas_stokes
from pgsample.postgres.catalog.groups import read_groups
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.heap.codes import read_codes
from pgsample.postgres.heap.reader import Reader

_MOST_CELLS = 6_000_000


@dataclass(frozen=True)
class GroupStats:
    """The distinct count that extended statistics hold for a group of columns.

    Attributes
    ----------
    name : the group as SQL would write it, such as "(city, zip)"
    members : the names of its columns
    inherited : whether the count includes the table's children
    n_distinct : the estimated number of distinct combinations
    """

    name: str
    members: tuple[str, ...]
    inherited: bool
    n_distinct: int


def group_statistics(
    reader: Reader, table: Table, sample: TwoStageSample, analyzed: Sequence[Column]
) -> Iterator[GroupStats]:
    """Each group's count in the sample. NULL is a value like any other, and none is too wide."""
    groups = [group.column for group in read_groups(reader.snapshot, table, analyzed)]
    for batch in in_batches(groups, sample.rows, _MOST_CELLS):
        _, read = read_codes(reader, "Reading groups", sample.slices, batch)
        for group, codes in zip(batch, read, strict=True):
            _, times = np.unique(codes.values, return_counts=True)
            count = haas_stokes(sample.rows, len(times), int(np.sum(times == 1)), sample.total_rows)
            members = tuple(member.name for member in group.members)
            yield GroupStats(group.name, members, table.inherited, count)
