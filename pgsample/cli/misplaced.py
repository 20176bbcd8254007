"""Connection strings among the other arguments, which a usage error would repeat."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pgsample.passwords import misplaced, refuse_connection_string

_TAKES_A_SOURCE = ("-d", "--dbname", "--dsn")
_TAKES_SQL = ("-e", "--expression")


def refuse_misplaced_connection_strings(
    arguments: Sequence[str], commands: Mapping[str, Any]
) -> None:
    """Call before the parser. An unknown flag's own name is searched too."""
    command = commands.get(arguments[0]) if arguments else None
    with_value = {
        name
        for parameter in (command.params if command else ())
        for name in parameter.opts
        if name.startswith("-") and not parameter.is_flag
    }
    flag = ""  # whose value comes next
    for index, word in enumerate(arguments):
        what, value, is_value = f"Argument {index + 1}", word, bool(flag)
        joined = re.match(r"(?s)(?:(--[a-z-]+)=|-[Ww]*([a-z]))(.+)", word)
        if not flag and joined and (name := joined[1] or f"-{joined[2]}") in with_value:
            flag, value = name, joined[3]
        if flag not in _TAKES_A_SOURCE:
            if not flag and _is_cut_off(word, arguments[:index]):
                raise misplaced(what)
            # The shell parts `password = x` into three words.
            value += "=" * "".join(arguments[index + 1 : index + 2]).startswith("=")
            refuse_connection_string(value, what, is_sql=flag in _TAKES_SQL)
        if word == "--" and not is_value:
            with_value = set()
        name = re.sub("^-[Ww]+", "-", word)
        flag = name if not is_value and name in with_value else ""


def _is_cut_off(word: str, earlier: Sequence[str]) -> bool:
    """Whether it may be the rest of a password that an unquoted space has cut."""
    return "@" in word and any(re.fullmatch(r"[^=@]*:[^@]*", other) for other in earlier[-3:])
