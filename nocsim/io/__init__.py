"""Reading the files that users bring, and writing outputs safely.

`read_text` unpacks and decodes a file. `read_table` also finds its separator, header and columns,
and `read_edges` adds the checks that only an edge list allows. `RowReader` serves formats with
rules of their own. Other packages import from here, and not from the modules below.
"""

from nocsim.io.csv_writer import check_csv_target, write_csv
from nocsim.io.outputs import (
    check_file_target,
    check_folder_target,
    check_not_an_input,
    writing_file,
    writing_folder,
)
from nocsim.io.ownership import MANIFEST, cache_folder, digest, read_manifest, stored_file
from nocsim.io.source import HEAD_BYTES, Source, is_hidden
from nocsim.io.tables.cells import UNKNOWN, Cells
from nocsim.io.tables.edges import EdgeTable, read_edges
from nocsim.io.tables.header import TableOptions
from nocsim.io.tables.ids import number_ids, order_ids
from nocsim.io.tables.names import SOURCE_NAMES, TARGET_NAMES, find_columns, names_weight
from nocsim.io.tables.numbers import is_number
from nocsim.io.tables.rows import BLANKS, Row, RowReader
from nocsim.io.tables.sample import Sample, sample_table
from nocsim.io.tables.table import Table, read_table
from nocsim.io.text import Text, only_member, read_text
from nocsim.io.toml import read_toml
