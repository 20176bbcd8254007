"""`demo`: a report on a telling table, and a bad plan mended, on a server of its own."""

import os
from dataclasses import dataclass, replace
from typing import ClassVar

from pgsample.arguments import choose_seed
from pgsample.commands.fix import Fix, fix
from pgsample.commands.report import Report, report
from pgsample.postgres.connection.limits import Progress
from pgsample.postgres.scratch.demo import DEMO_QUERY, DEMO_TABLE, demo_database, time_demo_query


@dataclass(frozen=True)
class Demo(Report):
    """The report on the demo's table, and the fix that followed it.

    Attributes
    ----------
    fix : the fix that was applied
    query : a query whose plan the fix changes
    seconds_before : its time before the fix
    seconds_after : its time after the fix
    """

    command: ClassVar[str] = "demo"

    fix: Fix
    query: str
    seconds_before: float
    seconds_after: float


def demo(
    *, seed: int | None = None, pictures: bool = False, progress: Progress | None = None
) -> Demo:
    """Start a scratch server, load clustered, scattered and skewed columns, report and fix."""
    seed = choose_seed(seed)
    with demo_database() as dsn:
        found = report(dsn, DEMO_TABLE, seed=seed, pictures=pictures, progress=progress)
        before = time_demo_query(dsn)
        applied = fix(
            dsn,
            DEMO_TABLE,
            apply=True,
            queries=DEMO_QUERY,
            undo_file=os.devnull,
            seed=seed,
            progress=progress,
        )
        return Demo(
            **vars(found),
            fix=replace(applied, undo_file=None),
            query=DEMO_QUERY,
            seconds_before=before,
            seconds_after=time_demo_query(dsn),
        )
