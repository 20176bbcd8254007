"""A fix as an Alembic migration."""

import hashlib
from collections.abc import Sequence

from pgsample.commands.fix import Fix
from pgsample.output.formats._migration import comments, indented, python_string
from pgsample.output.layout import RenderOptions

_MODULE = '''"""Correct the statistics that mislead the planner"""

from alembic import op

{comments}

revision = {revision!r}
down_revision = {down_revision!r}{reminder}
branch_labels = None
depends_on = None


def upgrade() -> None:
{upgrade}


def downgrade() -> None:
{downgrade}
'''


def write(fix: Fix, options: RenderOptions) -> str:
    """The migration. Its statements hold no `:` or `%`, which SQLAlchemy would interpret."""
    down_revision = options.down_revision

    def body(statements: Sequence[str]) -> str:
        lines = [f"op.execute({python_string(statement)})" for statement in statements]
        if lines and not fix.atomic:
            lines = ["with op.get_context().autocommit_block():", indented(lines, 4)]
        return indented(lines or ["pass"], 4)

    identity = repr((fix.statements, fix.undo, down_revision)).encode()
    return _MODULE.format(
        comments=comments(fix, "#"),
        revision=hashlib.sha256(identity).hexdigest()[:12],
        down_revision=down_revision,
        reminder="" if down_revision else "  # Unless this is the first, put `alembic heads` here.",
        upgrade=body(fix.guarded),
        downgrade=body(fix.guarded_undo),
    )
