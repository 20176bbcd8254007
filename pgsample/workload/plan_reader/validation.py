"""Checks a plan, so that its users need not.

Every node then has a Node Type, Plan Rows and Total Cost, and the inputs that its type needs. Each
key in keys.py has its type where present. Actual Rows and Actual Loops are on all nodes or none.
"""

import re
import sys
from typing import Any

from pgsample.workload.plan_reader import keys
from pgsample.workload.plan_reader.refusals import (
    MOST_DEPTH,
    MOST_NODES,
    damaged,
    too_large,
    without_estimates,
)

# No server writes these, and none would take them as a parameter.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def validated(plan: Any) -> dict[str, Any]:
    if not isinstance(plan, dict) or not isinstance(plan.get("Plan"), dict):
        raise damaged('its JSON has no "Plan" object')
    for key, is_valid in [
        ("Query Text", _is_text),
        ("Planning Time", _is_number),
        ("Execution Time", _is_number),
    ]:
        if key in plan and not is_valid(plan[key]):
            raise damaged(f"its {key} is not valid")
    ran = "Actual Rows" in plan["Plan"]
    waiting, nodes = [(plan["Plan"], 1)], 0
    while waiting:
        node, depth = waiting.pop()
        nodes += 1
        if depth > MOST_DEPTH:
            raise too_large(MOST_DEPTH, "levels of nodes")
        if nodes > MOST_NODES:
            raise too_large(MOST_NODES, "nodes a plan")
        _check_types(node, nodes)
        _check_parts(node, nodes, ran)
        waiting += [(child, depth + 1) for child in reversed(node.get("Plans", []))]
    return plan


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= sys.float_info.max


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not _NOT_TEXT.search(value)


def _check_types(node: dict[str, Any], number: int) -> None:
    for key, value in node.items():
        if key in keys.NUMBERS:
            valid = _is_number(value)
        elif key in keys.STRINGS:
            valid = _is_text(value)
        elif key in keys.BOOLEANS:
            valid = isinstance(value, bool)
        elif key in keys.LISTS:
            valid = isinstance(value, list) and all(map(_is_text, value))
        elif key in ("Plans", "Grouping Sets"):
            valid = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        else:
            continue
        if not valid:
            raise damaged(f"the {key} of node {number} is not valid")


def _check_parts(node: dict[str, Any], number: int, ran: bool) -> None:
    kind = node.get("Node Type", "")
    if kind and number == 1 and not node.keys() & {"Plan Rows", "Total Cost"}:
        raise without_estimates()
    needed = ["Node Type", "Plan Rows", "Total Cost"]
    needed += ["Actual Rows", "Actual Loops"] if ran else []
    needed += ["Join Type"] if kind in keys.JOINS else []
    needed += ["Relation Name", "Alias"] if kind in keys.TABLE_SCANS else []
    needed += ["Parent Relationship"] if number > 1 else []
    for key in needed:
        if key not in node:
            raise damaged(f"node {number} has no {key}")
    if not ran and node.keys() & {"Actual Rows", "Actual Loops"}:
        raise damaged("its first node has no Actual Rows")
    children = node.get("Plans", [])
    inputs = sum(child.get("Parent Relationship") not in keys.SUBPLANS for child in children)
    if inputs < keys.LEAST_INPUTS.get(kind, 0):
        raise damaged(f"node {number}, a {kind}, lacks an input")
    if kind in keys.JOINS and inputs > 2:
        raise damaged(f"node {number}, a {kind}, has more than two inputs")
