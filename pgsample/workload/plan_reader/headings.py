"""A node's first line in a text plan, as ExplainNode in explain.c writes it."""

import re
from typing import Any

from pgsample.workload.plan_reader.quoting import unquote
from pgsample.workload.plan_reader.refusals import damaged, without_estimates

_NUMBER = r"\d{1,320}+(?:\.\d{1,20}+)?"
_FIGURES = re.compile(
    rf"\(cost=({_NUMBER})\.\.({_NUMBER}) rows=({_NUMBER}) width=(-?\d{{1,20}})\)"
    rf"(?: ++\((?:actual (?:time=({_NUMBER})\.\.({_NUMBER}) )?rows=({_NUMBER}) loops=({_NUMBER})"
    r"|(?P<never>never executed))\))?"
)
_FIGURE_KEYS = (
    "Startup Cost",
    "Total Cost",
    "Plan Rows",
    "Plan Width",
    "Actual Startup Time",
    "Actual Total Time",
    "Actual Rows",
    "Actual Loops",
)
_NAME = r'(?:"(?:[^"]|"")++"|[^\s".]++)'
_DESCRIPTION = re.compile(
    r"(?P<parallel>Parallel )?(?P<async>Async )?(?:(?P<mode>Partial|Finalize) )?"
    r"(?P<kind>[A-Z][\w-]*+(?: [A-Z][\w-]*+)*+)(?: \((?P<provider>[^()]*+)\))?"
    rf"(?: using (?P<index>{_NAME}))?"
    rf"(?: on (?:(?P<schema>{_NAME})\.)?(?P<name>{_NAME})(?: (?P<alias>{_NAME}))?)?"
)
_JOIN = re.compile(r"(Nested Loop|Hash|Merge)(?: (.+))? Join|(Nested Loop)")
_STRATEGIES = {
    "Aggregate": "Plain",
    "GroupAggregate": "Sorted",
    "HashAggregate": "Hashed",
    "MixedAggregate": "Mixed",
}
_WRITES = ("Insert", "Update", "Delete", "Merge")
# The key for the name after "on". Any other node names a relation there.
_NAME_KEYS = {
    "CTE Scan": "CTE Name",
    "WorkTable Scan": "CTE Name",
    "Function Scan": "Function Name",
    "Table Function Scan": "Table Function Name",
    "Named Tuplestore Scan": "Tuplestore Name",
    "Subquery Scan": "Alias",
    "Values Scan": "Alias",
}


def read_heading(text: str, line: int) -> dict[str, Any]:
    description, bracket, rest = text.rpartition("(cost=")
    if not bracket and text.endswith(")") and "(actual " in text:
        raise without_estimates()
    figures = _FIGURES.fullmatch(bracket + rest)
    parts = _DESCRIPTION.fullmatch(description.rstrip())
    if not figures or not parts:
        raise damaged(f"line {line} is not a whole node, with its name, cost and rows")
    node = _kind(parts)
    node |= _target(node["Node Type"], parts)
    for key, figure in zip(_FIGURE_KEYS, figures.groups(), strict=False):
        if figure is not None:
            node[key] = float(figure) if "." in figure else int(figure)
    if figures["never"]:
        node |= {"Actual Rows": 0, "Actual Loops": 0}
    return node


def _kind(parts: re.Match[str]) -> dict[str, Any]:
    kind = parts["kind"]
    first, _, rest = kind.partition(" ")
    node: dict[str, Any] = {
        "Node Type": kind,
        "Parallel Aware": bool(parts["parallel"]),
        "Async Capable": bool(parts["async"]),
    }
    if join := _JOIN.fullmatch(kind):
        method = join[1] or join[3]
        node["Node Type"] = method if method == "Nested Loop" else f"{method} Join"
        node["Join Type"] = join[2] or "Inner"
    elif kind in _STRATEGIES:
        node["Node Type"] = "Aggregate"
        node |= {"Strategy": _STRATEGIES[kind], "Partial Mode": parts["mode"] or "Simple"}
    elif first in ("SetOp", "HashSetOp"):
        strategy = "Sorted" if first == "SetOp" else "Hashed"
        node |= {"Node Type": "SetOp", "Strategy": strategy, "Command": rest}
    elif kind in _WRITES:
        node |= {"Node Type": "ModifyTable", "Operation": kind}
    elif first == "Foreign":
        node |= {"Node Type": "Foreign Scan", "Operation": "Select" if rest == "Scan" else rest}
    elif parts["index"]:
        node["Node Type"] = kind.removesuffix(" Backward")
        node["Scan Direction"] = "Backward" if kind.endswith(" Backward") else "Forward"
        node["Index Name"] = unquote(parts["index"])
    if parts["provider"]:
        node["Custom Plan Provider"] = parts["provider"]
    return node


def _target(node_type: str, parts: re.Match[str]) -> dict[str, str]:
    if not parts["name"]:
        return {}
    name = unquote(parts["name"])
    if node_type == "Bitmap Index Scan":
        return {"Index Name": name}
    target = {_NAME_KEYS.get(node_type, "Relation Name"): name}
    target["Alias"] = unquote(parts["alias"] or parts["name"])
    if parts["schema"]:
        target["Schema"] = unquote(parts["schema"])
    return target
