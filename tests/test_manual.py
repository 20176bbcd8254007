"""The examples of the README and the reference pages run, and the links lead somewhere."""

import os
import re
import shlex
from pathlib import Path

import pytest
import typer.main

from pgsample.cli.app import app
from pgsample.postgres.scratch.demo import DEMO_QUERY
from tests.command import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)


def commands(*names):
    lines = [line for name in names for block in blocks(name, "sh") for line in block.splitlines()]
    words = (shlex.split(line.removeprefix("uv run "), comments=True) for line in lines)
    return list(dict.fromkeys(tuple(rest) for first, *rest in words if first == "pgsample"))


@pytest.fixture(scope="module")
def shop(module_db):
    """The environment in which `shop` is the demo's database."""
    module_db.execute("CREATE DATABASE shop")
    cluster = module_db.cluster
    with module_db.conn.connect(cluster.dsn("shop"), autocommit=True) as connection:
        connection.execute((ROOT / "sql" / "demo.sql").read_text())
    yield {
        "PGHOST": str(cluster.folder),
        "PGPORT": str(cluster.port),
        "PGUSER": module_db.conn.info.user,
    }
    module_db.execute("DROP DATABASE shop WITH (FORCE)")


@pytest.mark.parametrize("arguments", commands("README.md", "docs/cli.md"), ids=" ".join)
def test_commands(shop, arguments, tmp_path):
    (tmp_path / "slow.sql").write_text(DEMO_QUERY)
    result = run(*arguments, env=os.environ | shop, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "orders" in result.stdout
    if arguments[0] == "demo":
        verdicts = re.findall(r"^(\w+) .* (ok|layout|skew)$", result.stdout, re.M)
        assert {("customer_id", "layout"), ("referrer", "skew"), ("product_id", "ok")} < {*verdicts}


@pytest.mark.parametrize("name", ["README.md", "docs/api.md"])
def test_python_examples(shop, name, monkeypatch, capsys):
    for variable, value in shop.items():
        monkeypatch.setenv(variable, value)
    exec("\n".join(blocks(name, "python")), {})
    assert "customer_id" in capsys.readouterr().out


def test_every_command_and_flag_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    for name, command in typer.main.get_command(app).commands.items():
        assert f"[`{name}`]" in (ROOT / "docs" / "cli.md").read_text()
        for flags in (parameter.opts + parameter.secondary_opts for parameter in command.params):
            found = any(re.search(rf"[` ]{flag}\b", manual) for flag in flags)
            assert found or not flags[0].startswith("-"), f"{name} {flags}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
