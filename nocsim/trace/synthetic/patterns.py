"""Where each tile's packets go."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.trace.synthetic.spec import TrafficSpec

Shape = tuple[int, ...]
"""Tiles along each dimension, x first. A wafer without rows counts as one long row."""


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    weights: np.ndarray
    """Each tile's share of the load: 0 if it is silent, and 1 on average over the others."""
    destinations: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    """Draws a destination for each given source."""


def _count_bits(shape: Shape, name: str) -> int:
    n_tiles = math.prod(shape)
    if n_tiles & (n_tiles - 1):
        raise InputError(
            f"pattern {name} needs a power of two of tiles, and this wafer has {n_tiles}; "
            "use another size or pattern"
        )
    return n_tiles.bit_length() - 1


def _transpose(shape: Shape) -> np.ndarray:
    side = math.isqrt(math.prod(shape))
    if side * side != math.prod(shape) or (len(shape) == 2 and shape[0] != shape[1]):
        raise InputError(
            f"pattern transpose needs a square wafer, and this one is {'x'.join(map(str, shape))}; "
            "use another size or pattern"
        )
    return np.arange(side * side).reshape(side, side).T.ravel()


def _complement_bits(shape: Shape) -> np.ndarray:
    return np.arange(2 ** _count_bits(shape, "bitcomp"))[::-1]


def _reverse_bits(shape: Shape) -> np.ndarray:
    bits = _count_bits(shape, "bitrev")
    return np.arange(2**bits).reshape((2,) * bits).T.ravel()


def _rotate_bits(shape: Shape) -> np.ndarray:
    n_tiles = 2 ** _count_bits(shape, "shuffle")
    carried, shifted = np.divmod(2 * np.arange(n_tiles), n_tiles)
    return shifted + carried


def _shift(shape: Shape, steps: list[int]) -> np.ndarray:
    tiles = np.arange(math.prod(shape)).reshape(shape, order="F")
    return np.roll(tiles, np.negative(steps), range(len(shape))).ravel(order="F")


PERMUTATIONS: dict[str, Callable[[Shape], np.ndarray]] = {
    "transpose": _transpose,
    "bitcomp": _complement_bits,
    "bitrev": _reverse_bits,
    "shuffle": _rotate_bits,
    "tornado": lambda shape: _shift(shape, [(size + 1) // 2 - 1 for size in shape]),
    "neighbor": lambda shape: _shift(shape, [1] * len(shape)),
}
PATTERNS = ("uniform", *PERMUTATIONS, "hotspot", "randperm")
_LONG_NAMES = {
    "bitcomplement": "bitcomp",
    "bitreversal": "bitrev",
    "bitreverse": "bitrev",
    "neighbour": "neighbor",
    "randompermutation": "randperm",
}


def pattern_name(text: str) -> str:
    """Return the name in PATTERNS for a spelling such as Bit-Complement; else the text itself."""
    folded = re.sub(r"[-_ ]", "", text.lower())
    return _LONG_NAMES.get(folded, folded if folded in PATTERNS else text)


def names_a_file(text: str) -> bool:
    # os.path, unlike Path, takes a name that is too long for a file.
    looks_like_one = any(mark in text for mark in "./\\") or os.path.exists(text)  # noqa: PTH110
    return looks_like_one and pattern_name(text) not in PATTERNS


def named_pattern(
    name: str, shape: Shape, tile_alive: np.ndarray, spec: TrafficSpec, rng: np.random.Generator
) -> Pattern:
    """Make a pattern of PATTERNS. A tile whose fixed partner is dead sends nothing."""
    live = np.flatnonzero(tile_alive)

    def uniform(src: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return live[rng.integers(len(live), size=len(src))]

    if name not in PATTERNS:
        raise InputError(f"unknown pattern '{name}'; {suggest(name, PATTERNS)}")
    if name == "uniform":
        return _pattern(name, tile_alive, uniform)
    if name == "hotspot":
        hot = _hotspots(spec, shape, tile_alive)

        def hotspot(src: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            aimed = rng.random(len(src)) < spec.hotspot_share
            return np.where(aimed, rng.choice(hot, len(src)), uniform(src, rng))

        return _pattern(name, tile_alive, hotspot)
    if name == "randperm":
        partner = np.arange(len(tile_alive))
        partner[live] = rng.permutation(live)
    else:
        partner = PERMUTATIONS[name](shape)
    return _pattern(name, tile_alive & tile_alive[partner], lambda src, _rng: partner[src])


def matrix_pattern(name: str, matrix: object, tile_alive: np.ndarray) -> Pattern:
    """Make a pattern whose traffic is in proportion to matrix[src, dst]."""
    n_tiles = len(tile_alive)
    weights = _square_of_numbers(name, matrix, n_tiles)
    src, dst = np.nonzero(weights)
    amounts = weights[src, dst]
    for wrong, fault in [
        (~np.isfinite(amounts) | (amounts < 0), "should be a number, 0 or more"),
        (~(tile_alive[src] & tile_alive[dst]), "involves a dead tile; make it 0"),
    ]:
        if wrong.any():
            at = wrong.argmax()
            raise InputError(f"{name}: the weight from tile {src[at]} to {dst[at]} {fault}")
    totals = np.bincount(src, amounts, n_tiles)
    # Each row's shares sum to 1, so the rows lie end to end along one line to draw from.
    ends = np.cumsum(amounts / totals[src])
    first, stop = np.searchsorted(src, [np.arange(n_tiles), np.arange(n_tiles) + 1])
    row_start = np.cumsum(totals > 0) - 1

    def draw(sources: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        entry = np.searchsorted(ends, row_start[sources] + rng.random(len(sources)))
        return dst[np.clip(entry, first[sources], stop[sources] - 1)]

    return _pattern(name, totals, draw)


def _square_of_numbers(name: str, matrix: Any, n_tiles: int) -> np.ndarray:
    """The shape is checked first, as a sparse or mapped matrix may be too large to fill in."""
    needs = f"this wafer needs {n_tiles} rows of {n_tiles} numbers"
    try:
        shape = np.shape(matrix)
        if shape == (n_tiles, n_tiles) and not np.iscomplexobj(matrix):
            return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)
    except (TypeError, ValueError):
        shape = ()
    fault = f"has shape {shape}" if shape not in ((), (n_tiles, n_tiles)) else "is not a matrix"
    raise InputError(f"{name}: {fault}; {needs}")


def _hotspots(spec: TrafficSpec, shape: Shape, tile_alive: np.ndarray) -> np.ndarray:
    live = np.flatnonzero(tile_alive)
    for tile in spec.hotspots:
        if not 0 <= tile < len(tile_alive) or not tile_alive[tile]:
            raise InputError(f"setting traffic.hotspots: {tile} is not a live tile of this wafer")
    if spec.hotspots:
        return np.array(spec.hotspots)
    places = np.array(np.unravel_index(live, shape, order="F")).T
    return live[[np.abs(places - np.array(shape) // 2).sum(axis=1).argmin()]]


def _pattern(
    name: str,
    amounts: np.ndarray,
    destinations: Callable[[np.ndarray, np.random.Generator], np.ndarray],
) -> Pattern:
    if not amounts.any():
        raise InputError(f"pattern {name}: no live tile has anything to send")
    return Pattern(name, amounts / amounts[amounts > 0].mean(), destinations)
