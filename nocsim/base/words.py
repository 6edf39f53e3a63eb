"""Small helpers for writing sentences."""

from collections.abc import Sequence


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def counted(count: int, one: str, several: str | None = None) -> str:
    """Write a count with its noun, as in "1 batch" or "3 batches"."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"
