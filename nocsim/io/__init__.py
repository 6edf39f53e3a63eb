"""Reading the files that users bring, and writing outputs safely."""

from nocsim.io.cache import cache_folder
from nocsim.io.csv_writer import check_csv_target, write_csv
from nocsim.io.outputs import (
    MANIFEST,
    check_as_written,
    check_file_target,
    check_folder_target,
    check_not_an_input,
    read_manifest,
    writing_file,
    writing_folder,
)
from nocsim.io.source import HEAD_BYTES, Source, is_hidden
from nocsim.io.tables.cells import UNKNOWN, Cells, number_ids, order_ids
from nocsim.io.tables.dialect import MAX_COLUMNS, Sample, choose_separator
from nocsim.io.tables.edges import EdgeTable, read_edges
from nocsim.io.tables.header import TableOptions
from nocsim.io.tables.names import (
    SOURCE_NAMES,
    TARGET_NAMES,
    find_columns,
    names_row_counter,
    names_weight,
)
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.scan import BLANKS, Encoder, Rows, scan, scan_with_progress, unquote
from nocsim.io.tables.table import Table, read_table
from nocsim.io.text import Text, only_member, read_text
from nocsim.io.toml import read_toml

__all__ = [
    "BLANKS",
    "HEAD_BYTES",
    "MANIFEST",
    "MAX_COLUMNS",
    "SOURCE_NAMES",
    "TARGET_NAMES",
    "UNKNOWN",
    "Cells",
    "EdgeTable",
    "Encoder",
    "Rows",
    "Sample",
    "Source",
    "Table",
    "TableOptions",
    "Text",
    "cache_folder",
    "check_as_written",
    "check_csv_target",
    "check_file_target",
    "check_folder_target",
    "check_not_an_input",
    "choose_separator",
    "find_columns",
    "is_hidden",
    "is_number",
    "names_row_counter",
    "names_weight",
    "number_ids",
    "only_member",
    "order_ids",
    "read_edges",
    "read_manifest",
    "read_table",
    "read_text",
    "read_toml",
    "scan",
    "scan_with_progress",
    "unquote",
    "write_csv",
    "writing_file",
    "writing_folder",
]
