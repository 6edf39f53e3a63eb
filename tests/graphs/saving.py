"""Tables as people and their programs save them."""

import bz2
import gzip
import io
import lzma
import zipfile

from hypothesis import strategies as st


def _zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("table.csv", data)
        zipped.writestr("__MACOSX/._table.csv", b"\0\5")
    return archive.getvalue()


# The first choice of each is the clean file's.
CHOICES = {
    "separator": [",", ";", "\t", "|", ", ", " ; ", " "],
    "line_end": ["\n", "\r\n", "\r", "\r\r\n"],
    "encoding": ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"],
    "case": [str, str.upper, str.title],
    "number": ["{}".format, "{}.0".format, "{}.00".format, "{:.18e}".format],
    "title": [None, "Résumé of run 3", "Edges from A to B, final", "# exported 2024-01-05"],
    "padded": [False, True],
    "quoted": [False, True],
    "empty_rows": [False, True],
    "index": [None, "", "Unnamed: 0"],
    "extra": [None, "checked", "0.25"],
    "reverse": [False, True],
    "margin": [False, True],
    "trailing": [False, True],
    "units": [False, True],
    "last_line_end": [True, False],
    "pack": [bytes, gzip.compress, bz2.compress, lzma.compress, _zipped],
}
EACH_ALONE = [{name: value} for name, values in CHOICES.items() for value in values[1:]]
COMBINED = st.fixed_dictionaries(
    {}, optional={name: st.sampled_from(values) for name, values in CHOICES.items()}
)


def save(path, header, rows, **chosen):
    """Write a table with a header, changed in the chosen ways, and return its path."""
    way = {name: values[0] for name, values in CHOICES.items()} | chosen
    table = [[way["case"](name) for name in header]] if header else []
    if way["units"] and header and isinstance(rows[0][0], int):
        table.append(["-"] * len(header))
    n_top = len(table)
    table += [[way["number"](c) if isinstance(c, int) else c for c in row] for row in rows]
    table = [row[::-1] if way["reverse"] else row for row in table]
    if way["extra"]:
        table = [[*row, "remark" if i < n_top else way["extra"]] for i, row in enumerate(table)]
    if way["index"] is not None:
        counts = [way["index"]] * n_top + list(map(str, range(len(rows))))
        table = [[count, *row] for count, row in zip(counts, table, strict=True)]
    blank = [""] * (len(table[0]) if way["padded"] else 1)
    if way["empty_rows"]:
        table = [*table[:2], blank, *table[2:], blank, blank]
    if way["title"]:
        table = [[way["title"], *blank[1:]], blank, *table]
    table = [[""] * way["margin"] + row + [""] * way["trailing"] for row in table]
    lines = [way["separator"].join(_cell(cell, way) for cell in row) for row in table]
    text = way["line_end"].join(lines) + way["line_end"] * way["last_line_end"]
    path.write_bytes(way["pack"](text.encode(way["encoding"])))
    return path


def _cell(cell, way):
    separator = way["separator"].strip() or way["separator"]
    needs_quotes = separator in cell and not cell.startswith("# ")
    return '"' + cell.replace('"', '""') + '"' if way["quoted"] or needs_quotes else cell
