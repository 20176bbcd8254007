"""Whether each new override is written as a count or as a fraction of the rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgsample import defaults
from pgsample.diagnosis.distinct.insertion_order import read_timelines
from pgsample.diagnosis.fixes.remedies import Decision
from pgsample.diagnosis.samples.page_draws import draw_rounds
from pgsample.diagnosis.settings import Settings
from pgsample.estimation.distinct.growth import (
    Growth,
    LastingOverride,
    lasting_override,
    measure_growth,
)
from pgsample.estimation.verdict import is_close
from pgsample.postgres.catalog.tables import Table
from pgsample.postgres.connection.server import Server, share_out
from pgsample.postgres.heap.opening import read_table
from pgsample.postgres.heap.reader import Reader, joined

_MOST_PAGES = 6000
# Before this version, the planner multiplies a parent's fraction by the rows left after filters.
_PARENT_FRACTION_VERSION = 18
# Above this share ANALYZE stores a fraction itself, so that ours does no new harm.
_ANALYZES_OWN_FRACTION = 0.1


@dataclass(frozen=True)
class WrittenOverride:
    """An override as it is to be set, and the growth that it was chosen by."""

    lasting: LastingOverride
    growth: Growth | None


def write_overrides(
    server: Server, decisions: Sequence[Decision], form: defaults.Form, settings: Settings
) -> tuple[dict[Decision, WrittenOverride], int]:
    """The form of each override, and the pages that were read to tell how the columns grow.

    One that is not the real count stays a count, unless a fraction is asked for: the frequent
    values that it makes room for grow with the table, and their estimate then does too.
    """
    written: dict[Decision, WrittenOverride] = {}
    of_table: dict[Table, list[Decision]] = defaultdict(list)
    for decision in decisions:
        count, column = decision.remedy and decision.remedy.override, decision.column
        if count and is_close(column.count.estimate, count):
            of_table[column.table].append(decision)
        elif count:
            value = -float(f"{min(count / column.rows, 1):.4g}") if form == "fraction" else count
            written[decision] = WrittenOverride(LastingOverride(float(value), None), None)

    def measure(worker: Server, table: Table) -> int:
        def work(reader: Reader) -> int:
            rng, most = np.random.default_rng(settings.seed), min(settings.pages, _MOST_PAGES)
            rounds = draw_rounds(reader, most, rng, fewest_pages=most)
            columns = [decision.column.column for decision in of_table[table]]
            timelines = read_timelines(reader, columns, np.sort(joined(list(rounds))))
            for decision in of_table[table]:
                growth = measure_growth(timelines[decision.column.column])
                lasting = _lasting(decision, growth, form, server.major_version)
                written[decision] = WrittenOverride(lasting, growth)
            return reader.pages_read

        name = ("" if table.inherited else "ONLY ") + table.display_name
        return read_table(worker, name, work, settings.target)

    pages = share_out(server, "Measuring growth", list(of_table), measure)
    return written, sum(pages)


def _lasting(
    decision: Decision, growth: Growth, form: defaults.Form, version: int
) -> LastingOverride:
    assert decision.remedy is not None
    column, count = decision.column, decision.remedy.override or 0
    is_safe = version >= _PARENT_FRACTION_VERSION or count > _ANALYZES_OWN_FRACTION * column.rows
    may_be_fraction = is_safe or not column.table.inherited
    return lasting_override(growth, count, column.rows, form=form, may_be_fraction=may_be_fraction)
