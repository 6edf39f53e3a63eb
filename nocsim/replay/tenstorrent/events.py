"""Reading and checking the profiler's list of events."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from nocsim.base.errors import InputError, warn
from nocsim.io import Source, read_text
from nocsim.trace import Kind
from nocsim.trace.checks import MAX_CYCLE, MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    import pandas as pd

MAX_FILE_BYTES = 2**28
TRANSFER, BARRIER_START, BARRIER_END = "transfer", "start", "end"
_TYPES = {
    "READ": (TRANSFER, Kind.READ),
    "READ_BARRIER_START": (BARRIER_START, Kind.READ),
    "READ_BARRIER_END": (BARRIER_END, Kind.READ),
    "WRITE": (TRANSFER, Kind.WRITE),
    "WRITE_": (TRANSFER, Kind.WRITE),
    "WRITE_BARRIER_START": (BARRIER_START, Kind.WRITE),
    "WRITE_BARRIER_END": (BARRIER_END, Kind.WRITE),
}
_NETWORKS = {"NOC_0": 0, "NOC_1": 1}
_NEEDED = {
    BARRIER_END: ("proc", "sx", "sy"),
    BARRIER_START: ("proc", "sx", "sy", "noc", "timestamp"),
    TRANSFER: ("proc", "sx", "sy", "noc", "timestamp", "dx", "dy", "num_bytes"),
}
_EXPECTED = "give the JSON list of events that Tenstorrent's device profiler writes"

_Coordinate = Annotated[int, Field(ge=-1, lt=2**16)]


class _Event(BaseModel):
    """The keys that are read. An event without a type marks a kernel's start or end."""

    type: str | None = None
    proc: str | None = None
    noc: str | None = None
    sx: _Coordinate | None = None
    sy: _Coordinate | None = None
    dx: _Coordinate | None = None
    dy: _Coordinate | None = None
    num_bytes: Annotated[int, Field(ge=0, le=MAX_MESSAGE_BYTES)] | None = None
    timestamp: Annotated[int, Field(ge=-MAX_CYCLE, le=MAX_CYCLE)] | None = None


def is_tenstorrent(path: Path) -> bool:
    """Return whether a file is JSON, by its name or its start. No other trace is."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
        return False
    source = Source.of(path)
    opens_a_list = re.match(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"', source.head())
    return source.base_name.endswith(".json") or opens_a_list is not None


def read_events(path: Path) -> pd.DataFrame:
    """Return the transfers and barriers, indexed by their place in the file.

    Beside the file's keys, the columns are `role`, `kind` and `network`.
    """
    import pandas as pd

    events = pd.DataFrame(map(vars, _parse(path)), columns=list(_Event.model_fields))
    numbers = ["sx", "sy", "dx", "dy", "num_bytes", "timestamp"]
    events = events.astype(dict.fromkeys(numbers, float)).dropna(subset="type")
    meanings = pd.DataFrame(_TYPES.values(), list(_TYPES), ["role", "kind"])
    others = events.type[~events.type.isin(_TYPES)]
    events = events.drop(others.index)
    events = events.assign(**meanings.loc[events.type].set_axis(events.index))
    if not (events.role == TRANSFER).any():
        raise InputError(f"{path}: it has no event of type READ or WRITE; {_EXPECTED}")
    for role, keys in _NEEDED.items():
        for key in keys:
            refuse(path, (events.role == role) & events[key].isna(), f"has no {key}")
    events["network"] = events.noc.map(_NETWORKS)
    is_unknown = events.network.isna() & (events.role != BARRIER_END)
    refuse(path, is_unknown, f"has a noc other than {' or '.join(_NETWORKS)}")
    if len(others):
        warn(
            f"{path}: {len(others):,} events are left out of the prediction, since nocsim does not "
            f"model their types: {', '.join(sorted(set(others))):.200}"
        )
    return events


def refuse(path: Path, is_wrong: pd.Series, fault: str, fix: str = "record it again") -> None:
    """Raise an InputError that names the first wrong event, counted from 0."""
    if is_wrong.any():
        raise InputError(f"{path}: event {is_wrong.idxmax()} {fault}; {fix}")


def _parse(path: Path) -> list[_Event]:
    text = read_text(path, max_bytes=MAX_FILE_BYTES)
    try:
        return TypeAdapter(list[_Event]).validate_json(text.data)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
    if first["type"] == "json_invalid":
        raise InputError(f"{path}: damaged or cut short ({first['msg']}); copy it again")
    if len(first["loc"]) < 2:
        raise InputError(f"{path}: this JSON is not a list of events; {_EXPECTED}")
    event, key = first["loc"][:2]
    raise InputError(f"{path}: event {event}: {key}: {first['msg'].lower()}; {_EXPECTED}")
