"""Builds the trees of text plans from their indentation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pgsample.workload.plan_reader.details import add_detail, is_detail
from pgsample.workload.plan_reader.headings import read_heading
from pgsample.workload.plan_reader.quoting import blank_out_literals, open_quote
from pgsample.workload.plan_reader.refusals import MOST_DEPTH, MOST_NODES, damaged, too_large

_NODE = re.compile(
    r"(?:-> ++)?[A-Z][\w-]*+(?: [A-Z][\w-]*+)*+(?: (?:on |using |\((?!cost=)).*?| *) \(cost=\d"
)
_SUBPLAN = re.compile(r"(InitPlan|SubPlan|CTE) ")
_SUMMARY_TIME = re.compile(r"(Planning|Execution) [Tt]ime: (\d{1,15}(?:\.\d{1,9})?) ms")
_WITH_MEMBERS = ("Append", "Merge Append", "BitmapAnd", "BitmapOr")
_QUERY_LABEL = "Query Text: "


@dataclass
class _OpenNode:
    node: dict[str, Any]
    column: int  # of its arrow
    inputs: int = 0
    subplan: str | None = None  # the label over its next child


def is_node(line: str) -> bool:
    return "(cost=" in line and _NODE.match(line.lstrip()) is not None


def read_text_plans(lines: list[str], first_line: int) -> Iterator[dict[str, Any]]:
    """Every plan in the lines. Prompts, commands and footers around them are passed over."""
    at, query = _query_text(lines)
    plan: dict[str, Any] = {}
    while at < len(lines):
        text = lines[at].strip()
        if text.startswith("->") and (plan or is_node(text)):
            raise damaged(f"the node on line {first_line + at} has lost its parent or indentation")
        if is_node(text):
            if plan:
                yield plan
            root, at = _read_tree(lines, at, first_line)
            plan, query = query | {"Plan": root}, {}
            continue
        if plan and is_detail(text):
            raise damaged(f"line {first_line + at} has lost its node or indentation")
        if plan and (time := _SUMMARY_TIME.match(text)):
            plan[f"{time[1]} Time"] = float(time[2])
        at += 1
    if plan:
        yield plan


def _query_text(lines: list[str]) -> tuple[int, dict[str, str]]:
    """Where the plan starts, and the statement that auto_explain put before it."""
    start = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if not lines[start].lstrip().startswith(_QUERY_LABEL):
        return 0, {}
    # The statement may hold a plan of its own, in a comment or a string.
    code = blank_out_literals("\n".join(lines[start:])).split("\n")
    for end, line in enumerate(code[1:], start + 1):
        if "(cost=" in line:
            text = "\n".join(lines[start:end]).strip().removeprefix(_QUERY_LABEL)
            return end, {"Query Text": text.partition("\nQuery Parameters: ")[0]}
    return 0, {}


def _read_tree(lines: list[str], at: int, first_line: int) -> tuple[dict[str, Any], int]:
    # One more than the root's column: a pasted plan often lacks the space before its first line.
    margin = _indent(lines[at]) + 1
    text, following = _whole_line(lines, at, first_line)
    root = read_heading(text, first_line + at)
    path, nodes, at = [_OpenNode(root, margin)], 1, following
    while at < len(lines):
        if not lines[at].strip():
            at += 1
            continue
        column, line = _indent(lines[at]), first_line + at
        if column <= margin or lines[at].strip() == "QUERY PLAN":
            break
        text, at = _whole_line(lines, at, first_line)
        while path[-1].column >= column:
            _close(path.pop())
        parent = path[-1]
        if text.startswith("->"):
            node = read_heading(text[2:].lstrip(), line)
            if node.get("Actual Loops") == 0 and "Actual Total Time" in root:
                node |= {"Actual Startup Time": 0.0, "Actual Total Time": 0.0}
            _attach(node, parent)
            path.append(_OpenNode(node, column))
            nodes += 1
            if len(path) > MOST_DEPTH:
                raise too_large(MOST_DEPTH, "levels of nodes")
            if nodes > MOST_NODES:
                raise too_large(MOST_NODES, "nodes a plan")
        elif is_node(text):
            raise damaged(f"the node on line {line} has lost its arrow")
        elif _SUBPLAN.match(text):
            parent.subplan = text
        elif "Plans" in parent.node and is_detail(text):
            raise damaged(f"line {line} has lost its node or indentation")
        else:
            add_detail(parent.node, text, line)
    for unfinished in path:
        _close(unfinished)
    return root, at


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _whole_line(lines: list[str], at: int, first_line: int) -> tuple[str, int]:
    """The line with those that a constant in it runs over, and the index of the next."""
    end, quote = at + 1, open_quote(lines[at])
    while quote:
        if end == len(lines):
            raise damaged(f"a quote on line {first_line + at} is never closed")
        quote = open_quote(lines[end], quote)
        end += 1
    return "\n".join(lines[at:end]).strip(), end


def _attach(node: dict[str, Any], parent: _OpenNode) -> None:
    parent.node.setdefault("Plans", []).append(node)
    if parent.subplan:
        relationship = "SubPlan" if parent.subplan.startswith("SubPlan") else "InitPlan"
        node["Subplan Name"], parent.subplan = parent.subplan, None
    else:
        parent.inputs += 1
        if parent.node["Node Type"] in _WITH_MEMBERS:
            relationship = "Member"
        elif parent.node["Node Type"] == "Subquery Scan":
            relationship = "Subquery"
        else:
            relationship = "Outer" if parent.inputs == 1 else "Inner"
    node["Parent Relationship"] = relationship


def _close(finished: _OpenNode) -> None:
    if finished.subplan:
        raise damaged("a subplan has a name but no nodes")
