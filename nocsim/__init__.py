"""nocsim: a cycle-exact network-on-chip simulator for GNN training on wafer-scale chips.

Names load on first use, so that `import nocsim` and `nocsim --help` are quick.
"""

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nocsim.base.errors import (
    DeadlockError,
    InputError,
    NocsimError,
    NocsimWarning,
    NotApplicableError,
)
from nocsim.base.version import __version__

if TYPE_CHECKING:
    from nocsim import (  # noqa: F401
        collectives,
        engine,
        gnn,
        graphs,
        mapping,
        platforms,
        replay,
        report,
        study,
        trace,
        wafer,
    )
    from nocsim.engine import bound, simulate, sweep_load
    from nocsim.graphs import load_graph
    from nocsim.platforms import Exploration, PlatformComparison, calibrate, explore
    from nocsim.replay import load_trace
    from nocsim.study import (
        Comparison,
        Explanation,
        Plan,
        Run,
        compare,
        explain,
        load_results,
        plan,
        run,
        sweep,
    )
    from nocsim.study.platforms import compare_platforms
    from nocsim.study.traces import Results
    from nocsim.trace import Kind, Messages, Tasks, Trace, read_trace, write_trace
    from nocsim.wafer import build_wafer

__all__ = [
    "Comparison",
    "DeadlockError",
    "InputError",
    "Kind",
    "Messages",
    "NocsimError",
    "NocsimWarning",
    "NotApplicableError",
    "Run",
    "Tasks",
    "Trace",
    "__version__",
    "bound",
    "build_wafer",
    "calibrate",
    "compare",
    "compare_platforms",
    "explain",
    "explore",
    "load_graph",
    "load_results",
    "load_trace",
    "plan",
    "read_trace",
    "run",
    "save_results",
    "simulate",
    "sweep",
    "sweep_load",
    "write_trace",
]

_HOME = {
    "build_wafer": "wafer",
    "load_graph": "graphs",
    "load_trace": "replay",
    "compare_platforms": "study.platforms",
    **dict.fromkeys(("calibrate", "explore"), "platforms"),
    **dict.fromkeys(("bound", "simulate", "sweep_load"), "engine"),
    **dict.fromkeys(("Kind", "Messages", "Tasks", "Trace", "read_trace", "write_trace"), "trace"),
    **dict.fromkeys(
        ("Comparison", "Run", "compare", "explain", "load_results", "plan", "run", "sweep"), "study"
    ),
}
_SUBPACKAGES = (
    "collectives", "engine", "gnn", "graphs", "mapping", "platforms", "replay", "report",
    "study", "trace", "wafer",
)  # fmt: skip


def save_results(
    results: "Results | Plan | Explanation | PlatformComparison | Exploration",
    folder: str | Path,
    formats: Iterable[str] | str | None = None,
) -> None:
    """Write what `nocsim compare` writes: the runs, tables, figures and the HTML report.

    `formats` are those of the figures: any of "png" (the default), "pdf" and "svg". What
    `simulate` gives, alone or in a dict by name, is written like a run. What `plan`, `explain`,
    `compare_platforms` and `explore` give is written as their commands write it.
    """
    from nocsim.platforms import Exploration, PlatformComparison
    from nocsim.report import check_formats, write_exploration, write_platforms, write_report
    from nocsim.report.plan import write_plan
    from nocsim.report.what_if import write_explanation
    from nocsim.study import Explanation, Plan
    from nocsim.study.stored import write_results
    from nocsim.study.traces import as_comparison

    if isinstance(results, PlatformComparison | Exploration):
        if formats is not None:
            raise InputError("these figures are always PNG and PDF; leave out formats")
        if isinstance(results, Exploration):
            return write_exploration(results, folder)
        return write_platforms(results, folder)
    checked = check_formats(formats)
    if isinstance(results, Plan):
        return write_plan(results, folder, checked)
    if isinstance(results, Explanation):
        return write_explanation(results, folder, checked)
    comparison = as_comparison(results)
    return write_results(comparison, folder, lambda into: write_report(comparison, into, checked))


if not TYPE_CHECKING:  # A type checker would take this to mean that every name exists.

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return importlib.import_module(f"nocsim.{name}")
        if name in _HOME:
            return getattr(importlib.import_module(f"nocsim.{_HOME[name]}"), name)
        raise AttributeError(f"module 'nocsim' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return sorted([*__all__, *_SUBPACKAGES])
