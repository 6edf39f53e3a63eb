"""The caveats that go with results wherever they are shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from nocsim.base.words import listed
from nocsim.graphs import split_widths
from nocsim.study.runs import Run

IDEALISED_NOTE = (
    "Idealised results use the row-column dataflow on plain routers, and are credited with free "
    "copying and merging of messages. Set router.multicast and router.reduce to simulate both."
)


def notes_on(runs: Sequence[Run], label: Callable[[str], str] = str) -> list[str]:
    """Return the sentences that a reader of these runs needs. `label` shortens a graph's name."""
    graphs_by_widths: dict[str, dict[str, None]] = {}
    for run in runs:
        if widths := run.assumed_widths:
            graphs_by_widths.setdefault(_widths_in_words(widths), {})[label(run.graph)] = None
    notes = [_assumed(graphs_by_widths)] if graphs_by_widths else []
    if any(run.idealised for run in runs):
        notes.append(IDEALISED_NOTE)
    if overflowing := dict.fromkeys(run.mapper for run in runs if (run.memory_share or 0) > 1):
        notes.append(f"A tile's memory overflows under {listed(list(overflowing))}.")
    models = dict.fromkeys(run.simpy_model for run in runs if run.simpy_model)
    return notes + [f"The hardware is the custom SimPy model {name}." for name in models]


def assumed_widths_note(graph: str, widths: Mapping[str, int]) -> str:
    """Say which widths were assumed for a graph. The text is empty if none were."""
    return _assumed({_widths_in_words(widths): [graph]}) if widths else ""


def _widths_in_words(widths: Mapping[str, Any]) -> str:
    return listed([f"{width:,} {name}" for name, width in widths.items()])


def _assumed(graphs_by_widths: Mapping[str, Iterable[str]]) -> str:
    sentences = [
        f"{widths} are assumed for {listed([split_widths(graph)[0] for graph in graphs])}."
        for widths, graphs in graphs_by_widths.items()
    ]
    return " ".join([*sentences, "To give a graph its own, write GRAPH,features=N,classes=N."])
