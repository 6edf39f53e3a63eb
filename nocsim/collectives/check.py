"""Checking a user's transfers, by carrying them out on random numbers."""

from dataclasses import replace

import numpy as np

from nocsim.base.arrays import distinct, pair_keys, ranges
from nocsim.base.errors import InputError
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Transfers

MAX_CHECKED_PIECES = 2**26  # Tiles times the pieces that the rows cut a buffer into.
MAX_STEPS = MAX_STREAMS = 2**20


def checked_transfers(job: CollectiveJob, transfers: Transfers, label: str) -> Transfers:
    """Return the transfers with `completed_bytes` filled in, or refuse them if they are wrong.

    Shard i belongs to `job.tiles[i]`. In an all-to-all, the rows address all the buffers laid end
    to end, so that tile i's own starts at byte `i * job.size_bytes`.
    """
    n_buffers = job.n_tiles if job.kind == "all-to-all" else 1
    _check_rows(job, transfers, n_buffers * job.size_bytes, label)
    transfers = transfers.take(transfers.bytes > 0)
    cuts = _piece_cuts(job, transfers, n_buffers, label)
    # Whole numbers that wrap round add exactly, and a wrong sum of them is never right by chance.
    values = np.random.default_rng(0).integers(2**63, size=(job.n_tiles, len(cuts) - 1))
    expected, is_wanted = _right_answer(job, values, cuts)
    stream_of_piece, completed_bytes = np.full(len(cuts) - 1, -1), np.zeros_like(transfers.src)
    for rows in transfers.by_step():
        step = transfers.take(rows)
        first, stop = np.searchsorted(cuts, step.start), np.searchsorted(cuts, step.stop)
        row, piece = np.repeat(np.arange(len(rows)), stop - first), ranges(first, stop - first)
        _check_streams(step.stream[row], piece, stream_of_piece, cuts, label)
        src, dst, adds = job.position_of(step.src)[row], job.position_of(step.dst)[row], step.adds
        places = pair_keys(dst, piece, len(cuts))
        _, written, n_writes = np.unique(places, return_index=True, return_counts=True)
        if np.isin(places[~adds[row]], places[written[n_writes > 1]]).any():
            raise InputError(
                f"{label}: in step {step.step[0]}, a tile has some bytes replaced by one row and "
                "changed by another; put those rows in different steps"
            )
        sent = values[src, piece]
        values[dst[~adds[row]], piece[~adds[row]]] = 0
        np.add.at(values, (dst, piece), sent)
        done = written[(adds[row] & (values[dst, piece] == expected[piece]))[written]]
        np.add.at(completed_bytes, rows[row[done]], np.diff(cuts)[piece[done]])
    for position, piece in np.argwhere((values != expected) & is_wanted)[:1]:
        raise InputError(
            f"{label} is not a correct {job.kind}: tile {job.tiles[position]} ends with the wrong "
            f"values in bytes {cuts[piece]:,} to {cuts[piece + 1]:,}; see that every tile's part "
            "gets there exactly once, and is sent on only in a later step than it arrives"
        )
    return replace(transfers, completed_bytes=completed_bytes)


def _check_rows(job: CollectiveJob, transfers: Transfers, end_byte: int, label: str) -> None:
    def require(name: str, is_good: np.ndarray, rule: str) -> None:
        for row in np.flatnonzero(~is_good)[:1]:
            raise InputError(f"{label}: {name} is {getattr(transfers, name)[row]}; use {rule}")

    for name in ("src", "dst"):
        require(name, np.isin(getattr(transfers, name), job.tiles), "an id from job.tiles")
    for name, most in {"start": end_byte, "step": MAX_STEPS, "stream": MAX_STREAMS}.items():
        column = getattr(transfers, name)
        require(name, (column >= 0) & (column <= most), f"0 to {most:,}")
    stop = transfers.stop
    require("stop", (stop >= transfers.start) & (stop <= end_byte), f"start to {end_byte:,}")


def _piece_cuts(job: CollectiveJob, transfers: Transfers, n_buffers: int, label: str) -> np.ndarray:
    """Return every byte at which a row, or a shard that matters, starts or stops."""
    has_shards = job.kind not in ("all-reduce", "broadcast")
    own_cuts = job.shard_cuts if has_shards else np.array([0, job.size_bytes])
    in_buffers = np.arange(n_buffers)[:, None] * job.size_bytes + own_cuts
    cuts = distinct(np.concatenate([transfers.start, transfers.stop, in_buffers.ravel()]))
    if job.n_tiles * len(cuts) > MAX_CHECKED_PIECES:
        raise InputError(
            f"{label}: {job.n_tiles:,} tiles times {len(cuts):,} pieces of a buffer are over the "
            f"limit of {MAX_CHECKED_PIECES:,} that can be checked; cut it into fewer pieces"
        )
    return cuts


def _right_answer(
    job: CollectiveJob, values: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray | bool]:
    """Return what each piece must become, and where that is needed, by [tile's position, piece]."""
    buffer, byte = np.divmod(cuts[:-1], job.size_bytes)
    owner, pieces = np.searchsorted(job.shard_cuts, byte, side="right") - 1, np.arange(len(byte))
    is_owner = np.arange(job.n_tiles)[:, None] == owner
    match job.kind:
        case "all-reduce":
            return values.sum(axis=0), True
        case "reduce-scatter":
            return values.sum(axis=0), is_owner
        case "all-gather":
            return values[owner, pieces], True
        case "all-to-all":
            return values[buffer, pieces], is_owner
        case _:
            return values[0].copy(), True


def _check_streams(
    stream: np.ndarray, piece: np.ndarray, stream_of_piece: np.ndarray, cuts: np.ndarray, label: str
) -> None:
    """Record the stream that carries each piece, and refuse a piece that two streams carry."""
    is_new = stream_of_piece[piece] < 0
    stream_of_piece[piece[is_new]] = stream[is_new]
    for shared in piece[stream_of_piece[piece] != stream][:1]:
        raise InputError(
            f"{label}: two streams carry byte {cuts[shared]:,}, so their order is unknown; "
            "give each stream its own part of the buffer"
        )
