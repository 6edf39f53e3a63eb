"""Finding the files of a Chakra trace, which are named NAME.RANK.et and may be compressed."""

import os
import re
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.io import Source, is_hidden

_FILE_NAME = re.compile(r"(?P<name>.*?)(?P<rank>[0-9]{1,9})?\.et(\.(gz|bz2|xz))?", re.IGNORECASE)


def is_chakra(path: Path) -> bool:
    if os.path.isdir(path):  # noqa: PTH112 (Path raises for a name that is too long)
        return bool(_trace_files(path))
    return bool(_FILE_NAME.fullmatch(path.name))


def find_rank_files(path: Path) -> list[Path]:
    """Return each rank's file. `path` is their folder, or any one of them."""
    if path.is_dir():
        found = _trace_files(path)
    else:
        Source.of(path)  # Refuses a file that is not there.
        beside = _trace_files(path.parent)
        name = beside.get(path, {"name": None})["name"]
        found = {file: match for file, match in beside.items() if match["name"] == name}
    names = sorted({match["name"] for match in found.values()})
    if len(names) != 1:
        raise InputError(
            f"{path}: holds the files of {len(names)} traces ({', '.join(names):.200}); "
            "give one file of the trace to replay"
        )
    by_rank: dict[int, Path] = {}
    for file, match in found.items():
        rank = int(match["rank"] or 0)
        if by_rank.setdefault(rank, file) != file:
            raise InputError(f"{file} and {by_rank[rank]} are both rank {rank}; keep one")
    for rank in range(len(by_rank)):
        if rank not in by_rank:
            raise missing_rank(path, rank, f"there is one for rank {max(by_rank)}")
    return [by_rank[rank] for rank in range(len(by_rank))]


def missing_rank(path: Path, rank: int, evidence: str) -> InputError:
    return InputError(f"{path}: the file of rank {rank} is missing, though {evidence}; add it")


def _trace_files(folder: Path) -> dict[Path, re.Match[str]]:
    try:
        files = sorted(file for file in folder.iterdir() if not is_hidden(file.name))
    except OSError as error:
        raise InputError(f"{folder}: {str(error.strerror).lower()}; check the path") from None
    return {file: match for file in files if (match := _FILE_NAME.fullmatch(file.name))}
