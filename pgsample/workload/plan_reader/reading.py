"""Tells plans from SQL, and reads them in whatever form they come."""

import re
from typing import Any

from pgsample.errors import UsageError
from pgsample.workload.plan_reader import refusals
from pgsample.workload.plan_reader.borders import bare_lines, unquoted
from pgsample.workload.plan_reader.json_plans import JSON_START, read_json_plans
from pgsample.workload.plan_reader.keys import LEAST_INPUTS, TABLE_SCANS
from pgsample.workload.plan_reader.log_entries import MESSAGE_START, LogEntry, log_entries
from pgsample.workload.plan_reader.quoting import blank_out_literals
from pgsample.workload.plan_reader.text_plans import is_node, read_text_plans
from pgsample.workload.plan_reader.validation import validated

_SQL_START = re.compile(
    r"[\s(]*+(?:--(?!-)|/\*|(?:select|with|explain|insert|update|delete|merge|values|table|set"
    r"|begin|prepare|create|do)\b(?! (?:on|join|append|scan|function scan|\w+ join)\b))",
    re.IGNORECASE,
)
_KINDS = "|".join([*LEAST_INPUTS, *TABLE_SCANS, "Append", "Result", r"[A-Z][a-z]+Aggregate"])
_NODE_WITHOUT_COSTS = re.compile(
    rf"^ *+(?:->  )?(?:{_KINDS}) \((?:actual|never) "
    rf"|(?:\A|QUERY PLAN)\s*+(?:{_KINDS})(?: on | using | *+$)",
    re.MULTILINE,
)
_OTHER_FORMAT = re.compile(r"^ *+(?:(?:- )?Plan: *+\+?$|<explain xmlns)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_HEADER = re.compile(r'^ *+"?QUERY PLAN"? *+$', re.MULTILINE)
_LOG_RECORD = re.compile(r'\b(?:LOG|ERROR|FATAL):  |,(?:LOG|ERROR),\w{5},|"error_severity":')


def is_plan(text: str) -> bool:
    """Whether the text is for `read_plans`, even if only to be refused there. False for SQL."""
    if len(text) > refusals.MOST_CHARACTERS or text.count("\n") > refusals.MOST_LINES:
        return True
    text = _normalized(text)
    if _SQL_START.match(text):
        # A comment or a string in SQL may well hold a plan.
        text = blank_out_literals(text)
    if MESSAGE_START.search(text) or _LOG_RECORD.search(text):
        return True
    lines = bare_lines(text)
    bare = "\n".join(lines)
    signs = (JSON_START, _HEADER, _OTHER_FORMAT, _NODE_WITHOUT_COSTS)
    return any(map(is_node, unquoted(lines))) or any(sign.search(bare) for sign in signs)


def read_plans(text: str) -> list[dict[str, Any]]:
    """The plans in psql's output or an auto_explain log, each like an item of EXPLAIN's JSON.

    There is at least one, and validation.py says what holds for each. In a log, "Execution Time"
    is the logged duration. Raises UsageError for damaged plans, and beyond refusals.py's limits.
    """
    if len(text) > refusals.MOST_CHARACTERS:
        raise refusals.too_large(refusals.MOST_CHARACTERS, "characters")
    text = _normalized(text)
    plans = [_read_entry(entry) for entry in log_entries(text)]
    if not plans and _LOG_RECORD.search(text) and "(cost=" not in text and '"Plan"' not in text:
        raise UsageError(
            "The log has no plans. Load auto_explain, set auto_explain.log_min_duration and "
            "auto_explain.log_analyze, and pass the log as the server wrote it."
        )
    return plans or _read(text, 1)


def _normalized(text: str) -> str:
    text = _COLOUR.sub("", text)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _read_entry(entry: LogEntry) -> dict[str, Any]:
    try:
        plan = _read(entry.body, entry.line)[0]
    except UsageError as error:
        cause = str(error).replace(refusals.RUN_AGAIN, "Take that entry out of the log.")
        raise UsageError(f"In the log's entry at line {entry.line}: {cause}") from None
    return plan | {"Execution Time": entry.milliseconds}


def _read(text: str, first_line: int) -> list[dict[str, Any]]:
    lines = bare_lines(text)
    bare, rows = "\n".join(lines), unquoted(lines)
    # JSON in a pasted command or a logged statement is a constant, and no plan.
    start = JSON_START.search(bare) if not any(map(is_node, rows)) else None
    if start:
        found = read_json_plans(bare, _after_command(bare, start.start()), first_line)
    else:
        found = read_text_plans(rows, first_line)
    if plans := [validated(plan) for plan in found]:
        return plans
    if _OTHER_FORMAT.search(bare):
        raise refusals.other_format()
    if _NODE_WITHOUT_COSTS.search("\n".join(rows)):
        raise refusals.without_estimates()
    raise UsageError(f"No plan was found in the input. {refusals.RUN_AGAIN}")


def _after_command(text: str, first_json: int) -> int:
    header = _HEADER.search(text)
    return max(header.start(), first_json) if header else first_json
