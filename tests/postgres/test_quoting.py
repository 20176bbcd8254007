from hypothesis import given, settings
from hypothesis import strategies as st

from pgsample.postgres.quoting import (
    array_elements,
    array_text,
    identifier,
    literal,
    script_literal,
)

AWKWARD = st.text('ab {}",\\\n\t\v\x1f\u00a0é;', max_size=4) | st.sampled_from(["null", "NULL\n"])


@settings(derandomize=True, deadline=None)
@given(values=st.lists(AWKWARD, min_size=1, max_size=4))
def test_arrays_print_as_the_server_prints_them(module_db, values):
    printed = module_db.value("SELECT %s::text[]::text", [values])
    assert array_text(values) == printed
    assert array_elements(printed) == values


@settings(derandomize=True, deadline=None)
@given(name=AWKWARD.filter(bool))
def test_the_server_reads_an_identifier_back(module_db, name):
    assert module_db.execute(f"SELECT 1 AS {identifier(name)}").description[0].name == name


@settings(derandomize=True, deadline=None)
@given(text=st.text("a'\\\n\x1bé", max_size=4))
def test_the_server_reads_a_literal_back(module_db, text):
    assert module_db.rows(f"SELECT {literal(text)}, {script_literal(text)}") == [(text, text)]
    assert script_literal(text).isprintable()
