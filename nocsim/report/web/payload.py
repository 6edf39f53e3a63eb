"""Encoding the data that the HTML report's scripts draw, within a size that can be mailed."""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from nocsim.report import measures
from nocsim.report.findings import bound_words, featured, limit_words
from nocsim.report.floor_plan import Strokes, floor_plan_of
from nocsim.report.heat import DAMAGE_COLOUR, HEAT
from nocsim.report.scenarios import TIMES, Entry, Scenario, TimeUnit, noun_for
from nocsim.report.shapes import ROLE_COLOURS, TILE_COLOUR
from nocsim.report.style import COLOURS
from nocsim.report.timeline import PART_COLOURS
from nocsim.study import LATENCY_LEVELS, Detail, RecordedTraffic, Run
from nocsim.wafer.network import Network

DETAIL_BYTES = 7_500_000  # Runs past this keep their row in the table, and have no drawings.

_SLICE_VALUES = 5_000_000  # Over all links, runs and slices of time.
_SLICES = (8, 64)
_TIMELINE_ROWS = 256
_TIMELINE_COLUMNS = 480
_BUSY_LEVELS = 31  # A timeline's cell is a byte: 3 bits name the part, and 5 say how busy.
_FIGURES = ("step_cycles", "exchange_cycles", "step_cycles_std", "exchange_cycles_std")


