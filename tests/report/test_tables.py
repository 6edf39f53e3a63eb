from markdown_it import MarkdownIt

from nocsim.report import format_table
from nocsim.study import Comparison
from tests.report.results import run, sweep, two_wafers


def test_markdown_gives_both_times_and_marks_the_shortest():
    lines = format_table(two_wafers()).splitlines()
    assert lines[0] == (
        "| Wafer | Mapper | Step cycles | Step speed-up | Step bound | Exchange cycles "
        "| Exchange speed-up | Energy (µJ) |"
    )
    assert lines[3] == "| mesh:2x2 | chunk-v | 10,000 | 0.10 | 5,000 | 800 | 0.50 | 12.0 |"
    assert lines[6] == "| torus:3x3 | aster | **800** | 1.25 | 400 | **200** | 1.50 | 2.80 |"


def test_markdown_shows_a_name_as_it_is():
    name = "<b>|*a*_[x](y)&lt;`"
    html = MarkdownIt("commonmark").enable("table").render(format_table(run(name)))
    assert '<td style="text-align:left">&lt;b&gt;|*a*_[x](y)&amp;lt;`</td>' in html


def test_latex_shows_a_name_as_it_is():
    table = format_table(run("$x_$ 50% \\end{a}&#", wafer="[<script>]\n~^"), "latex")
    assert (
        r"{[}\textless{}script\textgreater{}{]} \textasciitilde{}\textasciicircum{} & "
        r"\$x\_\$ 50\% \textbackslash{}end\{a\}\&\# & 1,000 & "
    ) in table
    assert table.isascii()


def test_the_spread_over_seeds_stands_beside_a_speedup():
    runs = [run("mini-cut", 1200, seed=seed) for seed in range(3)]
    runs += [run("aster", 1200 // gain, seed=gain - 2) for gain in (2, 3, 4)]
    comparison = Comparison(tuple(runs))
    assert "| 3.00 ± 1.00 |" in format_table(comparison)
    assert "standard deviation over seeds" in format_table(comparison)
    assert r"& 3.00\,$\pm$\,1.00 &" in format_table(comparison, "latex")


def test_a_table_longer_than_a_page_may_break():
    assert r"\begin{tabular}{llllrrrrrr}" in format_table(sweep(), "latex")
    assert r"\begin{longtable}" in format_table(sweep(vcs=range(1, 20)), "latex")
