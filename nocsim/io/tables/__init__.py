"""Reading text tables as people save them, and writing CSV files.

`read_table` finds the encoding, separator, header and columns. Indexing its result by a column's
name gives `Cells`, which read as whole numbers, labels or ids, and raise errors that name the
line. `read_edges` adds the checks that only an edge list allows.
"""

from nocsim.io.csv_writer import check_csv_target, write_csv
from nocsim.io.source import Source
from nocsim.io.tables.cells import UNKNOWN, Cells, number_ids, order_ids
from nocsim.io.tables.edges import EdgeTable, read_edges
from nocsim.io.tables.header import TableOptions
from nocsim.io.tables.names import SOURCE_NAMES, TARGET_NAMES
from nocsim.io.tables.table import Table, read_table
from nocsim.io.text import Text, read_text

__all__ = [
    "SOURCE_NAMES",
    "TARGET_NAMES",
    "UNKNOWN",
    "Cells",
    "EdgeTable",
    "Source",
    "Table",
    "TableOptions",
    "Text",
    "check_csv_target",
    "number_ids",
    "order_ids",
    "read_edges",
    "read_table",
    "read_text",
    "write_csv",
]
