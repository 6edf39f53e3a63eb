import subprocess
import sys

import matplotlib as mpl
import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from nocsim.base.errors import InputError
from nocsim.report import check_figure_target, plot_speedup, plot_wafer, save_figure
from nocsim.report.heat import HEAT
from nocsim.report.style import FILLS
from tests.report.networks import grid
from tests.report.results import two_wafers

STARTS = {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}


@pytest.mark.parametrize("suffix", STARTS)
def test_a_figure_is_the_same_bytes_each_time_whatever_the_users_style(tmp_path, suffix):
    path = tmp_path / f"wafer.{suffix}"
    save_figure(plot_wafer(grid(2)), path)
    first = path.read_bytes()
    with mpl.rc_context({"font.family": "serif", "savefig.bbox": "tight", "pdf.fonttype": 3}):
        save_figure(plot_wafer(grid(2)).figure, path)
    assert first.startswith(STARTS[suffix])
    assert path.read_bytes() == first
    assert list(tmp_path.iterdir()) == [path]


def test_print_formats_are_column_wide_and_carry_their_fonts(tmp_path):
    ax = plot_speedup(two_wafers())
    save_figure(ax, tmp_path / "a.pdf")
    save_figure(ax, tmp_path / "a.svg")
    pdf, svg = (tmp_path / "a.pdf").read_bytes(), (tmp_path / "a.svg").read_text("utf-8")
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert b"/MediaBox [ 0 0 244.8 " in pdf  # 3.4 inches of 72 points
    table_at = int(pdf.rpartition(b"startxref")[2].split()[0])
    assert pdf[table_at:].startswith(b"xref")
    assert "<text" not in svg and 'width="244.8pt"' in svg


def test_a_pdf_of_many_objects_is_still_known_as_ours(tmp_path):
    figure = Figure()
    for index in range(150):
        figure.figimage(np.full((2, 2), index), xo=3 * index)
    figure.suppressComposite = True
    save_figure(figure, tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert len(content) - content.index(b"/Creator") > 4096
    check_figure_target(tmp_path / "a.pdf")


@pytest.mark.parametrize("suffix", STARTS)
def test_a_figure_from_elsewhere_is_not_replaced(tmp_path, suffix):
    path = tmp_path / f"mine.{suffix}"
    Figure(figsize=(1, 1)).savefig(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="not an earlier output"):
        save_figure(plot_wafer(grid(1)), path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["figure.jpg", "figure"])
def test_other_suffixes_are_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"end it in \.png, \.pdf or \.svg"):
        check_figure_target(tmp_path / name)


@pytest.mark.slow
def test_drawing_needs_no_pyplot_changes_no_setting_and_joins_pyplot_when_in_use(tmp_path):
    script = """
import sys, matplotlib
before = dict(dict.items(matplotlib.rcParams))
from nocsim.report import plot_wafer, save_figure
from nocsim.wafer import build_wafer
wafer = build_wafer("mesh:2x2")
save_figure(plot_wafer(wafer), sys.argv[1])
assert "matplotlib.pyplot" not in sys.modules
assert dict(dict.items(matplotlib.rcParams)) == before
matplotlib.use("svg")
import matplotlib.pyplot as plt
assert plot_wafer(wafer).figure is plt.gcf() and plt.get_backend() == "svg"
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.png"], check=True)


@pytest.mark.slow
def test_every_plot_of_a_notebook_is_shown_once():
    cell = "import nocsim\nnocsim.report.plot_wafer(nocsim.build_wafer('mesh:2x2'));"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for _ in range(2)])
    nbclient.NotebookClient(notebook, startup_timeout=300).execute()
    pictures = [["image/png" in o.get("data", ()) for o in c.outputs] for c in notebook.cells]
    assert list(map(sum, pictures)) == [1, 1]


def greys(colours):
    return np.array([to_rgb(colour) for colour in colours]) @ [0.299, 0.587, 0.114]


def test_heat_and_fills_can_be_told_apart_in_grey():
    assert (np.diff(greys(HEAT(np.linspace(0, 1, 20)))) < -0.02).all()
    plain = np.sort(greys([colour for colour, hatch in FILLS if not hatch]))
    assert np.diff(plain).min() > 0.09