def payload(scenarios: Sequence[Scenario]) -> dict[str, Any]:
    entries = [entry for scenario in scenarios for entry in scenario.entries]
    links = sum(entry.run.detail.network.n_links for entry in entries)
    slices = int(np.clip(_SLICE_VALUES // max(len(TIMES) * links, 1), *_SLICES))
    details = _Details(slices)
    unit = TimeUnit.of(scenarios)
    common = dict(entries[0].run.settings)
    first = featured(scenarios)  # These get their share of the budget before the others.
    encoded = {s: _scenario(s, details, common, unit) for s in dict.fromkeys([*first, *scenarios])}
    return {
        "scenarios": [encoded[scenario] for scenario in scenarios],
        "opening": scenarios.index(first[0]),
        "networks": details.networks,
        "settings": {key: _setting_text(value) for key, value in common.items()},
        "latencyLevels": LATENCY_LEVELS.tolist(),
        "partColours": PART_COLOURS,
        "stepNoun": noun_for("step", scenarios),
        "timeUnit": unit.name,
        "colours": COLOURS,
        "heat": [to_hex(colour) for colour in HEAT(np.linspace(0, 1, 101))],
        "damageColour": DAMAGE_COLOUR,
        "roleColours": {"compute": TILE_COLOUR, "dead": TILE_COLOUR, **ROLE_COLOURS},
    }


class _Details:
    """Encodes runs' drawings until `DETAIL_BYTES` are used. Each network is encoded once."""

    def __init__(self, slices: int) -> None:
        self.networks: dict[str, str] = {}
        self._slices = slices
        self._spent_bytes = 0

    def encode(self, entry: Entry) -> dict[str, Any] | None:
        if self._spent_bytes > DETAIL_BYTES:
            return None
        run, network = entry.run, entry.run.detail.network
        key = _digest(network)
        drawing = "" if key in self.networks else _pack_json(_network(network))
        summary: dict[str, Any] = {
            "limit": limit_words(entry),
            "parts": run.critical_path.parts,
            "byPart": run.critical_path.by_part,
            "byActivity": run.critical_path.by_activity,
            "phases": _phases(run),
            "joules": measures.joules_by_part(entry),
            "timeline": _timeline_rows(run.detail),
        }
        arrays = {}
        for time in TIMES:
            summary[time], arrays[time] = _traffic(network, entry.traffic(time), self._slices)
            summary[time]["bound"] = bound_words(run, "step" if run.is_trace else time)
        arrays["timeline"] = _timeline_cells(run, summary["timeline"]["tiles"])
        detail = {"summary": _pack_json(summary)} | {k: _pack(v) for k, v in arrays.items()}
        self._spent_bytes += len(drawing) + sum(map(len, detail.values()))
        if self._spent_bytes > DETAIL_BYTES:
            return None
        self.networks.setdefault(key, drawing)
        return detail | {"network": key}


def _scenario(
    scenario: Scenario, details: _Details, common: dict[str, Any], unit: TimeUnit
) -> dict[str, Any]:
    settings = scenario.entries[0].run.settings
    return {
        "title": scenario.title,
        "graph": scenario.graph,
        "wafer": scenario.wafer,
        "varied": [[key, _plain_text(value)] for key, value in scenario.varied.items()],
        # Only what differs from the first scenario; null for a setting that this one lacks.
        "settings": {
            key: _setting_text(settings[key]) if key in settings else None
            for key in {**common, **settings}
            if settings.get(key, ...) != common.get(key, ...)
        },
        "entries": [
            {
                "label": entry.label,
                "index": entry.index,
                "style": entry.style,
                "timePerCycle": unit.per_cycle(entry.run),
                "seed": entry.run.seed,
                **{name: _finite(entry.figures[name]) for name in _FIGURES},
                "detail": details.encode(entry),
            }
            for entry in scenario.entries
        ],
    }


def _network(network: Network) -> dict[str, Any]:
    floor_plan = floor_plan_of(network)
    return {
        "low": floor_plan.low.tolist(),
        "high": floor_plan.high.tolist(),
        "routers": floor_plan.router_xy.round(2).tolist(),
        "routerAlive": network.router_alive.tolist(),
        "tiles": np.column_stack([floor_plan.tile_xy, floor_plan.tile_side]).round(3).tolist(),
        "tileRole": network.tile_role.tolist(),
        "tileRouter": network.tile_router.tolist(),
        "src": network.link_src.tolist(),
        "dst": network.link_dst.tolist(),
        "links": _strokes(floor_plan.links),
        "bentWidth": floor_plan.bent_width,
        "deadLinks": _strokes(floor_plan.dead_links),
        "deadPairs": np.unique(np.sort(network.dead_links, axis=1), axis=0).tolist(),
    }


def _strokes(strokes: Strokes) -> dict[str, Any]:
    return {
        "points": [points.round(2).tolist() for points in strokes.points],
        "link": strokes.link.tolist(),
    }


def _traffic(
    network: Network, traffic: RecordedTraffic, slices: int
) -> tuple[dict[str, Any], np.ndarray]:
    """Return a simulation's totals, and each link's busy share of each slice of time, in %."""
    cycles = max(traffic.cycles, 1)
    by_bin = traffic.link_flits_by_bin[: -(-cycles // traffic.bin_cycles)]
    merged = max(1, -(-len(by_bin) // slices))
    firsts = np.arange(0, len(by_bin), merged)
    edges = np.append(firsts * traffic.bin_cycles, cycles)
    flits = np.add.reduceat(by_bin, firsts, axis=0, dtype=np.int64) if len(by_bin) else by_bin
    busy = flits * network.link_cycles_per_flit / np.diff(edges)[:, None]
    totals = {
        "cycles": int(traffic.cycles),
        "edges": edges.tolist(),
        "busy": measures.busy_cycles(network, traffic).tolist(),
        "injected": traffic.tile_injected_flits.tolist(),
        "ejected": traffic.tile_ejected_flits.tolist(),
        "stalls": traffic.router_stall_cycles.tolist(),
        "latency": traffic.latency_cycles.round(1).tolist(),
    }
    return totals, np.minimum(100 * busy, 100).round()


def _phases(run: Run) -> list[dict[str, Any]]:
    """Lay the step's phases end to end, each as long as the critical path stays in it.

    A trace gets none, because its phases may come in any order.
    """
    if run.is_trace:
        return []
    path = run.critical_path
    cycles = run.detail.critical_path.groupby("phase", observed=True)["cycles"].sum()
    takes_turns = run.settings.get("training.accumulate", 1) > 1
    phases: dict[str, dict[str, Any]] = {}
    end = 0
    for name in sorted(cycles.index, key=lambda name: path.parts.index(path.part_of(name))):
        part = path.part_of(name)
        label = "batches" if takes_turns and part in ("forward", "loss", "backward") else name
        phase = phases.setdefault(
            label, {"name": label, "part": path.parts.index(part), "start": end}
        )
        phase["end"] = end = end + int(cycles[name])
    return list(phases.values())


def _timeline_rows(detail: Detail) -> dict[str, Any]:
    """Choose the timeline's tiles: all, or the busiest of each few if there are too many."""
    tasks, n_tiles = detail.tasks, detail.network.n_tiles
    busy = np.bincount(tasks["tile"].to_numpy(int), tasks["finished"] - tasks["started"], n_tiles)
    group = -(-n_tiles // _TIMELINE_ROWS)
    padded = np.pad(busy, (0, -n_tiles % group)).reshape(-1, group)
    tiles = padded.argmax(axis=1) + group * np.arange(len(padded))
    return {
        "tiles": tiles.tolist(),
        "group": group,
        "columns": _TIMELINE_COLUMNS,
        "computeCycles": busy.astype(np.int64).tolist(),
    }


def _timeline_cells(run: Run, tiles: list[int]) -> np.ndarray:
    busy, part = measures.tile_activity(run, _TIMELINE_COLUMNS)
    return part[tiles] * (_BUSY_LEVELS + 1) + np.ceil(busy[tiles] * _BUSY_LEVELS)


def _digest(network: Network) -> str:
    digest = hashlib.sha256()
    for array in vars(network).values():
        digest.update(repr(np.shape(array)).encode() + np.asarray(array).tobytes())
    return digest.hexdigest()[:16]


def _pack(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.astype(np.uint8).tobytes(), 4)).decode()


def _pack_json(document: dict[str, Any]) -> str:
    text = json.dumps(document, separators=(",", ":"), allow_nan=False, default=float)
    return _pack(np.frombuffer(text.encode(), np.uint8))


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _setting_text(value: Any) -> str:
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _plain_text(value: Any) -> str:
    return value if isinstance(value, str) else _setting_text(value)
