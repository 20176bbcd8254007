"""Which cells of a table sample get a `'` in front."""

import csv

import pytest

import pgsample

NEGATIVES = {
    "float8": {"-0.00001": "-1e-05", "-1.5e300": "-1.5e+300", "-inf": "-Infinity", "-0": "-0"},
    "numeric": {"-12.50": "-12.50", "-inf": "-Infinity"},
    "bigint": {"-9000000000": "-9000000000"},
    "money": {"-1234.5": "-$1,234.50"},
    "date": {"-infinity": "-infinity"},
    "interval": {
        "-90 minutes": "-01:30:00",
        "-1 day": "-1 days",
        "-1 day +2 hours": "-1 days +02:00:00",
        "-14 months +3 days -4.5 seconds": "-1 years -2 mons +3 days -00:00:04.5",
    },
}
# The test server may have no locale but C, so these go in as text.
MONEY = ["-1.234,50 €", "-£1,234.50", "-1\u202f234,50 kr", "-R$ 1.234,50", "-CHF 1'234.50"]
FORMULAS = [
    *("=1+1", "+1", "@SUM(A1)", " =1", "-1+1", "-1-1", "-1e5+1", "-(1)", "--1", "-SUM(1)"),
    *("-A1", "-E5", "-$A$1", "-R$1", "-1 A1", "-$1+A1", "-Infinity+A1", "-1 days +A1", "-1:2"),
    "-2+3+cmd|' /C calc'!A0",
]


def cells(db, type, values):
    db.execute(f"CREATE TABLE t (v {type})")
    db.conn.execute(f"INSERT INTO t SELECT unnest(%s::text[])::{type}", [list(values)])
    text = pgsample.render(pgsample.sample_table(db.dsn, "t", 100), "csv")
    return [row["v"] for row in csv.DictReader(text.splitlines())]


@pytest.mark.parametrize("type", NEGATIVES)
def test_a_negative_value_is_as_the_server_prints_it(db, type):
    assert cells(db, type, NEGATIVES[type]) == list(NEGATIVES[type].values())


def test_money_of_other_locales_is_left_alone(db):
    assert cells(db, "text", MONEY) == MONEY


def test_a_formula_stays_text(db):
    assert cells(db, "text", FORMULAS) == [f"'{formula}" for formula in FORMULAS]
