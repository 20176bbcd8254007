"""A fix as a Rails migration."""

import re
from collections.abc import Sequence

from pgsample.commands.fix import Fix
from pgsample.output.formats._migration import comments, indented
from pgsample.output.layout import RenderOptions

_FILE = """# Rails finds the class by the file's name, which must be VERSION_{name}.rb.
#
{comments}

class {class_name} < ActiveRecord::Migration[6.1]
{no_transaction}  def up
{up}  end

  def down
{down}  end
end
"""


def write(fix: Fix, options: RenderOptions) -> str:
    named = re.fullmatch(r"[0-9]+_([a-z][a-z0-9_]*)\.rb", options.file_name or "")
    name = named[1] if named else "correct_planner_statistics"
    return _FILE.format(
        name=name,
        comments=comments(fix, "#"),
        class_name="".join(map(str.capitalize, name.split("_"))),
        no_transaction="" if fix.atomic else "  disable_ddl_transaction!\n\n",
        up=_body(fix.guarded),
        down=_body(fix.guarded_undo),
    )


def _body(statements: Sequence[str]) -> str:
    """Ruby reads neither escapes nor #{} in a heredoc whose mark is in single quotes."""
    calls = (["execute <<~'SQL'", indented([statement], 2), "SQL"] for statement in statements)
    return "".join(f"{indented(call, 4)}\n" for call in calls)
