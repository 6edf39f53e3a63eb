"""The hashes, called keys, that a sweep stores its points and placements under.

A key covers all that a result depends on, so a stored result is reused only where running it
again would give the same. A setting at its default is left out, so that adding a setting to nocsim
changes no key.
"""

import hashlib
import json
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.settings import Spec
from nocsim.base.version import MODEL_VERSION
from nocsim.gnn import Workload
from nocsim.study.inputs import settings_of
from nocsim.wafer import Wafer, WaferSpec

# nocsim 0.1.0 hashed these even at their defaults. Doing the same keeps its stores usable.
# Never add to this list.
_ALWAYS_HASHED = {
    "topology": ("kind", "size"),
    "router": (
        "vcs", "buffer_flits", "packet_flits", "flit_bytes", "routing_cycles", "credit_cycles",
        "routing",
    ),
    "link": ("latency_cycles", "cycles_per_flit", "classes.*.between"),
    "tile": ("clock_ghz", "dense_flops_per_cycle", "sparse_flops_per_cycle", "memory_mib"),
    "faults": (
        "tiles", "routers", "links", "tile_rate", "router_rate", "link_rate", "keep_largest",
    ),
    "energy": (
        "router_pj_per_bit", "link_pj_per_bit", "memory_pj_per_byte", "dense_pj_per_flop",
        "sparse_pj_per_flop", "idle_watts_per_tile",
    ),
    "graph": ("undirected", "format", "text_ids"),
    "sampler": (
        "kind", "batch", "fanouts", "convention", "trim", "walk_length", "clusters",
        "clusters_per_batch",
    ),
    "model": ("kind", "hidden", "heads", "order", "value_bytes", "custom"),
    "training": ("batches", "inference", "update_flops"),
}  # fmt: skip

# Mappers see these only through the routes, so points that differ in no others share a placement.
_UNSEEN_BY_MAPPERS = (
    "router.vcs", "router.buffer_flits", "router.credit_cycles", "tile.clock_ghz", "energy.",
    "training.batches",
)  # fmt: skip


def key_of(*parts: Any) -> str:
    text = json.dumps([MODEL_VERSION, *parts], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def hashed_settings(*specs: Spec) -> dict[str, Any]:
    """Return the settings that enter a key."""
    changed = settings_of(*specs, defaults=False)
    return {
        key: value
        for key, value in settings_of(*specs).items()
        if key in changed or _is_always_hashed(key)
    }


def omitted_defaults() -> dict[str, Any]:
    """Return the defaults that keys leave out. A run stored before a setting existed had these."""
    defaults = settings_of(WaferSpec(), Workload())
    return {key: value for key, value in defaults.items() if not _is_always_hashed(key)}


@cache
def _is_always_hashed(key: str) -> bool:
    section, _, name = key.partition(".")
    return any(fnmatchcase(name, pattern) for pattern in _ALWAYS_HASHED.get(section, ()))


def seen_by_mappers(settings: Mapping[str, Any], wafer: Wafer) -> dict[str, Any]:
    """Return those of the settings that can change a placement."""
    # The router's delay changes the distances between tiles only where links differ in speed.
    speeds = wafer.network.link_latency_cycles, wafer.network.link_cycles_per_flit
    is_uniform = all(len(np.unique(speed)) < 2 for speed in speeds)
    unseen = (*_UNSEEN_BY_MAPPERS, "router.routing_cycles") if is_uniform else _UNSEEN_BY_MAPPERS
    return {key: value for key, value in settings.items() if not key.startswith(unseen)}


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def routes_digest(wafer: Wafer) -> str:
    routes = wafer.routes
    digest = hashlib.sha256(repr((routes.rule_of.shape, routes.first_states)).encode())
    vc_class = np.unique(routes.option_vcs, return_inverse=True)[1]
    options = routes.option_port, routes.option_state, vc_class
    for array in routes.rule_of, routes.rule_start, *options:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
