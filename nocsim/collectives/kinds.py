"""Making each kind of collective from an algorithm's way to sum slices and to spread them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nocsim.base.arrays import distinct, ranges, run_ends
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import Schedule, SumAndSpread, Transfers, check_transfer_count


class _Slices(NamedTuple):
    """Where the slices of a buffer start, and where their sums end up."""

    cuts: np.ndarray  # the byte at which each starts, and then the buffer's size
    root: np.ndarray
    last_row: np.ndarray  # the row that completes the sum, counting through all the rounds


def schedule_of_kind(job: CollectiveJob, plan: SumAndSpread) -> Schedule:
    """Return the schedule of `job.kind`."""
    if job.n_tiles == 1:
        return Schedule([*plan.summing, *plan.spreading], job.tiles)
    slices = _find_slices(plan.summing, job.size_bytes)
    owners = _choose_owners(job, slices)
    rounds = _ROUNDS_BY_KIND[job.kind](job, plan, slices, owners)
    return Schedule([each for each in rounds if len(each)], owners, plan.forwards_only)


def _all_reduce(
    job: CollectiveJob, plan: SumAndSpread, slices: _Slices, owners: np.ndarray
) -> list[Transfers]:
    completed = np.zeros(sum(map(len, plan.summing)), np.int64)
    completed[slices.last_row] = np.diff(slices.cuts)
    by_round = np.split(completed, np.cumsum([len(each) for each in plan.summing])[:-1])
    summing = [
        replace(each, completed_bytes=column)
        for each, column in zip(plan.summing, by_round, strict=True)
    ]
    rounds = [*summing, *plan.spreading]
    return [Transfers.join(rounds)] if plan.is_pipelined else rounds


def _reduce_scatter(
    job: CollectiveJob, plan: SumAndSpread, slices: _Slices, owners: np.ndarray
) -> list[Transfers]:
    return [*plan.summing, _roots_to_owners(job, slices, owners)]


def _all_gather(
    job: CollectiveJob, plan: SumAndSpread, slices: _Slices, owners: np.ndarray
) -> list[Transfers]:
    return [_roots_to_owners(job, slices, owners).mirrored(), *plan.spreading]


def _broadcast(
    job: CollectiveJob, plan: SumAndSpread, slices: _Slices, owners: np.ndarray
) -> list[Transfers]:
    """The source sends each slice to its root, which spreads it to all the other tiles."""
    source = job.tiles[0]
    to_roots = Transfers.of(source, slices.root, slices.cuts[:-1], slices.cuts[1:])
    return [to_roots.take(slices.root != source), *plan.spreading]


def _all_to_all(
    job: CollectiveJob, plan: SumAndSpread, slices: _Slices, owners: np.ndarray
) -> list[Transfers]:
    """Every tile's bytes take the routes of a reduce-scatter, and nothing is added.

    The rows address all the buffers laid end to end, in the order of `job.tiles`.
    """
    cuts = distinct(np.concatenate([slices.cuts, job.shard_cuts]))
    check_transfer_count(job.n_tiles * (len(cuts) - 1))
    holder = np.repeat(job.tiles[:, None], len(cuts) - 1, axis=1)  # [buffer, piece]
    rounds, n_rows = [], 0
    for transfers in _reduce_scatter(job, plan, slices, owners):
        steps = []
        for rows in transfers.by_step():
            steps.append(_move_pieces(job, transfers.take(rows), cuts, holder))
            check_transfer_count(n_rows := n_rows + len(steps[-1]))
        rounds.append(Transfers.join(steps))
    return rounds


def _move_pieces(
    job: CollectiveJob, step: Transfers, cuts: np.ndarray, holder: np.ndarray
) -> Transfers:
    """Send on every buffer's pieces that lie where a row of `step` starts, and update `holder`."""
    step = step.take(step.src != step.dst)
    first, stop = np.searchsorted(cuts, step.start), np.searchsorted(cuts, step.stop)
    rows = np.repeat(np.arange(len(step)), stop - first)
    row_from = np.full(holder.shape, -1)  # [position of a tile, piece]
    row_from[job.position_of(step.src)[rows], ranges(first, stop - first)] = rows
    row_of = np.take_along_axis(row_from, job.position_of(holder), axis=0)
    buffer, piece = np.nonzero(row_of >= 0)
    moved, offset = step.take(row_of[buffer, piece]), buffer * job.size_bytes
    holder[buffer, piece] = moved.dst
    never = np.zeros(len(moved), bool)
    start, stop = offset + cuts[piece], offset + cuts[piece + 1]
    return replace(moved, start=start, stop=stop, adds=never, in_routers=never)


_ROUNDS_BY_KIND: dict[str, Callable[..., list[Transfers]]] = {
    "all-reduce": _all_reduce,
    "reduce-scatter": _reduce_scatter,
    "all-gather": _all_gather,
    "all-to-all": _all_to_all,
    "broadcast": _broadcast,
}


def _find_slices(summing: Sequence[Transfers], size_bytes: int) -> _Slices:
    """Read the slices off the rows: the last row that starts at a byte completes a slice."""
    round_of = np.repeat(np.arange(len(summing)), [len(each) for each in summing])
    start, step, dst = (
        np.concatenate([getattr(each, name) for each in summing])
        for name in ("start", "step", "dst")
    )
    order = np.lexsort((step, round_of, start))
    last_row = order[run_ends(start[order])]
    return _Slices(np.append(start[last_row], size_bytes), dst[last_row], last_row)


def _choose_owners(job: CollectiveJob, slices: _Slices) -> np.ndarray:
    """Give each root a shard that it already holds, and the other shards to the other tiles."""
    cuts = job.shard_cuts
    filled = np.flatnonzero(np.diff(cuts))
    middle = (cuts[filled] + cuts[filled + 1]) // 2
    root_of_shard = slices.root[np.searchsorted(slices.cuts, middle, side="right") - 1]
    roots, first = np.unique(root_of_shard, return_index=True)
    owners = np.full(job.n_tiles, -1)
    owners[filled[first]] = roots
    owners[owners < 0] = np.setdiff1d(job.tiles, roots)
    return owners


def _roots_to_owners(job: CollectiveJob, slices: _Slices, owners: np.ndarray) -> Transfers:
    """Return the transfers that take each byte from its slice's root to its shard's owner."""
    cuts = distinct(np.concatenate([slices.cuts, job.shard_cuts]))
    root = slices.root[np.searchsorted(slices.cuts, cuts[:-1], side="right") - 1]
    owner = owners[np.searchsorted(job.shard_cuts, cuts[:-1], side="right") - 1]
    return Transfers.of(root, owner, cuts[:-1], cuts[1:]).take(root != owner)
