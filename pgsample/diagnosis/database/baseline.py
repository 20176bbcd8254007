"""Faults now, against those in a JSON report that was saved earlier."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pgsample.errors import UsageError
from pgsample.estimation.verdict import (
    FAULT_FACTOR,
    factor_apart,
    is_worth_acting_on,
    judge_against_runs,
)
from pgsample.formats import SCHEMA_VERSION
from pgsample.option_names import option
from pgsample.text_files import read_text

MAX_BASELINE_BYTES = 100_000_000
# Both errors rest on samples, so a smaller rise is noise.
_WORSE_FACTOR = 1.5
_MOVED_FACTOR = 1.25

_Key = tuple[str, bool, str]  # a table, `inherited`, and a column


@dataclass(frozen=True)
class Faults:
    """The verdicts of one result, as far as a comparison with another needs them."""

    errors: dict[_Key, float]  # of the faulty columns
    cleared: frozenset[tuple[str, bool, str | None]]  # None stands for a table's other columns
    doubtful: frozenset[_Key]
    judged: dict[_Key, float]  # the planner's figure, for the faulty columns
    sampled: dict[_Key, float]  # and for those that a scan found healthy on some of the pages

    def clears(self, key: _Key, was_judged: float | None) -> bool:
        """Whether a fault has gone. If the figure has not moved, a sample may have missed it."""
        if key in self.sampled and not _has_moved(was_judged, self.sampled[key]):
            return False
        return key not in self.doubtful and not self.cleared.isdisjoint([key, (*key[:2], None)])


def _has_moved(was: float | None, now: float) -> bool:
    return was is not None and (factor_apart(was, now) >= _MOVED_FACTOR or was == 0 < now)


@dataclass(frozen=True)
class BaselineChange:
    """What has become of a fault since the baseline.

    Attributes
    ----------
    table : the table's name, as SQL would write it
    column : the column's name
    change : "new", "worse", "known" or "gone"
    was : its error in the baseline
    error : its error today
    inherited : whether the figure covers the table's children or partitions too
    """

    table: str
    column: str
    change: Literal["new", "worse", "known", "gone"]
    was: float | None
    error: float | None
    inherited: bool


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
            f"save one with {option('format', 'json')}."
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
    gone = [key for key in before if key not in now.errors and now.clears(key, judged.get(key))]

    def change(key: _Key) -> BaselineChange:
        (table, inherited, column), was, error = key, before.get(key), now.errors.get(key)
        if was is None or error is None:
            return BaselineChange(table, column, "gone" if was else "new", was, error, inherited)
        worse = error > _WORSE_FACTOR * was
        return BaselineChange(table, column, "worse" if worse else "known", was, error, inherited)

    return tuple(map(change, [*sorted(now.errors, key=lambda key: -now.errors[key]), *gone]))


def fails(changes: Sequence[BaselineChange], factor: float) -> bool:
    return any(c.change in ("new", "worse") and (c.error or 0) >= factor for c in changes)


def _faults(fields: dict[str, Any]) -> Faults:
    errors: dict[_Key, float] = {}
    cleared: set[tuple[str, bool, str | None]] = set()
    doubtful, judged = set(), {}
    if "findings" in fields:
        if fields["dry_run"]:
            raise UsageError(
                f"A dry run has no findings to compare; leave out {option('dry_run')}."
            )
        cleared = {
            (t["table"], t["inherited"], None)
            for t in fields["tables"]
            if t["state"] != "not_checked"
        }
        cleared -= {(t["table"], t["inherited"], None) for t in fields["not_checked"]}
    for table, inherited, column, status, error, figure in _verdicts(fields):
        key = str(table), bool(inherited), str(column)
        if status == "faulty":
            errors[key] = max(float(error), FAULT_FACTOR, errors.get(key, 0))
            judged[key] = float(figure)
        elif status == "healthy":
            cleared.add(key)
        else:
            doubtful.add(key)
    # Only today's result is asked what it sampled, so a saved one need not say which set it was.
    sampled = {
        (s["table"], s.get("inherited", False), s["column"]): s["judged"]
        for s in fields.get("sampled", ())
    }
    return Faults(errors, frozenset(cleared), frozenset(doubtful), judged, sampled)


def _verdicts(fields: dict[str, Any]) -> Iterator[tuple[str, bool, str, str, Any, Any]]:
    if "findings" in fields:
        for finding in (*fields["findings"], *fields["uncertain"], *fields.get("pending", ())):
            for part in (finding, *finding["partitions"]):
                key = part["table"], part["inherited"], part["column"]
                yield *key, *_verdict(part)
        return
    for column in fields["columns"]:
        key = fields["table"], fields["inherited"], column["name"]
        if "statistics" not in column:
            yield *key, *_verdict(column)
        for figure in column.get("statistics", ()):
            if figure["name"] == "n_distinct" and figure["within"] is not None:
                stored, median = figure["stored"], figure["emulated"]["median"]
                status = judge_against_runs(stored, median, figure["within"])
                yield *key, status, factor_apart(stored, median), stored


def _verdict(diagnosis: dict[str, Any]) -> tuple[str, Any, Any]:
    """The status, error and judged figure. A fault with no harmless remedy raises no alarm."""
    status, impact = diagnosis["status"], diagnosis.get("impact") or {}
    if status == "faulty" and not is_worth_acting_on(status, impact.get("gain")):
        status = "healthy"
    return status, impact.get("severity", diagnosis["error"]), diagnosis["judged"]
