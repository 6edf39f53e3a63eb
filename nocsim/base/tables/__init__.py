"""Reading text tables as people save them, and writing CSV files.

`read_table` finds the encoding, separator, header and columns. Indexing its result by a column's
name gives `Cells`, which read as whole numbers, labels or ids, and raise errors that name the
line. `read_edges` adds the checks that only an edge list allows.
"""

from nocsim.base.tables.cells import UNKNOWN, Cells, number_ids, order_ids
from nocsim.base.tables.edges import EdgeTable, read_edges
from nocsim.base.tables.header import TableOptions
from nocsim.base.tables.names import SOURCE_NAMES, TARGET_NAMES
from nocsim.base.tables.source import Source
from nocsim.base.tables.table import Table, read_table
from nocsim.base.tables.text import Text, read_text
from nocsim.base.tables.writer import check_csv_target, write_csv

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
