"""The graphs, wafers and mappers of `mapper_study.py`."""

from dataclasses import dataclass, field
from typing import Any

from nocsim.mapping import DEFAULT_MAPPERS

HEADLINE = ("cora", "pubmed", "facebook", "github", "squirrel")
BASELINES = DEFAULT_MAPPERS[:4]
SHAPES = ("mesh", "torus")


@dataclass(frozen=True)
class Setup:
    size: str = "8x8"
    workload: dict[str, Any] = field(default_factory=dict)
    wafer: dict[str, Any] = field(default_factory=dict)
    shapes: tuple[str, ...] = SHAPES


SETUPS = {
    "sampled": Setup(),
    "sampled-16": Setup("16x16", {"sampler.batch": 4096}),
    "full": Setup(workload={"sampler.kind": "full"}),
    "full-16": Setup("16x16", {"sampler.kind": "full"}),
    "long-links": Setup(wafer={"link.latency_cycles": 2}, shapes=("torus",)),
}
# After a slash comes a dataflow in place of the mapper's own.
STEPS = (
    ("mini-cut", "METIS on the plain graph, part i on tile i"),
    ("parts", "Partitioning: weigh edges and vertices by expected traffic and work"),
    ("parts-qap", "Placing: assign those parts to tiles by QAP"),
    ("aster", "Placing: move clusters and vertices to shorten routes"),
    ("congestion/pull", "Placing: move them by the loads on links, ports and tiles instead"),
    ("congestion", "Dataflow: `cover` in place of `pull`"),
)
MAIN = (*BASELINES, "scotch", "aster", "congestion")
MORE = ("random", "mt-kahypar", "congestion/pull", "parts", "parts-qap", "mini-cut/cover")
