"""A fix as a Flyway migration."""

from pgsample.commands.fix import Fix
from pgsample.output.formats._migration import comments
from pgsample.output.layout import RenderOptions

_HEADER = "-- A Flyway migration: name it V<version>__correct_planner_statistics.sql."
_NO_TRANSACTION = "-- Put executeInTransaction=false in a file of the same name plus .conf."
_UNDO = "-- Its undo, for U<version>__correct_planner_statistics.sql, without the comment marks:"


def write(fix: Fix, options: RenderOptions) -> str:
    # Flyway fills in its placeholders in comments too.
    reasons = comments(fix, "--").replace("${", "$\\x7b")
    lines = [_HEADER, *[_NO_TRANSACTION] * (not fix.atomic), "--", reasons, ""]
    lines += [f"{statement};" for statement in fix.guarded]
    if fix.guarded_undo:
        undo = (line for statement in fix.guarded_undo for line in f"{statement};".split("\n"))
        lines += ["", _UNDO, *(f"-- {line}" for line in undo)]
    return "".join(f"{line}\n" for line in lines)
