"""A fix as a Django migration."""

from collections.abc import Sequence

from pgsample.commands.fix import Fix
from pgsample.errors import UsageError
from pgsample.option_names import option
from pgsample.output.formats._migration import comments, indented, python_string
from pgsample.output.layout import RenderOptions

_MODULE = '''"""Correct the statistics that mislead the planner"""

from django.db import migrations

{comments}


class Migration(migrations.Migration):
    atomic = {atomic}

    dependencies = {dependencies}

    operations = [
        migrations.RunSQL(
            sql={forward},
            reverse_sql={backward},
        ),
    ]
'''
_REMINDER = '[]  # Unless this is the first, put the latest here: [("app", "0007_name")].'


def write(fix: Fix, options: RenderOptions) -> str:
    return _MODULE.format(
        comments=comments(fix, "#"),
        atomic=fix.atomic,
        dependencies=[dependency(options.down_revision)] if options.down_revision else _REMINDER,
        forward=_list(fix.guarded),
        backward=_list(fix.guarded_undo),
    )


def dependency(down_revision: str) -> tuple[str, str]:
    app, _, name = down_revision.removesuffix(".py").partition(".")
    if not (app and name):
        raise UsageError(
            f"For Django, {option('down_revision')} is an app and its latest migration, as in "
            "shop.0007_add_orders."
        )
    return app, name


def _list(statements: Sequence[str]) -> str:
    """Django splits a string into statements, but runs those of a list as they are."""
    items = indented((f"{python_string(statement)}," for statement in statements), 16)
    return f"[\n{items}\n{' ' * 12}]" if statements else "[]"
