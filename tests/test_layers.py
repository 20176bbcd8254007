"""The package's layers, as docs/architecture.md describes them."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "pgsample"
# Each part of a folder imports only from the parts before it. Files that are not named are free.
ORDER = {
    "": "sampling estimation postgres workload diagnosis commands output cli",
    "sampling": "_input postgres uniform weighted windows distinct distributed files audit",
    "estimation": "analyze distinct forecast verdict planner",
    "estimation.distinct": "page_model",
    "postgres": "connection catalog heap maintenance scratch",
    "diagnosis": "samples distinct columns queries database fixes measuring",
    "output": "views formats",
}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module_name(path), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((module_name(path), f"{node.module}.{a.name}") for a in node.names)


def points_back(importer, imported):
    for folder, parts in ORDER.items():
        pattern = re.escape(".".join(filter(None, ["pgsample", folder]))) + r"\.(\w+)"
        found, order = [re.match(pattern, name) for name in (importer, imported)], parts.split()
        if all(match and match[1] in order for match in found):
            own, other = (order.index(match[1]) for match in found)
            if other > own:
                return True
    return importer.startswith("pgsample.postgres.") and imported.startswith(
        ("pgsample.sampling.", "pgsample.estimation.")
    )


def test_imports_point_one_way():
    assert [pair for pair in imports() if points_back(*pair)] == []


def test_a_wrong_import_would_be_noticed():
    assert points_back("pgsample.postgres.catalog.stored", "pgsample.postgres.heap.values.decoded")
    assert points_back("pgsample.diagnosis.samples.pools", "pgsample.commands.report.report")
    assert points_back("pgsample.postgres.heap.codes", "pgsample.estimation.spread.Spread")


def test_every_folder_has_its_place():
    for folder, parts in ORDER.items():
        packages = PACKAGE.joinpath(*folder.split(".")).glob("*/__init__.py")
        assert {path.parent.name for path in packages} <= set(parts.split())


def test_only_postgres_uses_the_driver():
    users = {importer.split(".")[1] for importer, name in imports() if name.startswith("psycopg")}
    assert users == {"postgres"}


def test_the_architecture_page_names_real_files_and_every_step():
    page = (ROOT / "docs" / "architecture.md").read_text()
    named = set(re.findall(r"`([a-z_/]+(?:\.pyi?|/))`", page)) - {"queries/"}
    assert {
        name for name in named if not ((PACKAGE / name).exists() or (ROOT / name).exists())
    } == set()
    steps = {str(path.relative_to(PACKAGE)) for path in PACKAGE.glob("diagnosis/**/[a-z]*.py")}
    assert steps - named == set()
