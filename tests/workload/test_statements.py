import pytest

from pgsample.workload.statements import split_statements


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("SELECT ';'; SELECT 'it''s;'", [";", "it's;"]),
        (r"SELECT 'a\'; SELECT E'\';''\\'", ["a\\", "';'\\"]),
        ("SELECT $$;$a$$; SELECT $a$ $$; $a$;;", [";$a", " $$; "]),
        ('SELECT 1 AS a$b$; SELECT 2 AS ";"""', [1, 2]),
        ("/* a /* ; */ ' */ SELECT 1 -- ;'\n+ 1;\n-- the end", [2]),
        ("SELECT 'a' -- joined\n'b'", ["ab"]),
        ("\\timing on\nSELECT 1 \\gx\nSELECT 2", [1, 2]),
        ("EXPLAIN (ANALYZE, FORMAT 'json') SELECT 1; explain analyze verbose (SELECT 2)", [1, 2]),
        ("EXPLAIN (SELECT 3)", [3]),
    ],
)
def test_the_server_reads_each_piece_as_meant(module_db, text, values):
    statements = list(split_statements(text))
    assert all(statement.can_be_planned for statement in statements)
    assert [module_db.value(statement.sql) for statement in statements] == values


def test_a_statement_is_known_by_its_first_line():
    text = "-- one\nSELECT '\n';\n\n/*\n*/ SELECT\n2"
    assert [statement.line for statement in split_statements(text)] == [2, 6]
