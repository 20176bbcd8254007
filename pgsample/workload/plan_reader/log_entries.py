"""Finds auto_explain's messages in a server log: stderr, csvlog or jsonlog.

The message itself is sought, and not the record around it, so log_line_prefix, the server's
language and the columns that each version added to csvlog do not matter.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pgsample.workload.plan_reader.refusals import damaged

MESSAGE_START = re.compile(r"duration: (\d{1,15}(?:\.\d{1,9})?) ms {1,2}plan:(?= *+(?:\n|\\n|\Z))")
_REST_OF_CSV_FIELD = re.compile(r'((?:[^"]++|"")*+)"')
_REST_OF_JSON_STRING = re.compile(r'(?:[^"\\\n]++|\\.)*+"')
_RESULT_HEADER = re.compile(r"\n [^\n]*+\n[-+─┼]{3,}+\n")
_TABBED_LINES = re.compile(r"(?:\n++\t[^\n]*+)++")


@dataclass(frozen=True)
class LogEntry:
    line: int  # of the message's start
    milliseconds: float
    body: str  # from the end of that line


def log_entries(log: str) -> Iterator[LogEntry]:
    line, counted, end = 1, 0, 0
    while start := MESSAGE_START.search(log, end):
        line += log.count("\n", counted, start.start())
        counted = start.start()
        body, end = _body(log, start, line)
        yield LogEntry(line, float(start[1]), body)


def _body(log: str, start: re.Match[str], line: int) -> tuple[str, int]:
    at = start.end()
    if log.startswith("\\n", at):
        if rest := _REST_OF_JSON_STRING.match(log, at):
            try:
                return json.loads('"' + rest[0]), rest.end()
            except ValueError:
                pass
        raise damaged(f"the log's record at line {line} is not whole JSON")
    if log.endswith('"', 0, start.start()):
        if rest := _REST_OF_CSV_FIELD.match(log, at):
            return rest[1].replace('""', '"'), rest.end()
        raise damaged(f"the log's record at line {line} has no closing quote")
    if rest := _TABBED_LINES.match(log, at):
        return rest[0].replace("\n\t", "\n"), rest.end()
    # The tabs are missing where psql showed the message, or a terminal made spaces of them.
    following = MESSAGE_START.search(log, at)
    end = following.start() if following else len(log)
    # psql prints the statement's result next.
    result = _RESULT_HEADER.search(log, at, end)
    return log[at : result.start() if result else end], end
