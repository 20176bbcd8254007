"""The statements that change how a column is analyzed, and those that change it back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pgsample.postgres.catalog.coverage import NewStatistics
from pgsample.postgres.catalog.groups import StatisticsObject
from pgsample.postgres.catalog.tables import Column, Table
from pgsample.postgres.connection.server import Server
from pgsample.postgres.connection.session import packaged_query
from pgsample.postgres.quoting import script_literal, script_name, set_statements

RunSettings = dict[str, str | int]

RESET = 0.0
ANALYZE_ONLY_VERSION = 18


@dataclass(frozen=True, eq=False)
class ColumnChange:
    """A new n_distinct option or target for a column; None leaves that setting as it is.

    A group's target is that of its `statistics`, or else of its `new_statistics`.
    """

    table: Table
    root: int  # the partitioned table that `table` is part of, or its own OID
    column: Column
    option: str  # that `n_distinct` is for
    statistics: StatisticsObject | None = None
    n_distinct: float | None = None
    target: int | None = None
    analyze: bool = True
    whole_table: bool = False  # ANALYZE names no columns, and so renews the indexes' expressions
    new_statistics: NewStatistics | None = None  # to create on the group's columns

    @property
    def column_names(self) -> list[str]:
        """The columns that ANALYZE must renew for the figure to change."""
        columns = self.statistics.columns if self.statistics else self.column.members
        return [c.name for c in columns or [self.column]]


def option_name(inherited: bool) -> str:
    return "n_distinct_inherited" if inherited else "n_distinct"


def fix_statements(changes: Sequence[ColumnChange], *, atomic: bool) -> list[str]:
    statements = []
    for change in changes:
        option = change.option
        if change.new_statistics:
            statements.append(_create_statistics(change, change.new_statistics))
        if change.n_distinct == RESET:
            statements.append(_alter(change, f"RESET ({option})"))
        elif change.n_distinct is not None:
            value = np.format_float_positional(change.n_distinct, trim="-")
            statements.append(_alter(change, f"SET ({option} = {value})"))
        if change.target is not None:
            statements.append(_set_target(change, change.target))
    return _then_analyze(statements, changes, atomic)


def undo_statements(server: Server, changes: Sequence[ColumnChange], *, atomic: bool) -> list[str]:
    """The statements that take the changes back. Options get their very text and order."""
    if not changes:
        return []
    rows = server.fetch(packaged_query("maintenance/options", [c.table.oid for c in changes]))
    options = {(row.table, row.number): dict(o.split("=", 1) for o in row.options) for row in rows}
    statements = []
    for change in changes:
        if change.n_distinct is not None:
            option = change.option
            were = options.get((change.table.oid, change.column.number), {})
            if option not in were:
                statements.append(_alter(change, f"RESET ({option})"))
            if were:
                listed = ", ".join(
                    f"{name} = {script_literal(text)}" for name, text in were.items()
                )
                statements.append(_alter(change, f"SET ({listed})"))
        if change.new_statistics:
            name = script_name(change.table.schema, change.new_statistics.name)
            statements.append(f"DROP STATISTICS IF EXISTS {name}")
        if change.target is not None and (change.statistics or not change.new_statistics):
            was = (change.statistics or change.column).own_target
            statements.append(_set_target(change, -1 if was is None else was))
    return _then_analyze(statements, changes, atomic)


def analyzed_columns(changes: Iterable[ColumnChange]) -> dict[int, list[str]]:
    """The columns to analyze, by table. With no list, ANALYZE would renew unjudged ones too."""
    names: dict[int, list[str]] = {}
    for change in changes:
        if change.analyze:
            names.setdefault(change.table.oid, []).extend(change.column_names)
    return {oid: list(dict.fromkeys(listed)) for oid, listed in names.items()}


def analyze_statement(
    table: Table, column_names: Sequence[str] | None, *, only: bool = False
) -> str:
    name = "ONLY " * only + script_name(table.schema, table.name)
    listed = "" if column_names is None else f" ({', '.join(map(script_name, column_names))})"
    return f"ANALYZE {name}{listed}"


def run_settings(lock_timeout: float, target: int | None = None) -> RunSettings:
    """The settings that a fix runs under."""
    timeout: RunSettings = {"lock_timeout": f"{math.ceil(lock_timeout * 1000)}ms"}
    return timeout | ({"default_statistics_target": target} if target else {})


def setting_statements(settings: RunSettings, *, local: bool) -> tuple[list[str], list[str]]:
    """The statements that make the settings, and those that take them back."""
    command = "SET LOCAL" if local else "SET"
    resets = [f"{command} {name} TO DEFAULT" for name in settings]
    return set_statements(settings, local=local), resets


def as_script(statements: Sequence[str], settings: RunSettings, *, atomic: bool) -> str:
    """Plain SQL that any client can run: one transaction, or else one for each statement."""
    if not statements:
        return ""
    if not all(map(str.isascii, statements)):
        settings = settings | {"client_encoding": "UTF8"}
    opening, closing = setting_statements(settings, local=atomic)
    if atomic:
        opening, closing = ["BEGIN", *opening], ["COMMIT"]
    return "".join(f"{statement};\n" for statement in (*opening, *statements, *closing))


def _alter(change: ColumnChange, action: str) -> str:
    table, column = script_name(change.table.schema, change.table.name), change.column.name
    return f"ALTER TABLE ONLY {table} ALTER COLUMN {script_name(column)} {action}"


def _create_statistics(change: ColumnChange, new: NewStatistics) -> str:
    """IF NOT EXISTS lets a script that stopped midway be run again."""
    table, columns = change.table, ", ".join(script_name(c.name) for c in change.column.members)
    return (
        f"CREATE STATISTICS IF NOT EXISTS {script_name(table.schema, new.name)} "
        f"({', '.join(new.kinds)}) ON {columns} FROM {script_name(table.schema, table.name)}"
    )


def _set_target(change: ColumnChange, target: int) -> str:
    if statistics := change.statistics or change.new_statistics:
        schema = (change.statistics or change.table).schema
        name = script_name(schema, statistics.name)
        return f"ALTER STATISTICS {name} SET STATISTICS {target:d}"
    if index := change.column.index:
        name = script_name(index.schema, index.name)
        return f"ALTER INDEX {name} ALTER COLUMN {index.position:d} SET STATISTICS {target:d}"
    return _alter(change, f"SET STATISTICS {target:d}")


def _then_analyze(
    statements: Sequence[str], changes: Sequence[ColumnChange], atomic: bool
) -> list[str]:
    """The statements, each once, and then the ANALYZE that makes them count.

    Before version 17, a transaction's ANALYZE takes an index's old target from the cache. Rolling
    back a second ALTER INDEX drops that entry.
    """
    once = list(dict.fromkeys(statements))
    again = [statement for statement in once if atomic and statement.startswith("ALTER INDEX")]
    if again:
        once += [
            "SAVEPOINT reload_index",
            *again,
            "ROLLBACK TO reload_index",
            "RELEASE reload_index",
        ]
    return [*once, *_analyze(changes)]


def _analyze(changes: Sequence[ColumnChange]) -> list[str]:
    """An ANALYZE for each table, parents first. A partitioned one's serves its partitions too."""
    columns, statements = analyzed_columns(changes), []
    whole = {change.table.oid for change in changes if change.whole_table}
    in_order = sorted((c for c in changes if c.analyze), key=lambda c: not c.table.inherited)
    for oid, change in {c.table.oid: c for c in in_order}.items():
        by_root = change.root != oid and set(columns[oid]).issubset(columns.get(change.root, ()))
        if oid in whole or not by_root:
            statements.append(
                analyze_statement(change.table, None if oid in whole else columns[oid])
            )
    return statements
