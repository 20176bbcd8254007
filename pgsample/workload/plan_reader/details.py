"""The lines under a node's heading in a text plan. Buffers, memory and workers are left out."""

import re
from typing import Any

from pgsample.workload.plan_reader import keys
from pgsample.workload.plan_reader.quoting import is_balanced, split_list
from pgsample.workload.plan_reader.refusals import damaged

_COUNT = re.compile(r"\d{1,20}")
_TARGET_TABLE = re.compile(r"(?:Foreign )?(?:Insert|Update|Delete|Merge) on ")
_LABEL = re.compile(r"[A-Za-z][^:]{0,80}:(?: |$)")


def is_detail(text: str) -> bool:
    label = text.partition(": ")[0]
    return label in keys.EXPRESSIONS or label in keys.LISTS or label in keys.COUNTS


def add_detail(node: dict[str, Any], text: str, line: int) -> None:
    if not _LABEL.match(text) and not _TARGET_TABLE.match(text):
        raise damaged(f"line {line} is neither a node nor a detail of one")
    label, _, value = text.partition(":")
    value = value.strip()
    if label in keys.COUNTS:
        if not _COUNT.fullmatch(value):
            raise damaged(f"line {line} has no number for {label}")
        node[label] = int(value)
    elif label in keys.FLAGS:
        node[label] = value == "true"
    elif label in keys.EXPRESSIONS or label in keys.LISTS or label == "Hash Key":
        if not value or not is_balanced(value):
            raise damaged(f"the {label} on line {line} is not whole")
        if label in keys.EXPRESSIONS:
            node[label] = value
        else:
            _add_list(node, label, [] if value == "()" else split_list(value))


def _add_list(node: dict[str, Any], label: str, items: list[str]) -> None:
    """Only a second list of keys, or an odd one, tells GROUPING SETS from a plain GROUP BY."""
    plain = label == "Group Key" and items and not node.keys() & {"Group Key", "Grouping Sets"}
    if plain or label == "Output" or node["Node Type"] != "Aggregate":
        node[label] = items
    else:
        sets = node.setdefault("Grouping Sets", [])
        if "Group Key" in node:
            sets.append({"Group Keys": [node.pop("Group Key")]})
        if label == "Hash Key":
            sets.append({"Hash Keys": [items]})
        elif label != "Group Key":
            sets.append({label: items})
        elif sets and "Hash Keys" not in sets[-1]:
            sets[-1].setdefault("Group Keys", []).append(items)
        else:
            sets.append({"Group Keys": [items]})
