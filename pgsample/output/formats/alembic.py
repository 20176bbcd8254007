"""A fix as an Alembic migration."""

import hashlib
from collections.abc import Sequence

from pgsample.commands.fix import Fix
from pgsample.output.formats.sql import comment_lines
from pgsample.output.layout import RenderOptions
from pgsample.output.views.fix_reasons import reasons
from pgsample.postgres.maintenance.changes import run_settings, setting_statements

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

    def body(statements: Sequence[str], target: int | None = None) -> str:
        if not statements:
            return "    pass"
        # Alembic may run later migrations in the same transaction, so the settings are taken back.
        settings = run_settings(fix.lock_timeout, target)
        opening, closing = setting_statements(settings, local=fix.atomic)
        lines = [f"op.execute({s!r})" for s in (*opening, *statements, *closing)]
        if not fix.atomic:
            lines = ["with op.get_context().autocommit_block():", *(f"    {x}" for x in lines)]
        return "\n".join(f"    {line}" for line in lines)

    identity = repr((fix.statements, fix.undo, down_revision)).encode()
    return _MODULE.format(
        comments="\n".join(comment_lines(reasons(fix), "#")),
        revision=hashlib.sha256(identity).hexdigest()[:12],
        down_revision=down_revision,
        reminder="" if down_revision else "  # Unless this is the first, put `alembic heads` here.",
        upgrade=body(fix.statements, fix.target),
        downgrade=body(fix.undo),
    )
