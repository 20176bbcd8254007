"""Takes off what psql and pgAdmin draw around a plan. Every line keeps its number."""

import re

from pgsample.workload.plan_reader.refusals import MOST_LINES, too_large

_BARS = ("|", "│", "║")
_LINE_END_MARKS = ("+", "↵")
_RULE = re.compile(r"[-+=\u2500-\u257f]{3,}+|[-+\u2500-\u257f]{1,2}\[ RECORD \d+ \].*")
_EXPANDED_LABEL = re.compile(r" *+(?:[|│║] )?QUERY PLAN [|│║](?= ++[^ ])")
_EXPANDED_BLANK = re.compile(r"(?: *+[|│║])? {10,}+[|│║]")
_WRAP_MARKS = (".", "…")


def bare_lines(text: str) -> list[str]:
    if text.count("\n") > MOST_LINES:
        raise too_large(MOST_LINES, "lines")
    lines = [_with_plain_spaces(line) for line in text.split("\n")]
    if any(map(_EXPANDED_LABEL.match, lines)):
        lines = [_without_label(line) for line in lines]
    lines = _unwrapped([_without_frame(line) for line in lines])
    # A line of a constant may end in a plus too, so the marks go only where psql drew them.
    if any(map(_has_first_mark, lines)):
        lines = [_without_mark(line) for line in lines]
    return lines


def unquoted(lines: list[str]) -> list[str]:
    """The rows of a text plan, which pgAdmin and CSV put in double quotes."""
    return [
        row[1:-1].replace('""', '"') if len(row) > 1 and row[0] == row[-1] == '"' else line
        for line in lines
        for row in [line.strip()]
    ]


def _with_plain_spaces(line: str) -> str:
    """Web pages and mail put in no-break spaces. One in a constant may be the user's own."""
    if "\xa0" not in line:
        return line
    parts = line.split("'")
    parts[::2] = [part.replace("\xa0", " ") for part in parts[::2]]
    return "'".join(parts)


def _without_label(line: str) -> str:
    label = _EXPANDED_LABEL.match(line) or _EXPANDED_BLANK.match(line)
    return line[label.end() :].rstrip().rstrip("".join(_BARS)) if label else line


def _without_frame(line: str) -> str:
    row = line.strip()
    if _RULE.fullmatch(row):
        return ""
    if row.startswith(_BARS) and row.endswith(_BARS):
        return row[1:-1]
    body = line.lstrip(" \t")
    return line[: len(line) - len(body)].expandtabs() + body


def _unwrapped(lines: list[str]) -> list[str]:
    """psql's wrapped format ends a broken line with a dot, and starts the rest with another."""
    joined = list(lines)
    pieces: list[str] = []
    for at, line in enumerate(lines):
        piece = line[1:] if pieces else line
        following = lines[at + 1] if at + 1 < len(lines) else ""
        if line.endswith(_WRAP_MARKS) and following.startswith(line[-1]):
            pieces.append(piece[:-1])
            joined[at] = ""
        elif pieces:
            joined[at] = "".join([*pieces, piece])
            pieces = []
    return joined


def _has_first_mark(line: str) -> bool:
    row = line.rstrip()
    if not row.endswith(_LINE_END_MARKS):
        return False
    row = row[:-1].strip()
    return row == "[" or ("(cost=" in row and row.endswith(")"))


def _without_mark(line: str) -> str:
    row = line.rstrip()
    return row[:-1] if row.endswith(_LINE_END_MARKS) else line
