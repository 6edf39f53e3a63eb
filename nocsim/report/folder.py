"""Writing all of a comparison's tables, figures and its HTML report into a folder."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd
from matplotlib.figure import Figure

from nocsim.base.errors import InputError, suggest
from nocsim.base.progress import note, progress
from nocsim.io import check_file_target, write_csv, writing_file
from nocsim.report import breakdown, heat, latency, pareto, trends
from nocsim.report.saving import FIGURE_FORMATS, save_figure
from nocsim.report.scenarios import Scenario, rows_of, scenarios_of
from nocsim.report.speedup import speedup_figure, speedup_numbers
from nocsim.report.style import PNG_DPI, print_style
from nocsim.report.tables import format_table
from nocsim.report.web import render_page
from nocsim.report.web.advice import Advice
from nocsim.study import Comparison
from nocsim.study.traces import Results, as_comparison

DEFAULT_FORMATS = ("png",)

_TABLES = ("results.csv", "summary.csv", "summary.md", "summary.tex")
_PAGE = "report.html"
_SIGNATURE = "written by nocsim"
_SCENARIOS_PER_FIGURE = 4
_SERIES_PER_FIGURE = 6
_MOST_FIGURES_OF_A_KIND = 12
_FIGURES = ("speedup", "latency", "link_load", "step_time", "energy", "pareto")

Item = TypeVar("Item")


@dataclass(frozen=True)
class _Sheet:
    """A figure and its numbers."""

    name: str
    figure: Callable[[], Figure]
    numbers: Callable[[], pd.DataFrame]


def report_files(formats: Iterable[str] | str | None = None) -> list[str]:
    """Return the file names that any report may use. One of several graphs or settings has more."""
    suffixes = "csv", *check_formats(formats)
    figures = (f"{name}.{suffix}" for name in _FIGURES for suffix in suffixes)
    return [_PAGE, *_TABLES, "skipped.csv", *figures]


def write_report(
    comparison: Results,
    folder: str | Path,
    formats: Iterable[str] | str | None = None,
    advice: Sequence[Advice] = (),
) -> None:
    """Write report.html, the tables, and each figure with its numbers as CSV.

    `formats` are those of the figures: any of "png" (the default), "pdf" and "svg".
    """
    comparison, folder = as_comparison(comparison), Path(folder)
    formats = check_formats(formats)
    scenarios = scenarios_of(comparison)
    check_file_target(folder / _PAGE, _SIGNATURE.encode())
    _write_tables(comparison, folder)
    _write_text(folder / _PAGE, render_page(comparison, scenarios, advice), "<!-- {} -->")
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
        figure = partial(speedup_figure, comparison, scenarios)
        yield _Sheet("speedup", figure, partial(speedup_numbers, scenarios))
    # A sweep gets these figures at its first settings only. The HTML report has the rest.
    firsts = list({(s.graph, s.wafer): s for s in reversed(scenarios)}.values())
    firsts.sort(key=scenarios.index)
    for ending, page in _pages(firsts, lambda s: s.graph_label, _SCENARIOS_PER_FIGURE).items():
        for name, draw, tabulate in (
            ("latency", latency.latency_figure, latency.latency_numbers),
            ("link_load", heat.link_load_figure, heat.link_load_numbers),
            ("step_time", breakdown.step_time_figure, breakdown.step_time_numbers),
            ("energy", breakdown.energy_figure, breakdown.energy_numbers),
        ):
            yield _Sheet(name + ending, partial(draw, page), partial(tabulate, page))
    for setting in comparison.varied:
        yield from _first_few(_sweep_sheets(scenarios, setting), "plot_sweep")
    sizings = _pages(pareto.sizings_of(comparison), lambda sizing: sizing.graph_label, 1)
    sheets = [
        _Sheet(f"pareto{ending}", partial(pareto.pareto_figure, sizing), sizing.numbers)
        for ending, (sizing,) in sizings.items()
    ]
    yield from _first_few(sheets, "plot_pareto")


def _sweep_sheets(scenarios: Sequence[Scenario], setting: str) -> list[_Sheet]:
    series = [each for each in trends.series_along(scenarios, setting) if len(each) > 1]
    columns = [name + end for name in trends.figure_measures(scenarios) for end in ("", "_std")]
    pages = _pages(series, lambda each: each[0].graph_label, _SERIES_PER_FIGURE)
    return [
        _Sheet(
            f"sweep_{_slug(setting)}{ending}",
            partial(trends.sweep_figure, page, setting),
            partial(rows_of, [s for each in page for s in each], [*columns, "step_seconds"]),
        )
        for ending, page in pages.items()
    ]


def _first_few(sheets: list[_Sheet], function: str) -> list[_Sheet]:
    """Keep a large sweep from drawing hundreds of figures, and say what is left out."""
    if len(sheets) > _MOST_FIGURES_OF_A_KIND:
        note(
            f"{sheets[_MOST_FIGURES_OF_A_KIND].name} and the figures after it are not drawn; "
            f"summary.csv has their numbers, and nocsim.report.{function} draws any of them"
        )
    return sheets[:_MOST_FIGURES_OF_A_KIND]


def _pages(
    items: Sequence[Item], graph_of: Callable[[Item], str], per_page: int
) -> dict[str, list[Item]]:
    """Divide items among figures, with one graph to a figure. Keys are the ends of file names."""
    pages: dict[str, list[Item]] = {}
    for graph in dict.fromkeys(map(graph_of, items)):
        own = [item for item in items if graph_of(item) == graph]
        for first in range(0, len(own), per_page):
            ending = stem = f"_{_slug(graph)}"
            count = 1
            while ending in pages:
                ending = f"{stem}_{(count := count + 1)}"
            pages[ending] = own[first : first + per_page]
    return {"": list(items)} if len(pages) == 1 else pages


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "graph"
