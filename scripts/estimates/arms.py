"""The ways to treat a table, each measured after later plain runs of ANALYZE."""

import tempfile
import time
from collections.abc import Collection, Mapping
from dataclasses import astuple, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pgsample
from scripts.estimates.analyzing import Run, analyze
from scripts.estimates.best_pair import best_pair
from scripts.estimates.cache import Cache
from scripts.estimates.errors import Errors, errors_over
from scripts.estimates.outcomes import ColumnOutcome, Outcome, TableResult
from scripts.estimates.planner import Statistics
from scripts.estimates.settings import Setting, Settings, read_settings, restoring, write_settings
from scripts.estimates.spectra import true_spectra
from scripts.estimates.tables import indexed_copy, prepare_table

ARMS = ("analyze", "override", "target1000", "named", "indexed", "best")

_HIGHER_TARGETS = (200, 500, 1000)


class Trial:
    """The arms of one table."""

    def __init__(self, dsn: str, cache: Cache, runs: int, seed: int) -> None:
        self.dsn, self.cache, self.runs, self.seed = dsn, cache, runs, seed
        self.connection = cache.connection
        self.table = prepare_table(dsn, cache)
        self.spectra = true_spectra(cache, self.table)
        self.own = read_settings(self.connection, self.table)
        [(default,)] = self.connection.execute("SHOW default_statistics_target")
        self.default_target = int(default)

    def measure(self, arms: Collection[str]) -> TableResult:
        """Plain ANALYZE is always among the arms, as the others are set against it."""
        result = TableResult(self.cache.dataset, {s.column: s.distinct for s in self.spectra})
        columns = list(result.real_counts)
        treatments = {
            "analyze": lambda: self._by_hand(self.own),
            "override": lambda: self._fixed(self.table, columns=columns, remedy="override"),
            "target1000": lambda: self._by_hand(self._at_target(1000)),
            "named": lambda: self._fixed(self.table, columns=columns),
            "indexed": lambda: self._fixed(indexed_copy(self.cache, self.table, columns)),
            "best": lambda: self._best(result),
        }
        for arm in ARMS:
            if arm == "analyze" or arm in arms:
                result.arms[arm] = treatments[arm]()
        return result

    def _by_hand(self, settings: Settings) -> Outcome:
        return self._outcome(settings, self._cached_runs(settings), {})

    def _fixed(self, table: str, **options: Any) -> Outcome:
        with restoring(self.cache, table), tempfile.TemporaryDirectory() as folder:
            undo_file, start = Path(folder) / "undo.sql", time.perf_counter()
            fix = pgsample.fix(
                self.dsn, table, apply=True, undo_file=undo_file, seed=self.seed, **options
            )
            seconds = time.perf_counter() - start
            if fix.not_checked:
                raise pgsample.IncompleteError(f"{table}: {fix.not_checked[0].reason}")
            settings = read_settings(self.connection, table)
            # With no setting changed this is plain ANALYZE, and new runs would differ only by luck.
            runs = self._cached_runs(self.own) if settings == self.own else self._runs(table)
        remedies = {each.column: "declined" for each in fix.declined}
        remedies |= {each.column: each.remedy for each in fix.corrections}
        return replace(self._outcome(settings, runs, remedies), seconds=seconds)

    def _best(self, result: TableResult) -> Outcome:
        """Only faulty columns get a pair."""
        choices = [self.own, *map(self._at_target, _HIGHER_TARGETS)] if result.faulty else []
        tried = [(settings, self._cached_runs(settings)) for settings in choices]
        columns, pages = {}, result.arms["analyze"].pages
        for spectrum in self.spectra:
            if (column := spectrum.column) not in result.faulty:
                continue
            by_target = {self._target(settings[column]): runs for settings, runs in tried}
            key = f"best pair of {column}, {self._conditions(self.own)}"
            if self.cache.get(key) is None:
                stored = {target: _statistics(runs, column) for target, runs in by_target.items()}
                pair = best_pair(stored, spectrum, result.before(column).errors)
                self.cache.put(key, astuple(pair))
            *choice, errors = self.cache.get(key)
            columns[column] = ColumnOutcome(*choice, errors=Errors(*errors))
            pages = max(pages, by_target[columns[column].target][0]["pages"])
        return Outcome(columns, pages)

    def _at_target(self, target: int) -> Settings:
        return {column: Setting(target, None) for column in self.own}

    def _target(self, setting: Setting) -> int:
        return self.default_target if setting.target < 0 else setting.target

    def _conditions(self, settings: Settings) -> str:
        chosen = [(self._target(setting), setting.override) for setting in settings.values()]
        return f"{self.runs} runs on {self.connection.info.server_version} with {chosen}"

    def _runs(self, table: str) -> list[Run]:
        return [analyze(self.connection, table, self.spectra) for _ in range(self.runs)]

    def _cached_runs(self, settings: Settings) -> list[Run]:
        def run() -> list[Run]:
            with self.connection.transaction(force_rollback=True):
                write_settings(self.connection, self.table, settings)
                return self._runs(self.table)

        return self.cache.remember(self._conditions(settings), run)

    def _outcome(self, settings: Settings, runs: list[Run], remedies: Mapping[str, str]) -> Outcome:
        columns = {}
        for spectrum in self.spectra:
            column = spectrum.column
            stored = _statistics(runs, column)
            columns[column] = ColumnOutcome(
                remedy=remedies.get(column, "-"),
                target=self._target(settings[column]),
                override=settings[column].override,
                count=round(geometric_mean(each.groups for each in stored)),
                errors=errors_over(stored, spectrum),
            )
        return Outcome(columns, max(run["pages"] for run in runs))


def _statistics(runs: list[Run], column: str) -> list[Statistics]:
    return [Statistics(**run["statistics"][column]) for run in runs]
