"""A result as blocks of plain text, which each format then escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "bad", "doubtful", "faint"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # set off before the text, such as the column that it is about
    tone: Tone = "plain"


@dataclass(frozen=True)
class Footer(Paragraph):
    """How the result was come by. Only the commands to run next follow it."""

    tone: Tone = "faint"


@dataclass(frozen=True)
class Command:
    """Something to paste, which must never be wrapped."""

    text: str
    lead: str = "Next:"
    database: str | None = None  # if it is not the one that the user named


@dataclass(frozen=True)
class Code:
    """Lines that keep their shape, such as SQL or a plan."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Line:
    cells: Sequence[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str]
    lines: Sequence[Line]
    numeric: Sequence[int] = ()  # the columns to align right


Block = Heading | Paragraph | Command | Code | Grid
Document = list[Block]
