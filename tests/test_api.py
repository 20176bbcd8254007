"""What `import pgsample` offers."""

import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import pgsample

PUBLIC = [getattr(pgsample, name) for name in pgsample.__all__]


def return_type(function):
    # get_type_hints would also resolve the parameters, whose types are imported only for mypy.
    hint = function.__annotations__["return"]
    return eval(hint, function.__globals__) if isinstance(hint, str) else hint


def result_classes():
    found, hints = set(), [return_type(f) for f in PUBLIC if inspect.isfunction(f)]
    while hints:
        hint = hints.pop()
        hints += get_args(hint)
        if is_dataclass(hint) and hint not in found:
            found.add(hint)
            hints += [*get_type_hints(hint).values(), *hint.__bases__]
    return sorted(found, key=lambda kind: kind.__name__)


RESULTS = result_classes()


def test_the_exported_dataclasses_are_those_that_results_hold():
    assert {pgsample.Report, pgsample.Spread, pgsample.PlanNode} < set(RESULTS)
    assert set(filter(is_dataclass, PUBLIC)) == set(RESULTS)


@pytest.mark.parametrize("kind", RESULTS, ids=lambda kind: kind.__name__)
def test_a_result_class_documents_each_field(kind):
    summary, _, attributes = inspect.cleandoc(kind.__doc__).partition("\nAttributes\n----------\n")
    own = {field.name for field in fields(kind)} & inspect.get_annotations(kind).keys()
    documented = set(re.findall(r"^(\w+) : \S", attributes, re.MULTILINE))
    assert summary.strip()
    assert own - documented == set()
    assert {name for name in documented - own if not hasattr(kind, name)} == set()


def test_every_name_is_listed_by_dir_and_in_the_manual():
    assert {"report", "Report", "UsageError"} < set(dir(pgsample))
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text()
    assert set(dir(pgsample)) - set(re.findall(r"`(?:pgsample\.)?(\w+)", page)) == set()
