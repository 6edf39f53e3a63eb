"""The quick reader of plain numbers agrees with the general reader of rows."""

import numpy as np
import pytest

from nocsim.graphs.formats.counted import read_number_lists
from nocsim.io import RowReader, read_text

BODIES = ["", "\n\n", " \n", "2 3\n\n 1\t\t40 \n5", "1 2\n% remark\n3\n", "1 " + "9" * 30 + "\n"]


@pytest.mark.parametrize("body", BODIES)
def test_cells_lines_and_widths_are_the_same(tmp_path, body):
    (tmp_path / "g.graph").write_text(f"% title\n4 2\n{body}")
    text = read_text(tmp_path / "g.graph")
    quick, general = read_number_lists(text, 2, "n"), RowReader(text, after_line=2).lists("n")
    np.testing.assert_equal(
        *([cells.codes, cells.lines, cells.widths, widths] for cells, widths in (quick, general))
    )
