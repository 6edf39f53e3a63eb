import csv
import gzip
import io
import os
import zipfile
from fractions import Fraction
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nocsim.base.errors import InputError
from nocsim.io import BLANKS, RowReader, Text, read_edges, read_table, read_text, write_csv
from nocsim.io.csv_writer import protect, unprotect
from nocsim.io.tables import rows

CELLS = st.text('ab01,;"\né', max_size=5)


def spelled(cells):
    return [[str(c) if c >= 0 else cells.texts[~c] for c in row] for row in cells.codes.tolist()]


@settings(max_examples=150)
@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=5), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, 20, 1000]),
)
def test_cells_and_lines_are_those_written_whatever_the_blocks(table, quoting, block_bytes):
    file, expected = io.StringIO(), []
    for cells in table:
        if "".join(cells).strip():
            expected.append((file.getvalue().count("\n") + 1, [*cells, "", ""][:3]))
        if "".join(cells).strip() or not "".join(cells):
            csv.writer(file, quoting=quoting, lineterminator="\n").writerow(cells)
    with mock.patch.object(rows, "_BLOCK_BYTES", block_bytes):
        read = RowReader(Text("t", file.getvalue().encode() + b"\n"), ",").columns([0, 1, 2], "abc")
    assert list(zip(read.lines.tolist(), spelled(read), strict=True)) == expected


@pytest.mark.parametrize("separator", [",", "\t", BLANKS, "::"])
@pytest.mark.parametrize(
    "odd", ["007", "+7", "-7", "1e3", "True", "nan", "7.50", str(2**63), "9" * 400]
)
def test_a_cell_among_whole_numbers_keeps_its_spelling(separator, odd):
    text = Text("t", f"1{separator}2\n3{separator}{odd}\n".encode())
    assert spelled(RowReader(text, separator).columns([0, 1], "ab")) == [["1", "2"], ["3", odd]]


def test_a_stray_quote_does_not_swallow_the_rows_below_it():
    text = Text("t", b'src,dst\nann,bob\n"al,bob\nbob,cy\n"cy",ann\n')
    with pytest.raises(InputError, match="line 3: the quote is never closed"):
        read_edges(text)


def column(cells, separator):
    data = "".join(f'"{cell}"\n' for cell in cells).encode()
    return RowReader(Text("t", data), separator).columns([0], ["n"])


@given(
    st.integers(-(10**15), 10**15),
    st.sampled_from(["", ".", ".0", ".50", ".25"]),
    st.sampled_from(["", "e0", "e+1", "E2", "e-01"]),
)
def test_whole_numbers_are_exact(digits, fraction, exponent):
    cell = f"{digits}{fraction}{exponent}"
    if Fraction(cell).denominator == 1:
        assert column([cell], ",").wholes().item() == Fraction(cell)
    else:
        with pytest.raises(InputError, match="not a whole number"):
            column([cell], ",").wholes()


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,500", "2,000", "7"], ",", [1500, 2000, 7]),
        (["1.500", "2.000", "7"], ";", [1500, 2000, 7]),
        (["1,000", "2,000"], ";", [1, 2]),
        (["1.000", "0.000", "7"], "\t", [1, 0, 7]),
        (["1.000", "1.000.000"], ",", [1000, 1000000]),
        (["1,234.00", "1.234,0", "1'234", "1\u202f234"], ";", [1234] * 4),
    ],
)
def test_a_column_settles_what_its_marks_mean(cells, separator, values):
    assert column(cells, separator).wholes().ravel().tolist() == values


@pytest.mark.parametrize("cell", ["1.500", "1,234.5", "1_000", "0x10", "inf", ".", "e5"])
def test_what_is_no_whole_number(cell):
    with pytest.raises(InputError, match="not a whole number"):
        column([cell], ",").wholes()


