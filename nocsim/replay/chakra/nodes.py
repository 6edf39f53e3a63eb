"""The nodes of all ranks as one table, with the dependencies between its rows."""

import re
from array import array
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nocsim.base.errors import InputError, warn
from nocsim.base.progress import progress
from nocsim.replay.chakra.files import missing_rank
from nocsim.replay.chakra.records import attribute_value, read_records

MAX_NODES = 10_000_000
MAX_DEPENDENCIES = 40_000_000
NOT_GIVEN = -1
WORLD = 0
"""The process group of all the ranks, to which a collective belongs unless it names another."""


class NodeType(IntEnum):
    METADATA = 1
    LOAD = 2
    STORE = 3
    COMPUTE = 4
    SEND = 5
    RECEIVE = 6
    COLLECTIVE = 7


_NUMBERS = (
    "comm_type", "comm_size", "comm_src", "comm_dst", "comm_tag", "is_cpu_op", "num_ops",
    "tensor_size",
)  # fmt: skip
_COLUMNS = ("rank", "type", "duration_micros", "group", *_NUMBERS)
_COLUMN_OF_NUMBER = {name.encode(): _COLUMNS.index(name) for name in _NUMBERS}
_GROUP_COLUMN = _COLUMNS.index("group")
_GROUP_SIZE = re.compile(rb'group_size\\?"\s*:\s*([0-9]{1,9})')  # In PyTorch's list of groups.


@dataclass(frozen=True, eq=False)
class Nodes:
    """Rows are in order of rank, and then in the order of each file."""

    files: list[Path]
    id: np.ndarray
    table: np.ndarray
    """Records with the fields `_COLUMNS`. An attribute that a node lacks is NOT_GIVEN."""
    awaited: np.ndarray
    waiting: np.ndarray
    """For each dependency, the row that waits for the row `awaited`."""
    n_absent: int
    """The dependencies that named no node of their file."""

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.table[column]

    def rows_of(self, node_type: NodeType) -> np.ndarray:
        """Return the rows of one type, without the host's calls that only launch communication."""
        is_launch = (self["is_cpu_op"] > 0) & (self["comm_size"] == NOT_GIVEN)
        return np.flatnonzero((self["type"] == node_type) & ~is_launch)

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.files[self['rank'][row]]}: node {self.id[row]} {message}")

    def refuse(self, rows: np.ndarray, message: str) -> None:
        """Raise an error about the first of `rows`, if there are any."""
        if len(rows):
            raise self.error(rows[0], message)


def read_nodes(path: Path, files: list[Path]) -> Nodes:
    """Read the files of all ranks. `path` names the trace in messages."""
    reader = _Reader(path, files)
    with progress("reading ranks", len(files)) as advance:
        for rank in range(len(files)):
            reader.read_rank(rank)
            advance(1)
    return reader.finish()


