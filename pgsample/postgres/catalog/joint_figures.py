"""The text of pg_ndistinct and pg_dependencies, whose form changed in version 19."""

import json
import re
from typing import Any


def joint_figures(text: str | None) -> dict[tuple[int, ...], Any]:
    """The figures by their columns' numbers. A dependent column is last; an expression negative."""
    printed = json.loads(text or "[]")
    if isinstance(printed, dict):  # with keys such as "1, 2" and "1, 2 => 3"
        return {tuple(map(int, re.findall(r"-?\d+", key))): f for key, f in printed.items()}
    return dict(map(_entry, printed))


def _entry(item: dict[str, Any]) -> tuple[tuple[int, ...], Any]:
    if "dependency" in item:
        return (*item["attributes"], item["dependency"]), item["degree"]
    return tuple(item["attributes"]), item["ndistinct"]