def test_texts_that_share_their_start_stay_apart():
    texts = [start + "x" * n + end for n in range(30) for start in "ab" for end in ("", "1", "é")]
    texts += [f"a-very-long-prefix-{number}" for number in range(5000)]
    data = "".join(f"{text},{text}\n" for text in texts).encode()
    edges = read_edges(Text("t", b"src,dst\n" + data))
    assert edges.ids.tolist() == texts
    assert edges.ends.T.tolist() == [list(range(len(texts)))] * 2


@pytest.mark.parametrize("waiting_bytes", [1, 500, 2**27])
def test_text_ids_keep_their_order_across_blocks_of_every_kind(monkeypatch, waiting_bytes):
    monkeypatch.setattr(rows, "_BLOCK_BYTES", 300)
    monkeypatch.setattr("nocsim.io.tables.cells._WAITING_BYTES", waiting_bytes)
    names = [f"é{number * 7919 % 101}" + "x" * (number // 90) for number in range(1200)]
    names[700] = "long" * 100
    lines = [f"{source},{target}\n" for source, target in zip(names[::2], names[1::2], strict=True)]
    lines.insert(200, "# A comment.\n")
    edges = read_edges(Text("t", "".join(["src,dst\n", *lines]).encode()))
    assert edges.ids.tolist() == list(dict.fromkeys(names))
    assert edges.ids[edges.ends].ravel().tolist() == names


def test_lines_stay_right_past_the_first_block(monkeypatch):
    monkeypatch.setattr(rows, "_BLOCK_BYTES", 1000)
    text = Text("t", b"a,b\n" + b"1,2\n\n" * 3000 + b"3,x\n")
    table = read_table(text, {"a": (), "b": ()})
    assert len(table) == 3001
    with pytest.raises(InputError, match="line 6002: b 'x'"):
        table["b"].wholes()


@pytest.mark.parametrize("text", [b"0 1 4\n1 2\n", b"Latency;To;From\n4;1;0\n;2;1\n"])
def test_an_edge_list_with_an_optional_column(text):
    edges = read_edges(Text("t", text), {"latency": ()})
    assert edges.ends.tolist() == [[0, 1], [1, 2]]
    assert edges.table["latency"].wholes(empty=1).tolist() == [4, 1]


def test_a_file_that_expands_past_the_limit_is_refused(tmp_path):
    for name, pack in ("plain", bytes), ("packed", gzip.compress):
        (tmp_path / name).write_bytes(pack(b"1 2\n" * 1000))
        with pytest.raises(InputError, match="larger than the limit"):
            read_text(tmp_path / name, max_bytes=1000)


def test_what_is_not_a_text_file_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.csv", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    cases = {"book.csv": "save the sheet as CSV", "missing": "no such file", "": "is a folder"}
    for name, message in cases.items():
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name)
    with pytest.raises(InputError, match="pipe or device"):
        read_text(os.devnull)


def test_written_text_cannot_run_as_a_formula(tmp_path):
    cells = ["=1+1", "+a", "-2+3", "@SUM(A1)", "\tx", "-5", "@bo", "a=b"]
    safe = ["'=1+1", "'+a", "'-2+3", "'@SUM(A1)", "'\tx", "-5", "@bo", "a=b"]
    frame = pd.DataFrame({"=a": cells, "b": pd.Categorical(cells), "c": -np.arange(8)})
    write_csv(frame, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=a", "b", "c"]
    assert rows == [[cell, cell, str(-row)] for row, cell in enumerate(safe)]
    assert frame["=a"].tolist() == cells


@given(st.text("'=+-@a1", max_size=5))
def test_protection_can_be_undone(text):
    assert unprotect(protect(text)) == text


def test_only_a_table_of_the_same_columns_is_replaced(tmp_path):
    for value in 1, 2:
        write_csv(pd.DataFrame({"a": [value], "b": [0]}), tmp_path / "t.csv")
    with pytest.raises(InputError, match="not an earlier output"):
        write_csv(pd.DataFrame({"a": [3]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "a,b\n2,0\n"
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
