"""Writing all of a comparison's tables, figures and its HTML report into a folder."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from nocsim.base.errors import InputError, suggest
from nocsim.base.progress import progress
from nocsim.io import check_file_target, write_csv, writing_file
from nocsim.report import breakdown, heat, latency, trends
from nocsim.report.saving import FIGURE_FORMATS, save_figure
from nocsim.report.scenarios import Scenario, as_comparison, choose, rows_of, scenarios_of
from nocsim.report.speedup import speedup_figure
from nocsim.report.style import PNG_DPI, print_style
from nocsim.report.tables import format_table
from nocsim.report.web import render_page
from nocsim.study import Comparison, Run

DEFAULT_FORMATS = ("png",)

_TABLES = ("results.csv", "summary.csv", "summary.md", "summary.tex")
_PAGE = "report.html"
_SIGNATURE = "written by nocsim"
_SCENARIOS_PER_FIGURE = 4
_SPEEDUP_COLUMNS = (
    "step_speedup", "step_speedup_std", "exchange_speedup", "exchange_speedup_std",
    "step_cycles", "exchange_cycles",
)  # fmt: skip
_TREND_COLUMNS = [name + end for name in trends.FIGURE_MEASURES for end in ("", "_std")]
_FIGURES = ("speedup", "latency", "link_load", "step_time", "energy")


@dataclass(frozen=True)
class _Sheet:
    """A figure and its numbers."""

    name: str
    figure: Callable[[], Figure]
    numbers: Callable[[], pd.DataFrame]


def report_files(formats: Iterable[str] | str | None = None) -> list[str]:
    """Return the names that a report may have, whatever it is of. A large one has further ones."""
    suffixes = "csv", *check_formats(formats)
    figures = (f"{name}.{suffix}" for name in _FIGURES for suffix in suffixes)
    return [_PAGE, *_TABLES, "skipped.csv", *figures]


def write_report(
    comparison: Comparison | Run,
    folder: str | Path,
    formats: Iterable[str] | str | None = None,
    jobs: int = 1,
) -> None:
    """Write report.html, the tables, and each figure with its numbers as CSV.

    `formats` are those of the figures: any of "png" (the default), "pdf" and "svg".
    `jobs` has no effect: the figures are drawn one after another.
    """
    comparison, folder = as_comparison(comparison), Path(folder)
    formats = check_formats(formats)
    scenarios = scenarios_of(comparison)
    check_file_target(folder / _PAGE, _SIGNATURE.encode())
    _write_tables(comparison, folder)
    _write_text(folder / _PAGE, render_page(comparison, scenarios), "<!-- {} -->")
    sheets = list(_sheets(comparison, scenarios))
    with progress("drawing the report", len(sheets)) as advance:
        for sheet in sheets:
            _write_sheet(sheet, folder, formats)
            advance(1)


def check_formats(formats: Iterable[str] | str | None) -> tuple[str, ...]:
    """Return the figure formats that a list, or a text such as "png,pdf", asks for."""
    if formats is None:
        return DEFAULT_FORMATS
    listed = ",".join(map(str, [formats] if isinstance(formats, str) else formats)).split(",")
    names = tuple(dict.fromkeys(name.strip(" .").lower() for name in listed if name.strip()))
    for name in names:
        if name not in FIGURE_FORMATS:
            raise InputError(f"figure format '{name}' is unknown; {suggest(name, FIGURE_FORMATS)}")
    return names


def _write_tables(comparison: Comparison, folder: Path) -> None:
    results, summary, markdown, latex = (folder / name for name in _TABLES)
    if comparison.runs:
        write_csv(comparison.table, results)
        write_csv(comparison.summary.drop(columns="run"), summary)
        _write_text(markdown, format_table(comparison, "markdown"), "\n<!-- {} -->")
        _write_text(latex, format_table(comparison, "latex"), "% {}")
    if comparison.skipped:
        cases = [case.to_dict() | {"failed": case.failed} for case in comparison.skipped]
        write_csv(pd.DataFrame(cases), folder / "skipped.csv")


def _write_text(path: Path, text: str, comment: str) -> None:
    signed = f"{text.rstrip()}\n{comment.format(_SIGNATURE)}\n"
    with writing_file(path, _SIGNATURE.encode()) as scratch:
        scratch.write_bytes(signed.encode("utf-8", "replace"))


def _write_sheet(sheet: _Sheet, folder: Path, formats: Sequence[str]) -> None:
    write_csv(sheet.numbers(), folder / f"{sheet.name}.csv")
    if not formats:
        return
    with print_style():
        figure = sheet.figure()
        if engine := figure.get_layout_engine():
            # Lay it out once. Left on, the engine would draw it twice for each format.
            figure.set_dpi(PNG_DPI)
            engine.execute(figure)
            figure.set_layout_engine(None)
        for suffix in formats:
            save_figure(figure, folder / f"{sheet.name}.{suffix}")


def _sheets(comparison: Comparison, scenarios: list[Scenario]) -> Iterator[_Sheet]:
    if not scenarios:
        return
    if len({run.mapper for run in comparison.runs}) > 1:
        numbers = partial(rows_of, scenarios, _SPEEDUP_COLUMNS)
        yield _Sheet("speedup", partial(speedup_figure, comparison, scenarios), numbers)
    # A sweep gets these figures at its first settings only. The HTML report has the rest.
    anchors = list({(s.graph, s.wafer): s for s in reversed(scenarios)}.values())
    anchors.sort(key=scenarios.index)
    for ending, page in _pages(anchors).items():
        scale = heat.heat_scale(choose(anchors, page[0].graph), "exchange")
        for name, figure, tabulate in (
            ("latency", latency.latency_figure, latency.latency_numbers),
            ("link_load", partial(heat.link_load_figure, scale=scale), heat.link_load_numbers),
            ("step_time", breakdown.step_time_figure, breakdown.step_time_numbers),
            ("energy", breakdown.energy_figure, breakdown.energy_numbers),
        ):
            yield _Sheet(name + ending, partial(figure, page), partial(tabulate, page))
        for setting in comparison.varied:
            lines = [trends.line_through(anchor, scenarios, setting) for anchor in page]
            if any(len(line) > 1 for line in lines):
                yield _Sheet(
                    f"sweep_{_slug(setting)}{ending}",
                    partial(trends.sweep_figure, lines, setting),
                    partial(rows_of, [s for line in lines for s in line], _TREND_COLUMNS),
                )


def _pages(scenarios: Sequence[Scenario]) -> dict[str, list[Scenario]]:
    """Share scenarios out among figures, one graph to each. Keys are the ends of file names."""
    pages: dict[str, list[Scenario]] = {}
    for graph in dict.fromkeys(scenario.graph for scenario in scenarios):
        own = [scenario for scenario in scenarios if scenario.graph == graph]
        for first in range(0, len(own), _SCENARIOS_PER_FIGURE):
            ending = stem = f"_{_slug(own[0].graph_label)}"
            count = 1
            while ending in pages:
                ending = f"{stem}_{(count := count + 1)}"
            pages[ending] = own[first : first + _SCENARIOS_PER_FIGURE]
    return {"": list(scenarios)} if len(pages) == 1 else pages


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "graph"
