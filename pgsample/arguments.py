"""Checks on what callers pass."""

import secrets
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from pgsample.errors import UsageError
from pgsample.option_names import option


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def positive_number(name: str, value: object, most: int) -> float:
    if not isinstance(value, Real) or not 0 < float(value) <= most:
        raise UsageError(f"{name} must be a number above 0 and at most {most:,}, not {value!r}.")
    return float(value)


def as_list(given: Any) -> list[Any]:
    """Nothing, one thing or several. An iterator would be spent by a second attempt."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def schema_patterns(schemas: object) -> list[str]:
    patterns = as_list(schemas)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise UsageError(f"{option('schemas')} must be names or patterns, not {schemas!r}.")
    return patterns


def choose_seed(seed: int | None) -> int:
    """The given seed or a fresh one, which the result records so that the run can be repeated."""
    return (
        secrets.randbelow(2**31)
        if seed is None
        else whole_number(option("seed"), seed, 0, 2**63 - 1)
    )
