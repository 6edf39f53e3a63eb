"""Reading a Netrace file: a header, notes, a table of regions, and then the packets.

Each packet is followed by the ids of the packets that wait for it. Numbers are little-endian.
"""

import os
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from nocsim.base.errors import InputError, is_whole
from nocsim.base.progress import progress
from nocsim.io import Source
from nocsim.jit.kernels import kernel

MAX_PACKETS = 20_000_000
MAX_DEPENDENCIES = 2 * MAX_PACKETS
MAX_SKIPPED_BYTES = 2**36  # Of the unpacked file before a region. They take time but no memory.

_MAGIC = (0x484A5455).to_bytes(4, "little")
_MAX_NOTES_BYTES = _MAX_REGIONS = 2**16
_BLOCK_BYTES = 2**20
_HEADER = np.dtype(
    [
        ("magic", "<u4"), ("version", "<f4"), ("name", "S30"), ("nodes", "u1"), ("padding", "u1"),
        ("cycles", "<u8"), ("packets", "<u8"), ("notes_bytes", "<u4"), ("regions", "<u4"),
        ("more_padding", "<u8"),
    ]
)  # fmt: skip
_REGION = np.dtype([("offset_bytes", "<u8"), ("cycles", "<u8"), ("packets", "<u8")])
_PACKET = np.dtype(
    [
        ("cycle", "<u8"), ("id", "<u4"), ("address", "<u4"), ("type", "u1"), ("src", "u1"),
        ("dst", "u1"), ("node_kinds", "u1"), ("n_waiting", "u1"),
    ]
)  # fmt: skip
_PACKET_BYTES = _PACKET.itemsize
_ID = np.dtype("<u4")
_ID_BYTES = _ID.itemsize


class Netrace(NamedTuple):
    n_nodes: int
    first_cycle: int
    """The cycle in which the part that was read begins."""
    packets: np.ndarray
    waiting_ids: np.ndarray
    """The ids of the packets that wait for each packet, joined in the order of `packets`."""
    is_complete: bool


def is_netrace(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
        return False
    source = Source.of(path)
    return source.base_name.endswith(".tra") or source.head().startswith(_MAGIC)


def read_netrace(path: Path, region: int | None, most_packets: int | None) -> Netrace:
    """Read the whole file or one region of it, and stop after `most_packets`."""
    if most_packets is not None and not (is_whole(most_packets) and most_packets > 0):
        raise InputError(f"packets is {most_packets!r}; give a whole number above 0")
    with Source.of(path).open() as stream:
        header, regions = _read_header(stream, path)
        n_packets, first_cycle = int(header["packets"]), 0
        if region is not None:
            _skip_to_region(stream, path, regions, region)
            n_packets = int(regions["packets"][region])
            first_cycle = sum(regions["cycles"][:region].tolist())
        n_packets = min(n_packets, most_packets or n_packets)
        if not 0 < n_packets <= MAX_PACKETS:
            raise InputError(
                f"{path}: {n_packets:,} packets, and a replay takes 1 to {MAX_PACKETS:,}; choose "
                f"one of its {len(regions)} regions with --region, or fewer packets with --packets"
            )
        packets, waiting_ids, rest = _read_packets(stream, path, n_packets)
        is_complete = n_packets == header["packets"]
        if is_complete and (rest or stream.read(1)):
            raise InputError(
                f"{path}: more data follows the {n_packets:,} packets that its header counts; "
                "the file is damaged, so copy or make it again"
            )
    return Netrace(int(header["nodes"]), first_cycle, packets, waiting_ids, bool(is_complete))


def _read_header(stream: IO[bytes], path: Path) -> tuple[np.void, np.ndarray]:
    def read_exactly(size_bytes: int) -> bytes:
        data = stream.read(size_bytes)
        if len(data) < size_bytes:
            raise InputError(f"{path}: truncated in its header; copy or download it again")
        return data

    if read_exactly(len(_MAGIC)) != _MAGIC:
        raise InputError(f"{path}: does not start as a Netrace file does; check the path")
    header = np.frombuffer(_MAGIC + read_exactly(_HEADER.itemsize - len(_MAGIC)), _HEADER)[0]
    if header["version"] != 1:
        raise InputError(f"{path}: Netrace version {header['version']:g}; nocsim reads version 1")
    if header["notes_bytes"] > _MAX_NOTES_BYTES or header["regions"] > _MAX_REGIONS:
        raise InputError(f"{path}: its header is damaged; copy or download it again")
    read_exactly(int(header["notes_bytes"]))
    return header, np.frombuffer(read_exactly(int(header["regions"]) * _REGION.itemsize), _REGION)


def _skip_to_region(stream: IO[bytes], path: Path, regions: np.ndarray, region: int) -> None:
    if not (is_whole(region) and 0 <= region < len(regions)):
        raise InputError(f"{path}: no region {region!r}; it has {len(regions)}, counted from 0")
    offset_bytes = int(regions["offset_bytes"][region])
    if offset_bytes > MAX_SKIPPED_BYTES:
        raise InputError(
            f"{path}: region {region} starts past the limit of {MAX_SKIPPED_BYTES >> 30} GiB; "
            "choose an earlier one"
        )
    stream.seek(offset_bytes, os.SEEK_CUR)


def _read_packets(
    stream: IO[bytes], path: Path, n_packets: int
) -> tuple[np.ndarray, np.ndarray, bytes]:
    """Unpack a block at a time. Return the packets, their lists of ids, and the bytes left over."""
    packets, ids, rest = [], [], b""
    n_read = n_ids = 0
    with progress("reading packets", n_packets) as advance:
        while n_read < n_packets:
            if not (block := stream.read(_BLOCK_BYTES)):
                raise InputError(
                    f"{path}: truncated after {n_read:,} of {n_packets:,} packets; "
                    "copy or download it again"
                )
            data = np.frombuffer(rest + block, np.uint8)
            is_id = _mark_ids(data, n_packets - n_read)
            complete, rest = data[: len(is_id)], data[len(is_id) :].tobytes()
            packets.append(complete[~is_id].view(_PACKET))
            ids.append(complete[is_id].view(_ID))
            n_read, n_ids = n_read + len(packets[-1]), n_ids + len(ids[-1])
            if n_ids > MAX_DEPENDENCIES:
                raise InputError(
                    f"{path}: more than {MAX_DEPENDENCIES:,} dependencies, which is the limit; "
                    "choose fewer packets with --packets"
                )
            advance(len(packets[-1]))
    return np.concatenate(packets), np.concatenate(ids), rest


@kernel
def _mark_ids(data: np.ndarray, most_packets: int) -> np.ndarray:
    """Return which bytes belong to the lists of ids, up to the end of the last complete packet."""
    is_id = np.zeros(len(data), np.bool_)
    position = 0
    for _ in range(most_packets):
        list_start = position + _PACKET_BYTES
        if list_start > len(data):
            break
        list_end = list_start + _ID_BYTES * int(np.int64(data[list_start - 1]))
        if list_end > len(data):
            break
        is_id[list_start:list_end] = True
        position = list_end
    return is_id[:position]
