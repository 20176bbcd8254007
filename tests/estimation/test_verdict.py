"""The verdict on given figures, by the rules of docs/method.md."""

import pytest

from pgsample.estimation.distinct.counts import DistinctCount
from pgsample.estimation.spread import Spread
from pgsample.estimation.verdict import ColumnFigures, judge


def runs(median, width=1.1):
    return Spread(median, median / width, median * width)


def count(estimate, width=1.05):
    low, high = round(estimate / width), round(estimate * width)
    return DistinctCount(estimate, low, high, "pages", min(low, 1), 10**9)


def figures(stored, analyze, uniform, real, **others):
    real = count(real) if isinstance(real, int) else real
    return ColumnFigures(stored, runs(analyze), runs(uniform), real, **others)


CASES = {
    "right": (figures(1000, 1000, 1000, 1000), "healthy"),
    "under 2x": (figures(560, 560, 1000, 1000), "healthy"),
    "layout": (figures(100, 100, 1000, 1000), "faulty layout"),
    "skew": (figures(100, 100, 100, 1000), "faulty skew"),
    "both, the larger first": (figures(10, 10, 30, 1000), "faulty skew layout"),
    "two small factors": (figures(400, 400, 700, 1000), "faulty layout"),
    "too few repeats": (figures(5000, 5000, 5000, 1000), "faulty small_sample"),
    "not compared": (figures(5000, 5000, 5000, 5, assumed=True), "faulty type_rule"),
    "stale": (figures(100, 1000, 1000, 1000), "faulty stale"),
    "stale, and wrong afresh": (figures(10, 100, 1000, 1000), "faulty stale layout"),
    "override": (figures(100, 1000, 1000, 1000, override=100), "faulty override"),
    "override not yet stored": (figures(1000, 1000, 1000, 1000, override=5), "healthy"),
    "nothing stored": (figures(None, 100, 1000, 1000), "faulty layout"),
    "may see only NULL": (figures(0, 0, 0, 30, all_null_share=0.6), "faulty rare_values"),
    "zero is not one": (figures(0, 1, 1, 1), "faulty stale"),
    "all NULL": (figures(0, 0, 0, 0), "healthy"),
    "the interval reaches": (figures(450, 450, 1000, count(1000, 1.3)), "uncertain"),
    "the interval is wide": (figures(1000, 1000, 1000, count(1000, 3)), "uncertain"),
    "wide, but within 2x": (figures(1000, 1000, 1000, count(1000, 1.6)), "healthy"),
    "one unlucky run": (ColumnFigures(2500, runs(1100, 3), runs(1000), count(1000)), "healthy"),
    "past all luck": (ColumnFigures(4500, runs(1100, 5), runs(1000), count(1000)), "faulty layout"),
    "odd rows may hide": (figures(5, 5, 5, DistinctCount(5, 5, 40, "pages", 5, 900)), "uncertain"),
    "among values that recur": (
        figures(5, 5, 5, DistinctCount(5, 5, 40, "pages", 5, 900, all_recur=True)),
        "healthy",
    ),
    "no equality": (figures(0, 0, 0, None), "unknown"),
    "skipped, nothing stored": (figures(None, 9, 9, 1000, skipped=True), "unknown"),
    "skipped and wrong": (figures(9, 9, 9, 1000, skipped=True), "faulty stale"),
    "emptied": (figures(100, 0, 0, 0, no_rows=True), "healthy"),
}


@pytest.mark.parametrize(("given", "expected"), CASES.values(), ids=CASES)
def test_verdicts(given, expected):
    verdict = judge(given)
    assert [verdict.status, *verdict.causes] == expected.split()
