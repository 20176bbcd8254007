import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsample import option_names
from pgsample.sampling import joint_test, sample_lines, sample_records
from pgsample.sampling.files import sample, start, streams
from pgsample.sampling.files.lines import Lines
from pgsample.sampling.files.records import Dialect, Records

EVERYTHING = 10**9


def records(data, k=EVERYTHING, **options):
    return b"".join(sample_records(io.BytesIO(data), k, **options))


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 5)
    monkeypatch.setattr(start, "BLOCK_BYTES", 9)
    monkeypatch.setattr(sample, "START_BYTES", 10)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.text('a,"\n\r\0\x0c\x85é', max_size=5), max_size=3)), st.data())
def test_written_records_come_back_wherever_a_block_ends(rows, data):
    def written(row):
        csv.writer(text := io.StringIO()).writerow(["key", *row])
        return text.getvalue().encode("latin-1")[:-2] + ending

    ending = data.draw(st.sampled_from([b"\n", b"\r\n", b"\r"]))
    wanted = list(map(written, rows))
    whole = b"".join(wanted)
    first = Records(
        whole[: data.draw(st.integers(1, len(whole) + 1))] or b"\n", False, Dialect(",")
    )
    second = Records(whole[first.used :], True, Dialect(","), len(first))
    assert [*first, *second] == list(enumerate(wanted))


def test_a_field_may_be_longer_than_the_csv_modules_limit_which_stays():
    data = b'w,text\n1,"' + b"line\n" * 2**19 + b'"\n'
    assert records(data) == records(data, weight="w") == data
    assert csv.field_size_limit() == 128 * 1024


def test_strata_differ_by_any_byte():
    data = b"kind\na\na\0\n\xe9\n\xe8\n\xc3\xa9\n"
    assert records(data, 1, stratum=1).count(b"\n") == 6


@pytest.mark.parametrize("options", [{}, {"stratum": "tags"}])
@pytest.mark.parametrize(
    "data", [b"tags\na;b\nc;d\n", b"tags\r\na|b\r\nc|d|e\r\n", b"tags\n1;2\n3;4\n", b"tags\na;b\n"]
)
def test_one_column_may_hold_lists(data, options):
    assert records(data, **options) == data


def test_a_one_word_title_above_figures_is_no_column():
    with pytest.raises(ValueError, match="title"):
        records(b"Sales\nregion;q1;q2\nnorth;10;20,5\nsouth;30;40\n")
    assert records(b"tags\na;b\nc;d2\n") == b"tags\na;b\nc;d2\n"


def test_sparse_and_dense_picks_find_the_same_lines():
    lines = [b"x" * length + b"\n" for length in np.random.default_rng(0).integers(0, 90, 700)]
    block = Lines(bytearray().join(lines), True, b"\n")
    assert [block.take(np.array([at]))[0] for at in range(700)] == lines == list(block)
    assert block.take(np.array([3, 4, 5, 600])) == [*lines[3:6], lines[600]]


def test_lines_are_uniform_across_blocks_and_files(tiny_blocks):
    def sampler(items, k, rng):
        files = [io.BytesIO(b"0\n000000000001\n2"), io.BytesIO(b""), io.BytesIO(b"3\n4\n5\n")]
        return map(int, sample_lines(files, k, rng=rng))

    assert joint_test(sampler, runs=1000, rng=0).passed


def test_bytes_are_untouched(tmp_path, tiny_blocks):
    data = b"\xff\xfe\x00\r\n\n\x1b[2J\rcaf\xe9\n"
    (tmp_path / "log.gz").write_bytes(gzip.compress(data))
    assert b"".join(sample_lines(tmp_path / "log.gz", 9, binary=True)) == data
    assert list(sample_lines(io.BytesIO(b"a\nb\0c"), 9, terminator=b"\0")) == [b"a\nb\0", b"c\0"]


@pytest.mark.parametrize("delimiter", [b",", b";", b"\t", b"|"])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("blocks", ["whole", "tiny"])
def test_a_weight_column_as_spreadsheets_save_it(delimiter, ending, mark, blocks, request):
    if blocks == "tiny":
        request.getfixturevalue("tiny_blocks")
    rows = [b'"W",note', b'"2","a,\n""b"""', b"0,no", b"  ", b",", b' 1e3 ,5" caf\xe9']
    rows = [row.replace(b",", delimiter) for row in rows]
    wanted = mark + b"".join(rows[at] + ending for at in (0, 1, 5))
    assert records(mark + ending.join(rows), weight="w") == wanted


def test_strata_ignore_quoting_and_line_endings():
    data = b'n,kind\r\n1,a\r\n2,"a"\r\n3,b\r\n4,\r\n5,a'
    chosen = records(data, 1, stratum="kind", rng=0).splitlines()
    assert len(chosen) == 4
    assert {b"n,kind", b"3,b", b"4,"} < set(chosen)


