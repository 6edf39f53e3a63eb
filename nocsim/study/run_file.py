"""Storing a run as one file: a NumPy archive of arrays and a JSON record, with no pickles."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nocsim.base.errors import InputError
from nocsim.io import writing_file
from nocsim.study.detail import Detail, RecordedTraffic
from nocsim.study.runs import Run
from nocsim.wafer.counts import count_network
from nocsim.wafer.network import Network
from nocsim.wafer.spec import RouterSpec

_RECORD = "record"
_NOT_IN_RECORD = {"detail", "placement", "step", "exchange"}
_ARRAY_GROUPS = {"network": Network, "step": RecordedTraffic, "exchange": RecordedTraffic}
_ROUTER_SIZES = ("vcs", "buffer_flits", "flit_bytes")
_TABLES = ("tasks", "critical_path")


def write_archive(path: Path, record: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    text = np.frombuffer(json.dumps(record).encode(), np.uint8)
    # `savez_compressed` packs harder and takes several times as long, which a sweep's one storing
    # process cannot spare.
    with (
        writing_file(path, f"{_RECORD}.npy".encode()) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in {_RECORD: text, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


@contextmanager
def reading_archive(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield a file's record and arrays. A key that the caller misses counts as damage."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        yield json.loads(arrays.pop(_RECORD).tobytes()), arrays
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; run it again") from None
    except (ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: damaged, or not written by nocsim; run it again") from None


def write_run(path: Path, run: Run) -> None:
    record = {f.name: getattr(run, f.name) for f in fields(run) if f.name not in _NOT_IN_RECORD}
    record["critical_hop_cycles"] = run.detail.critical_hop_cycles
    arrays: dict[str, Any] = {}
    for group in _ARRAY_GROUPS:
        part = getattr(run.detail, group)
        arrays |= {f"{group}.{f.name}": getattr(part, f.name) for f in fields(part)}
    for table in _TABLES:
        for name, column in getattr(run.detail, table).items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                arrays[f"{table}.{name}"] = column.cat.codes.to_numpy()
                arrays[f"categories.{table}.{name}"] = column.cat.categories.to_numpy(str)
            else:
                is_number = pd.api.types.is_numeric_dtype(column)
                arrays[f"{table}.{name}"] = column.to_numpy(None if is_number else str)
    write_archive(path, record, arrays)


def read_run(path: Path) -> Run:
    with reading_archive(path) as (record, arrays):
        parts = {group: kind(**_within(arrays, group)) for group, kind in _ARRAY_GROUPS.items()}
        tables = {table: _read_table(arrays, table) for table in _TABLES}
        hop_cycles = record.pop("critical_hop_cycles", None)
        detail = Detail(**parts, **tables, critical_hop_cycles=hop_cycles)
        if "hardware" not in record:
            record |= _added_since_version_1(record, detail.network)
        return Run(**record, detail=detail)


def _added_since_version_1(record: Mapping[str, Any], network: Network) -> dict[str, Any]:
    """Work out what can still be known of the fields that format version 1 did not store."""
    sizes = {key: record["settings"][f"router.{key}"] for key in _ROUTER_SIZES}
    return {
        "hardware": count_network(network, RouterSpec(**sizes)),
        "idealised": record["dataflow"] == "row-column",
    }


def _within(arrays: Mapping[str, np.ndarray], group: str) -> dict[str, Any]:
    """Return the arrays named `group.NAME`, by NAME."""
    return {
        name.removeprefix(f"{group}."): array if array.ndim else array.item()
        for name, array in arrays.items()
        if name.startswith(f"{group}.")
    }


def _read_table(arrays: Mapping[str, np.ndarray], table: str) -> pd.DataFrame:
    columns = _within(arrays, table)
    for name, categories in _within(arrays, f"categories.{table}").items():
        columns[name] = pd.Categorical.from_codes(columns[name], categories)
    return pd.DataFrame(columns)
