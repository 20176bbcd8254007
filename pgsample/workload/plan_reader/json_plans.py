"""Finds and decodes the JSON plans in a text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pgsample.workload.plan_reader.refusals import MOST_DEPTH, damaged, too_large

# No SQL starts a line so. The quote is that of a CSV field, as pgAdmin copies one.
JSON_START = re.compile(r'^ *+("?)(?=\[\s*+(?:\{|\Z)|\{\s*+(?:"|\Z))', re.MULTILINE)
_CSV_FIELD = re.compile(r'((?:[^"]++|"")*+)"')
_DECODER = json.JSONDecoder()


def read_json_plans(text: str, start: int, first_line: int) -> Iterator[Any]:
    while found := JSON_START.search(text, start):
        if not found[1]:
            value, start = _decode(text, found.end(), first_line)
        elif field := _CSV_FIELD.match(text, found.end()):
            # Keeps the lines before it, so that an error names the right one.
            before = "\n" * text.count("\n", 0, found.end())
            value, _ = _decode(before + field[1].replace('""', '"'), len(before), first_line)
            start = field.end()
        else:
            raise damaged("the quote before its JSON is never closed")
        for item in value if isinstance(value, list) else [value]:
            # Drivers and GUIs export the row, with the plan under the column's name.
            row = item.get("QUERY PLAN", item) if isinstance(item, dict) else item
            yield from row if isinstance(row, list) else [row]


def _decode(text: str, at: int, first_line: int) -> tuple[Any, int]:
    # The decoder's errors hold the whole text, so none is chained.
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        problem = damaged(f"its JSON breaks off at line {first_line + error.lineno - 1}")
    except ValueError:
        problem = damaged("its JSON has a number of thousands of digits")
    except RecursionError:
        problem = too_large(MOST_DEPTH, "levels of nodes")
    raise problem
