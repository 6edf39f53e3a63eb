"""The choices that a plan makes, and the alternatives to each.

A `Choice` holds a value for every setting that the planner decides. A setting that the user gave
has no alternatives. Accumulation is never among them, since it changes what is learned.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from nocsim.collectives import CollectiveJob, applicable_algorithms
from nocsim.gnn import DATAFLOWS, Workload, layer_costs, load_workload
from nocsim.gnn.dataflows import find_dataflow
from nocsim.graphs import Graph
from nocsim.wafer import Wafer

MAX_SPLIT = 32


class Choice(NamedTuple):
    mapper: str
    tiles: int | None
    feature_split: int
    order: Any
    feature_cache_mib: float | str
    dataflow: Any
    all_reduce: Any
    overlap: bool
    shard_update: bool

    @classmethod
    def of(cls, mapper: str, workload: Workload) -> "Choice":
        """Return the choice that a workload's own settings make."""
        values = dict(workload.training) | {"mapper": mapper, "order": workload.model.order}
        return cls._make(values[name] for name in cls._fields)

    @property
    def settings(self) -> dict[str, Any]:
        return {setting_key(name): value for name, value in self._asdict().items()}

    @property
    def as_placed(self) -> tuple[Any, ...]:
        """The part of the choice that a mapper looks at."""
        return self[: self._fields.index("all_reduce")]


def setting_key(name: str) -> str:
    return f"model.{name}" if name == "order" else f"training.{name}"


def fixed_names(workload: Workload) -> set[str]:
    """Return the fields of `Choice` that the user has set, even if only to their defaults."""
    given = workload.training.model_fields_set | (workload.model.model_fields_set & {"order"})
    return given & set(Choice._fields) - {"mapper"}


def open_settings(workload: Workload) -> list[str]:
    """Return the keys of the settings that are left for the planner to choose."""
    fixed = fixed_names(workload) | ({"mapper"} if workload.training.mapper else set())
    return [setting_key(name) for name in Choice._fields if name not in fixed]


def _nearest(options: Sequence[Any], here: int) -> Sequence[Any]:
    """Return two options on either side, since the very next may be worse only by chance."""
    return options[max(here - 2, 0) : here + 3]


class Alternatives:
    """Lists the choices that differ from a given one in a single respect."""

    def __init__(self, graph: Graph, wafer: Wafer, workload: Workload) -> None:
        self._graph = graph
        self._wafer = wafer
        self._workload = workload
        self._fixed = fixed_names(workload)
        if workload.training.inference:
            self._fixed |= {"all_reduce", "overlap", "shard_update"}
        self._orders = self._different_orders()

    def first_guess(self, choice: Choice) -> Choice:
        """Turn on the scheduling that seldom hurts, so that the search judges the rest with it."""
        return self._changed(choice, all_reduce="auto", overlap=True, shard_update=True)

    def of_layer_1(self, choice: Choice) -> Iterator[Choice]:
        """Vary the order and the cache together, since a cache suits one order better."""
        for order, cache in product(self._orders, ("auto", 0)):
            yield self._changed(choice, order=order, feature_cache_mib=cache)

    def of_split(self, choice: Choice) -> Iterator[Choice]:
        """Try the nearest sizes among powers of two and those that cut a column evenly."""
        sizes = self._split_sizes(choice)
        for size in _nearest(sizes, bisect_left(sizes, choice.feature_split)):
            yield self._changed(choice, feature_split=size)

    def of_any_split(self, choice: Choice) -> Iterator[Choice]:
        return (self._changed(choice, feature_split=size) for size in self._split_sizes(choice))

    def _split_sizes(self, choice: Choice) -> list[int]:
        n_tiles = choice.tiles or len(self._wafer.live_tiles)
        coordinates = self._wafer.tile_coordinates
        height = 1 if coordinates is None else int(coordinates[:, :2][:, -1].max()) + 1
        sizes = range(1, min(n_tiles, MAX_SPLIT) + 1)
        return [size for size in sizes if size.bit_count() == 1 or height % size == 0]

    def of_dataflow(self, choice: Choice) -> Iterator[Choice]:
        for name in DATAFLOWS:
            if not find_dataflow(name).is_idealised_on(self._wafer):
                yield self._changed(choice, dataflow=name)

    def of_all_reduce(self, choice: Choice) -> Iterator[Choice]:
        """Try each algorithm, since `auto` judges them with nothing else on the network."""
        job = CollectiveJob("all-reduce", self._wafer, self._wafer.live_tiles, 1, 1)
        for name in [*applicable_algorithms(job), "auto"]:
            yield self._changed(choice, all_reduce=name)

    def of_schedule(self, choice: Choice) -> Iterator[Choice]:
        for overlap, shard_update in product((False, True), repeat=2):
            yield self._changed(choice, overlap=overlap, shard_update=shard_update)

    def of_tiles(self, choice: Choice) -> Iterator[Choice]:
        """Try the nearest counts among all tiles and the powers of two."""
        n_live = len(self._wafer.live_tiles)
        counts = [2**power for power in range((n_live - 1).bit_length())]
        here = counts.index(choice.tiles) if choice.tiles in counts else len(counts)
        for tiles in reversed(_nearest([*counts, None], here)):
            split = choice.feature_split
            while tiles and tiles % split:
                split -= 1
            yield self._changed(choice, tiles=tiles, feature_split=split)

    def _changed(self, choice: Choice, **values: Any) -> Choice:
        return choice._replace(**{k: v for k, v in values.items() if k not in self._fixed})

    def _different_orders(self) -> list[Any]:
        """Return one value of `model.order` for each way to order layer 1, and the later ones."""
        names = ["narrowest", "aggregate-first", "transform-first"]
        if self._workload.model.kind == "gat":
            return ["narrowest"]
        pairs = product(names, names) if self._workload.n_layers > 1 else ()
        orders: dict[tuple[bool, ...], Any] = {}
        for order in [*names, *pairs]:
            costs = layer_costs(self._graph, load_workload(self._workload, {"model.order": order}))
            orders.setdefault(tuple(cost.transform_first for cost in costs), order)
        return list(orders.values())
