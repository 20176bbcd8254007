"""Documents as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pgsample.output.document import Block, Code, Command, Grid, Heading, Paragraph
from pgsample.output.layout import RenderOptions, document_of
from pgsample.output.wording import visible

# An underscore inside a word is only that. The last three would start a list, a link or a mention.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|&~#$!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|:(?=//)|(?<=www)\.|@"
)


def write(result: Any, options: RenderOptions) -> str:
    return "\n\n".join(map(_block, document_of(result, options))) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).strip())


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"## {_text(block.text)}"
        case Paragraph():
            return (f"**{_text(block.lead)}** " if block.lead else "") + _text(block.text)
        case Command():
            return f"**{_text(block.lead)}**\n\n{_fenced([block.text], 'sh')}"
        case Code():
            return _fenced(block.lines, "")
        case Grid():
            rules = ("--:" if i in block.numeric else "---" for i in range(len(block.headers)))
            rows = (map(_text, line.cells) for line in block.lines)
            return "\n".join(map(_row, (map(_text, block.headers), rules, *rows)))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _fenced(lines: Sequence[str], language: str) -> str:
    text = "\n".join(map(visible, lines))
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return f"{fence}{language}\n{text}\n{fence}"
