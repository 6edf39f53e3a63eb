"""Printing runs and comparisons in the terminal."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nocsim.cli.output import format_value, print_fields, print_line, print_paragraph, print_table

if TYPE_CHECKING:
    from nocsim.report.scenarios import Entry, Scenario
    from nocsim.study import Comparison, Run, Skipped

_NAME_COLUMNS = 24
_SKIPPED_SHOWN = 10
_SIZINGS_SHOWN = 10


def print_run(run: "Run") -> None:
    from nocsim.report.findings import memory_words
    from nocsim.study.notes import notes_on

    dataflow = f"the {'idealised ' * run.idealised}{run.dataflow} dataflow"
    widths = (f"{run.settings[f'graph.{name}']:,} {name}" for name in ("features", "classes"))
    fields = {
        "graph": f"{run.graph}, with {' and '.join(widths)}",
        "wafer": run.wafer,
        "mapper": f"{run.mapper}, with {dataflow}, in {run.map_seconds:.2f} s",
        "batches": len(run.batches),
        "step": _cycles_and_time(run, run.step_cycles),
        "period": run.period_cycles and _cycles_and_time(run, run.period_cycles),
        "bound": f"{run.bound_cycles:,.0f} cycles, set by {run.limit_where}",
        "exchange": f"{run.exchange_cycles:,.0f} cycles",
        "byte-hops": round(run.byte_hops),
        "energy": f"{run.joules:.3g} J a step (modelled)",
    }
    print_fields({name: value for name, value in fields.items() if value is not None})
    click.echo()
    print_paragraph(f"With {run.mapper}, {run.critical_path.in_words()}")
    for note in [memory_words(run), *notes_on([run])]:
        print_paragraph(note)


def print_comparison(comparison: "Comparison") -> None:
    """Print one table for each graph and wafer, with what limits its fastest run."""
    from nocsim.report.findings import limit_words
    from nocsim.report.scenarios import baseline_label, scenarios_of
    from nocsim.report.text import percent_text

    scenarios = scenarios_of(comparison)
    tables: dict[str, list[tuple[Scenario, Entry]]] = {}
    for scenario in scenarios:
        rows = tables.setdefault(f"{scenario.graph} on {scenario.wafer}", [])
        rows += [(scenario, entry) for entry in scenario.entries]
    for title, rows in tables.items():
        cells = [_cells(comparison, *row) for row in rows]
        print_table([name for name, _ in cells[0]], ([v for _, v in row] for row in cells), title)
        scenario, best = min(rows, key=lambda row: row[1].figures["step_seconds"])
        at = ", ".join(f"{key} = {value}" for key, value in scenario.varied.items())
        words = f"The fastest has {at}. " * bool(at) + limit_words(best)
        if best.run.memory_share is not None:
            words += f" Its fullest tile needs {percent_text(best.run.memory_share)} of its memory."
        print_paragraph(words)
        click.echo()
    _print_means(scenarios)
    if tables:
        n_seeds = comparison.summary["seeds"].max()
        over = f"batches and {n_seeds} seeds" if n_seeds > 1 else "batches"
        click.echo(f"Simulated cycles, as means over {over}. No step can beat its bound.")
        print_line(f"Speed-ups are over {baseline_label(comparison)}.")
    print_notes(comparison)


def print_notes(comparison: "Comparison") -> None:
    from nocsim.study.notes import IDEALISED_NOTE

    for note in comparison.notes:
        print_paragraph("* " * (note == IDEALISED_NOTE) + note)


def print_sizing(comparison: "Comparison") -> None:
    """Name the smallest design that is nearly as fast as the fastest, for each graph."""
    from nocsim.report.pareto import sizings_of

    for sizing in sizings_of(comparison)[:_SIZINGS_SHOWN]:
        click.echo()
        print_paragraph(sizing.in_words())
    click.echo()


def print_report_path(folder: str | Path) -> None:
    print_line(f"Open {Path(folder, 'report.html')}; the figures and tables are beside it.")


def print_skipped(skipped: "tuple[Skipped, ...]") -> None:
    """Say on standard error why runs have no result, each reason once."""
    lines = {
        f"{'failed' if case.failed else 'skipped'}: {case.mapper} on {case.wafer}: {case.reason}": 1
        for case in skipped
    }
    for line in list(lines)[:_SKIPPED_SHOWN]:
        click.echo(line, err=True)
    if len(lines) > _SKIPPED_SHOWN:
        click.echo(f"and {len(lines) - _SKIPPED_SHOWN:,} more; see skipped.csv", err=True)


def times_text(speedup: float) -> str:
    return "-" if math.isnan(speedup) else f"{speedup:.2f}x"


def _print_means(scenarios: "list[Scenario]") -> None:
    """Print each mapper's mean speed-ups, for each wafer that has several graphs and mappers."""
    from nocsim.report.grouped_bars import by_setup, means_over_graphs

    for setup in by_setup(scenarios):
        step, exchange = (means_over_graphs(setup, f"{t}_speedup") for t in ("step", "exchange"))
        if len(setup) > 1 and len(step) > 1 and not setup[0].varied:
            rows = ([name, times_text(step[name]), times_text(exchange[name])] for name in step)
            title = f"Geometric mean speed-up over {len(setup)} graphs on {setup[0].wafer}"
            print_table(["mapper", "step", "exchange"], rows, title)
            click.echo()


def _cells(comparison: "Comparison", scenario: "Scenario", entry: "Entry") -> list[tuple[str, Any]]:
    """Return a row of the table as pairs of heading and value."""
    row, name = entry.figures, entry.run.mapper
    name = name if len(name) <= _NAME_COLUMNS else f"...{name[3 - _NAME_COLUMNS :]}"
    cells: list[tuple[str, Any]] = [("mapper", name + "*" * entry.run.idealised)]
    cells += [(key.replace(".", ".\n", 1), value) for key, value in scenario.varied.items()]
    cells.append(("step", round(row["step_cycles"])))
    if comparison.clocks_differ:
        cells.append(("time", f"{1e6 * row['step_seconds']:,.2f} us"))
    cells.append(("speed-up", times_text(row["step_speedup"])))
    if "period_cycles" in row:
        cells.append(("period", row["period_cycles"]))
    return [
        *cells,
        ("bound", round(row["bound_cycles"])),
        ("exchange", round(row["exchange_cycles"])),
        ("speed-up", times_text(row["exchange_speedup"])),
        ("byte-hops", _with_prefix(row["byte_hops"])),
        ("mapping", f"{row['map_seconds']:.2f} s"),
    ]


def _cycles_and_time(run: "Run", cycles: float) -> str:
    return f"{cycles:,.0f} cycles ({run.seconds(cycles) * 1e6:,.2f} us)"


def _with_prefix(count: float) -> str:
    for prefix, unit in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= unit:
            return f"{count / unit:.1f} {prefix}"
    return format_value(round(count))