def test_options():
    assert records(b"a;0\nb;1,5\n", weight=2, header=False, decimal_comma=True) == b"b;1,5\n"
    assert records(b"Sales\n\na,b\n1,2\n", skip=1) == b"a,b\n1,2\n"
    assert records(b'a\n"x\ny\n', 1, quotes=False, rng=0).count(b"\n") == 2
    assert records(b"") == b""
    assert records(b",\na,b\n  \n,2\n,\n") == b"a,b\n,2\n"
    assert records(b"a,b\n1,2\n", 0) == records(b"a,b", weight="b") == b"a,b\n"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b'a,w\n"x\ny",1\nz,-1\n', {"weight": "w"}, "Line 4 .* '-1'"),
        (b"a,w\nx,\n", {"weight": "w"}, "Line 2 .* ''"),
        (b"a;w\nx;1,5\n", {"weight": "w"}, "`decimal_comma=True`"),
        (b"a;w\nx;1.500\n", {"weight": "w", "decimal_comma": True}, "'1.500'"),
        (b"a,w\nx,1\nx,1,5\n", {"weight": "w"}, "Line 3 .* fields is 3"),
        (b'a,w\nx,1\n"y,2\nz,3\n', {}, "Line 3 .* never ends"),
        (b"a,w\n", {"stratum": "z"}, "one of a, w"),
        (b"w,w\n1,2\n", {"weight": "w"}, "several columns"),
        (b"Sales\na,b\nc,d\n", {}, "`skip`"),
        (b"Sales\n\na;b\nc;d\n", {}, "`skip`"),
        (b"Sales by town\na;b\nc;d\n", {}, "`skip`"),
        (b"Sales,\na,w\n1,2\n", {}, "`skip`"),
        ("a,w\n".encode("utf-16"), {}, "UTF-16"),
        (b"Sales\na;b\n1;2\n", {}, "`skip`"),
        (b"Sales, 2024\na;b\n1;2\n", {}, "`delimiter`.*`skip`"),
        (b"Sales, 2024\na,b,c\n1,2,3\n", {}, "`skip`.*`delimiter`"),
        (b"a,b;c\n1,2;3\n", {}, "commas or by semicolons"),
        (b'a\tb\n1\t"Weird Al\n2\tx\n3\t12" single\n', {}, "Line 4 .*`quotes=False`"),
        (b'a,b\n1,"say \\"hi\\"\nmore"\n', {}, "Line 2 .*`quotes=False`"),
        (b"a\n", {"delimiter": "::"}, "one ASCII character"),
    ],
)
def test_faults_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        records(data, **options)


def test_files_must_share_their_header():
    files = [io.BytesIO(b"a,b\n1,2"), io.BytesIO(b"a,b\n3,4\n")]
    assert b"".join(sample_records(files, 9)) == b"a,b\n1,2\n3,4\n"
    with pytest.raises(ValueError, match="another header"):
        sample_records([io.BytesIO(b"a,b\n"), io.BytesIO(b"b,a\n")], 9)


def test_an_endless_record_is_refused(monkeypatch):
    monkeypatch.setattr(streams, "LONGEST_RECORD", 2**20)
    with pytest.raises(ValueError, match="longer than 1 MiB"):
        sample_lines(io.BytesIO(b"x" * 2**21), 1)


@pytest.mark.parametrize(
    ("data", "options", "keyword", "flag"),
    [
        (b"Sales,\na,w\n1,2\n", {}, "`skip`", "--skip"),
        (b"a\n", {"skip": -1}, "`skip` must", "--skip must"),
        (b"a,b;c\n1,2;3\n", {}, "`delimiter`", "--delimiter"),
        (b"a\n", {"delimiter": "::"}, "`delimiter` must", "--delimiter must"),
        (b'a\n"x\n', {}, "`quotes=False`", "--no-quotes"),
        (b'a\n"x"y', {}, "follows.*`quotes=False`", "follows.*--no-quotes"),
        (b"a;w\nx;1,5\n", {"weight": "w"}, "`decimal_comma=True`", "--decimal-comma"),
        (b"a\n", {"weight": 1, "stratum": 1}, "`weight` or `stratum`", "--weight or --stratum"),
    ],
)
def test_options_are_named_as_the_caller_spells_them(data, options, keyword, flag, monkeypatch):
    for as_flags, spelling in ((False, keyword), (True, flag)):
        monkeypatch.setattr(option_names, "_as_flags", as_flags)
        with pytest.raises(ValueError, match=spelling):
            records(data, **options)


@pytest.mark.parametrize(
    "rows",
    [
        [b"Name, Vorname;Notiz\n", b'A;"x\ny"\n', b'B;"p\nq"\n'],
        [b"a, b, c;d\n", b'1,5;"x\ny"\n', b"2;z\n"],
        [b"id,tags\n", b'1,"a|b\nc"\n', b"2,a|b\n", b"3,a|b,ragged\n"],
        [b"one column\n", b'"x\ny"\n', b"z\n"],
    ],
)
def test_the_delimiter_is_the_one_that_splits_records_alike(rows):
    assert list(sample_records(io.BytesIO(b"".join(rows)), 9)) == rows


def test_a_quoted_empty_stratum_is_the_empty_one():
    assert records(b'n,kind\n1,""\n2,\n', 1, stratum="kind").count(b"\n") == 2


@pytest.mark.parametrize(
    "data",
    [
        *(module.compress(b"a\n") for module in (gzip, bz2, lzma)),
        b"\x28\xb5\x2f\xfd\x04\x58",
        *("a\n".encode(encoding) for encoding in ("utf-16", "utf-16-le", "utf-16-be")),
    ],
    ids=range(7),
)
def test_lines_must_be_text(data):
    with pytest.raises(ValueError, match="`binary=True`"):
        sample_lines(io.BytesIO(data), 1)