def _on_a_cycle(src: np.ndarray, dst: np.ndarray, is_kept: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return which edges lie on a cycle of those that are kept."""
    edges = np.ones(np.count_nonzero(is_kept), bool), (src[is_kept], dst[is_kept])
    _, component = connected_components(csr_array(edges, (n_nodes, n_nodes)), connection="strong")
    return np.asarray(component[src] == component[dst])


class _Reader:
    """Collects the nodes in compact arrays, rank by rank."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self._path, self._files = path, files
        self._ids, self._values = array("Q"), array("q")
        self._awaited: list[np.ndarray] = []
        self._waiting: list[np.ndarray] = []
        self._group_numbers: dict[Any, int] = {b"": WORLD}
        self._n_listed = self._n_absent = self._n_circular = self._n_on_some_dimensions = 0

    def read_rank(self, rank: int) -> None:
        first_row, listed_ids, n_listed = len(self._ids), array("Q"), array("q")
        for node in read_records(self._files[rank]):
            self._add_node(rank, node)
            listed_ids.extend(node.control_dependencies)
            listed_ids.extend(node.data_dependencies)
            n_listed.extend([len(node.control_dependencies), len(node.data_dependencies)])
            self._n_listed += n_listed[-2] + n_listed[-1]
            if len(self._ids) > MAX_NODES or self._n_listed > MAX_DEPENDENCIES:
                raise InputError(
                    f"{self._path}: over the limit of {MAX_NODES:,} nodes and "
                    f"{MAX_DEPENDENCIES:,} dependencies; record fewer steps"
                )
        if n_listed:
            self._add_dependencies(rank, first_row, np.array(listed_ids), np.array(n_listed))

    def _add_node(self, rank: int, node: Any) -> None:
        row = [rank, node.type, node.duration_micros, WORLD, *[NOT_GIVEN] * len(_NUMBERS)]
        for attribute in node.attributes:
            name = attribute.name
            if name in _COLUMN_OF_NUMBER:
                row[_COLUMN_OF_NUMBER[name]] = attribute_value(attribute)
            elif name == b"pg_name":
                group = attribute_value(attribute)
                group = group if isinstance(group, bytes) else str(group).encode()
                row[_GROUP_COLUMN] = self._group_numbers.setdefault(group, len(self._group_numbers))
            elif name == b"involved_dim":
                self._n_on_some_dimensions += not all(attribute.flags.values)
        try:
            self._values.extend(row)
        except (TypeError, OverflowError):
            raise InputError(
                f"{self._files[rank]}: node {node.id} has a duration or one of "
                f"{', '.join(_NUMBERS)} that is not a whole number below 2^63; correct it"
            ) from None
        self._ids.append(node.id)
        if node.type == NodeType.METADATA:
            self._check_group_sizes(node.inputs.values)

    def _check_group_sizes(self, description: bytes) -> None:
        size = max(map(int, _GROUP_SIZE.findall(description)), default=0)
        if size > len(self._files):
            raise missing_rank(self._path, len(self._files), f"a process group has {size} ranks")

    def _add_dependencies(
        self, rank: int, first_row: int, listed_ids: np.ndarray, n_listed: np.ndarray
    ) -> None:
        """`n_listed` has two entries for each node: its control, and its data dependencies."""
        ids = np.array(self._ids[first_row:])
        by_id = np.argsort(ids, kind="stable")
        sorted_ids = ids[by_id]
        if len(repeated := sorted_ids[1:][sorted_ids[1:] == sorted_ids[:-1]]):
            raise InputError(
                f"{self._files[rank]}: two nodes have the id {repeated[0]}; give each its own"
            )
        waiting, is_data = np.divmod(np.repeat(np.arange(len(n_listed)), n_listed), 2)
        awaited = by_id[np.searchsorted(sorted_ids, listed_ids).clip(max=len(ids) - 1)]
        is_present = ids[awaited] == listed_ids
        is_kept = is_present.copy()
        # PyTorch's control dependencies tell which call encloses which, and often run in circles.
        # Break those first where a node waits for a later one, and only then anywhere.
        for may_go in (is_data == 0) & (awaited >= waiting), is_data == 0:
            if may_go.any():
                is_kept &= ~(may_go & _on_a_cycle(awaited, waiting, is_kept, len(ids)))
        self._n_absent += int(np.count_nonzero(~is_present))
        self._n_circular += int(np.count_nonzero(is_present & ~is_kept))
        self._awaited.append(first_row + awaited[is_kept])
        self._waiting.append(first_row + waiting[is_kept])

    def finish(self) -> Nodes:
        if not self._ids:
            raise InputError(f"{self._path}: the trace has no nodes; check the conversion")
        notes = {
            "dependencies name absent nodes, and are ignored": self._n_absent,
            "control dependencies lead in a circle, and are ignored": self._n_circular,
            "collectives leave out dimensions with involved_dim, which is ignored; name their "
            "process groups with pg_name": self._n_on_some_dimensions,
        }
        for note, count in notes.items():
            if count:
                warn(f"{self._path}: {count:,} {note}")
        table = np.frombuffer(self._values, [(name, np.int64) for name in _COLUMNS])
        awaited, waiting = np.concatenate(self._awaited), np.concatenate(self._waiting)
        return Nodes(self._files, np.array(self._ids), table, awaited, waiting, self._n_absent)
