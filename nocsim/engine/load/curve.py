"""A curve of latency against offered load, and the search for its saturation load."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nocsim.base.errors import InputError, warn
from nocsim.base.parallel import check_jobs, map_jobs
from nocsim.base.seeds import rng_for
from nocsim.base.settings import Settings, parse_spec, split_settings
from nocsim.engine.jobs import jobs_that_fit, network_bytes
from nocsim.engine.load.point import LoadPoint, measure_point
from nocsim.trace.synthetic import (
    PacketSource,
    Pattern,
    TrafficSettings,
    TrafficSpec,
    booksim,
    matrix_pattern,
    named_pattern,
    names_a_file,
    pattern_name,
    read_matrix,
)
from nocsim.wafer import Wafer, WaferSpec, build_wafer
from nocsim.wafer.booksim import read_configuration

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_CYCLES = 10_000
MAX_CYCLES = 10**12


class _Default(str):
    """A text that can be told from an equal one that the caller gave."""


DEFAULT_PATTERN = _Default("uniform")

_SATURATION_TOLERANCE = 0.02
_LEAST_LOAD = 1e-12
_LEAST_SEARCHED_LOAD = 1e-5
_SHARES_OF_SATURATION = (0.05, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True, eq=False)
class LoadCurve:
    """The points measured for one traffic pattern on one wafer."""

    wafer: str
    pattern: str
    points: tuple[LoadPoint, ...]
    saturation_load: float | None
    """The highest load found stable, to within 2%; None unless it was searched for."""
    flit_traversals: int
    """Of every run, those of the search included."""
    engine_seconds: float

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(map(asdict, self.points))


def sweep_load(
    wafer: Any = "mesh:8x8",
    loads: Iterable[float] | float | None = None,
    pattern: Any = DEFAULT_PATTERN,
    *,
    cycles: int = DEFAULT_CYCLES,
    find_saturation: bool = False,
    settings: Settings | None = None,
    seed: int = 0,
    engine: str | None = None,
    jobs: int | None = None,
) -> LoadCurve:
    """Measure latency at each load, in flits per tile per cycle, for `cycles` after a warm-up.

    `pattern` is a name, a matrix of weights by [src, dst], or a file that holds one. Without
    `loads`, the saturation load is searched for and the points lead up to it. If `wafer` is a
    BookSim configuration file, the load and the pattern that are not given come from it.
    """
    if not isinstance(cycles, numbers.Integral) or not 1 <= cycles <= MAX_CYCLES:
        raise InputError(f"cycles must be a whole number from 1 to {MAX_CYCLES:,}, not {cycles!r}")
    check_jobs(jobs)
    for_wafer, for_traffic = split_settings(settings, WaferSpec, TrafficSettings)
    built = build_wafer(wafer, for_wafer, seed=seed)
    config, traffic_keys = read_configuration(wafer), {}
    if config:
        traffic_keys = booksim.configured_bursts(config)
        if "router.packet_flits" not in for_wafer:
            booksim.check_one_packet_size(config)
        if pattern is DEFAULT_PATTERN:
            pattern, pattern_keys = booksim.configured_pattern(config)
            traffic_keys |= pattern_keys
    origin = built.name if config else "settings"
    spec = parse_spec(TrafficSettings, {"traffic": traffic_keys}, origin, for_traffic).traffic
    flows = _make_pattern(pattern, built, spec, seed)
    router = built.router
    _warn_of_unused_settings(built, spec, flows)
    highest_load = min(
        float(built.spec.tile.ports), router.packet_flits * spec.duty / flows.weights.max()
    )
    if config and loads is None:
        loads = booksim.configured_load(config, router.packet_flits, highest_load)
    wanted = [] if loads is None else _check_loads(loads, highest_load)

    def measure(load: float) -> LoadPoint:
        rng = rng_for(seed, "packets", repr(load))
        packet_bytes = router.packet_flits * router.flit_bytes
        source = PacketSource(flows, load / router.packet_flits, packet_bytes, spec, rng)
        return measure_point(built, source, load, int(cycles), engine)

    measured: dict[float, LoadPoint] = {}
    saturation_load = None
    if find_saturation or loads is None:
        saturation_load = _search_saturation(measure, highest_load, measured)
    if loads is None:
        wanted = _loads_up_to(saturation_load or 0.0, measured)
    fresh = [load for load in dict.fromkeys(wanted) if load not in measured]
    jobs = jobs or (1 if engine == "simpy" else jobs_that_fit(network_bytes(built)))
    measured |= zip(fresh, map_jobs(measure, fresh, jobs, "loads"), strict=True)
    points = tuple(measured[load] for load in wanted)
    _warn_of_short_warm_up(points, int(cycles))
    return LoadCurve(
        wafer=built.name,
        pattern=flows.name,
        points=points,
        saturation_load=saturation_load,
        flit_traversals=sum(point.flit_traversals for point in measured.values()),
        engine_seconds=sum(point.engine_seconds for point in measured.values()),
    )


def _make_pattern(pattern: Any, wafer: Wafer, spec: TrafficSpec, seed: int) -> Pattern:
    alive = wafer.network.tile_alive
    if not isinstance(pattern, str | Path):
        return matrix_pattern("matrix", pattern, alive)
    if isinstance(pattern, Path) or names_a_file(pattern):
        return matrix_pattern(str(pattern), read_matrix(pattern, wafer.n_tiles), alive)
    name = pattern_name(str(pattern))
    if name == "hotspot" and wafer.grid is None and not spec.hotspots:
        middle = wafer.live_tiles[wafer.hops.sum(axis=0)[wafer.live_tiles].argmin()]
        spec = spec.model_copy(update={"hotspots": (int(middle),)})
    shape = wafer.grid.shape if wafer.grid else (wafer.n_tiles,)
    return named_pattern(name, shape, alive, spec, rng_for(seed, "pattern"))


def _warn_of_unused_settings(wafer: Wafer, spec: TrafficSpec, flows: Pattern) -> None:
    for key in "multicast", "reduce":
        if getattr(wafer.router, key):
            warn(f"router.{key} has no effect here, since synthetic traffic has no groups")
    if wafer.interfaces.issue_cycles.any():
        warn("tile.issue_cycles has no effect here, since synthetic packets go straight to a port")
    if wafer.spec.networks.count > 1:
        warn("synthetic traffic uses all networks, but through the ports that a tile has for one")
    for key in "hotspots", "hotspot_share":
        if key in spec.model_fields_set and flows.name != "hotspot":
            warn(f"traffic.{key} has no effect on the pattern {flows.name}; choose hotspot")


def _warn_of_short_warm_up(points: Iterable[LoadPoint], cycles: int) -> None:
    """Warn if the warm-up was too short to fill the network, which can hide an overload."""
    trips = [point.network_latency_cycles or 0 for point in points]
    if 2 * max(trips, default=0) > cycles // 4:
        warn(
            f"a packet's trip takes {max(trips):,.0f} cycles and the warm-up only {cycles // 4:,}, "
            f"so the network may not have settled; measure {8 * math.ceil(max(trips)):,} cycles "
            "or more"
        )


def _check_loads(loads: Iterable[float] | float, highest_load: float) -> list[float]:
    given = list(loads) if isinstance(loads, Iterable) and not isinstance(loads, str) else [loads]
    if not given:
        raise InputError("no loads given; give one or more, such as 0.1")
    for load in given:
        if isinstance(load, bool) or not isinstance(load, numbers.Real):
            raise InputError(f"load {load!r}: give a number or a list of them, such as [0.1, 0.2]")
        if not _LEAST_LOAD <= float(load) <= highest_load:
            raise InputError(
                f"load {load}: give flits per tile per cycle, at least {_LEAST_LOAD:g} and at most "
                f"{highest_load:.4g}, the most that this traffic can offer"
            )
    return [float(load) for load in given]


def _search_saturation(
    measure: Callable[[float], LoadPoint], highest_load: float, measured: dict[float, LoadPoint]
) -> float:
    """Bisect for the highest stable load, noting every point in `measured`."""
    stable, saturated = 0.0, highest_load
    load = highest_load
    while saturated > max(stable * (1 + _SATURATION_TOLERANCE), _LEAST_SEARCHED_LOAD):
        measured[load] = measure(load)
        stable, saturated = (stable, load) if measured[load].saturated else (load, saturated)
        load = _rounded((stable + saturated) / 2)
    return stable


def _loads_up_to(saturation_load: float, measured: dict[float, LoadPoint]) -> list[float]:
    leading = [*map(_rounded, np.multiply(_SHARES_OF_SATURATION, saturation_load)), saturation_load]
    beyond = sorted(load for load, point in measured.items() if point.saturated)
    return [load for load in leading if load > 0] + beyond[:1]


def _rounded(load: float) -> float:
    return float(f"{load:.3g}")
