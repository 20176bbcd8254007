import doctest
from importlib import import_module
from pathlib import Path

import pytest


def test_the_guide():
    guide = Path(__file__).parents[2] / "docs" / "sampling.md"
    results = doctest.testfile(str(guide), module_relative=False, encoding="utf-8")
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("name", ["audit.goodness_of_fit", "one_call", "uniform.reservoir"])
def test_docstrings(name):
    results = doctest.testmod(import_module(f"pgsample.sampling.{name}"))
    assert results.attempted
    assert not results.failed
