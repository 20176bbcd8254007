"""Faults now, against those in a JSON report that was saved earlier."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pgsample.errors import UsageError
from pgsample.estimation.verdict import FAULT_FACTOR, factor_apart
from pgsample.formats import SCHEMA_VERSION
from pgsample.text_files import read_text

MAX_BASELINE_BYTES = 100_000_000
# Both errors rest on samples, so a smaller rise is noise.
_WORSE_FACTOR = 1.5
_MOVED_FACTOR = 1.25

Key = tuple[str, str]  # a table and a column


@dataclass(frozen=True)
class Faults:
    """`errors` are those of the faulty columns. A column of None stands for a table's others."""

    errors: dict[Key, float]
    cleared: frozenset[tuple[str, str | None]]
    doubtful: frozenset[Key]
    judged: dict[Key, float]  # the planner's figure, for the faulty columns
    sampled: dict[Key, float]  # and for those that a scan found healthy on some of the pages

    def clears(self, key: Key, was_judged: float | None) -> bool:
        """With the planner's figure as it was, a sample may just have missed the fault."""
        if key in self.sampled and not _has_moved(was_judged, self.sampled[key]):
            return False
        return key not in self.doubtful and not self.cleared.isdisjoint([key, (key[0], None)])


def _has_moved(was: float | None, now: float) -> bool:
    return was is not None and (factor_apart(was, now) >= _MOVED_FACTOR or was == 0 < now)


@dataclass(frozen=True)
class BaselineChange:
    table: str
    column: str
    change: Literal["new", "worse", "known", "gone"]
    was: float | None
    error: float | None


def read_baseline(path: str | os.PathLike[str]) -> Faults:
    text = read_text(Path(path), MAX_BASELINE_BYTES)
    try:
        fields = json.loads(text)
        if fields["schema_version"] > SCHEMA_VERSION:
            raise UsageError(
                f"{path} has schema version {fields['schema_version']}, and this pgsample reads up "
                f"to {SCHEMA_VERSION}; upgrade it or save a new baseline."
            )
        return _faults(fields)
    except UsageError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise UsageError(
            f"{path} is not a whole JSON result of report, scan, compare or forecast; "
            "save one with --format json -o FILE."
        ) from None


def changes_since(
    result: Any, baseline: str | os.PathLike[str] | Faults | None = None
) -> tuple[BaselineChange, ...]:
    """Each fault of a report, scan, comparison or forecast, and each that has gone since.

    With no baseline, every fault is new. One that was not checked closely enough has not gone.
    """
    now = _faults(asdict(result))
    if baseline is not None and not isinstance(baseline, Faults):
        baseline = read_baseline(baseline)
    before, judged = (baseline.errors, baseline.judged) if baseline else ({}, {})
    changes = []
    for key, error in sorted(now.errors.items(), key=lambda item: -item[1]):
        was = before.get(key)
        worse = was is not None and error > _WORSE_FACTOR * was
        changes.append(
            BaselineChange(*key, "worse" if worse else "known" if was else "new", was, error)
        )
    gone = (key for key in before if key not in now.errors and now.clears(key, judged.get(key)))
    return (*changes, *(BaselineChange(*key, "gone", before[key], None) for key in gone))


def fails(changes: Sequence[BaselineChange], factor: float) -> bool:
    return any(c.change in ("new", "worse") and (c.error or 0) >= factor for c in changes)


def _faults(fields: dict[str, Any]) -> Faults:
    errors: dict[Key, float] = {}
    cleared: set[tuple[str, str | None]] = set()
    doubtful, judged = set(), {}
    if "findings" in fields:
        if fields["dry_run"]:
            raise UsageError("A dry run has no findings to compare; leave out --dry-run.")
        cleared = {(t["table"], None) for t in fields["tables"] if t["state"] != "not_checked"}
        cleared -= {(t["table"], None) for t in fields["not_checked"]}
    for table, column, status, error, figure in _verdicts(fields):
        key = str(table), str(column)
        if status == "faulty":
            errors[key] = max(float(error), FAULT_FACTOR, errors.get(key, 0))
            judged[key] = float(figure)
        elif status == "healthy":
            cleared.add(key)
        else:
            doubtful.add(key)
    sampled = {(s["table"], s["column"]): s["judged"] for s in fields.get("sampled", ())}
    return Faults(errors, frozenset(cleared), frozenset(doubtful), judged, sampled)


def _verdicts(fields: dict[str, Any]) -> Iterator[tuple[str, str, str, Any, Any]]:
    if "findings" in fields:
        for finding in (*fields["findings"], *fields["uncertain"]):
            for part in (finding, *finding["partitions"]):
                yield part["table"], part["column"], part["status"], part["error"], part["judged"]
        return
    for column in fields["columns"]:
        key = fields["table"], column["name"]
        if "statistics" not in column:
            yield *key, column["status"], column["error"], column["judged"]
        for figure in column.get("statistics", ()):
            # A comparison knows no real count, so its fault is a stale figure.
            if figure["name"] == "n_distinct" and figure["within"] is not None:
                error = factor_apart(figure["stored"], figure["emulated"]["median"])
                stale = not figure["within"] and error >= FAULT_FACTOR
                yield *key, "faulty" if stale else "healthy", error, figure["stored"]
