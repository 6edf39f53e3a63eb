"""Seeded random graphs, named by text such as `community:vertices=20000,degree=10`."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.errors import InputError
from nocsim.base.seeds import rng_for
from nocsim.base.settings import Real, Spec, Whole, parse_spec
from nocsim.graphs.build import MAX_VERTICES
from nocsim.graphs.graph import Graph

DEFAULT_GRAPH = "community:vertices=16000,degree=10"
MAX_GENERATED_EDGES = 2**28

_DRAWS_AT_ONCE = 2**22
_LEAST_NEW_SHARE = 0.02

Share = Annotated[Real, Field(ge=0, le=1)]
Draw = Callable[[int], tuple[np.ndarray, np.ndarray]]
"""A function that draws the ends of a given number of edges, repeats and self loops included."""


class Generator(Spec):
    """The settings that all generators share. Each makes exactly so many undirected edges."""

    vertices: Annotated[Whole, Field(ge=1, le=MAX_VERTICES)] = 16_000
    degree: Annotated[Real, Field(ge=0, le=MAX_VERTICES)] | None = None
    """The mean degree. It is 10 unless `edges` is given."""
    edges: Annotated[Whole, Field(ge=0)] | None = None
    shuffle: bool = True
    """Shuffle the ids, so that their order does not reveal the structure to a mapper."""
    seed: Annotated[Whole, Field(ge=0)] | None = None
    """None: the seed of the run."""

    @property
    def n_edges(self) -> int:
        if self.edges is not None:
            return self.edges
        degree = min(10, self.vertices - 1) if self.degree is None else self.degree
        return round(self.vertices * degree / 2)

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        if self.degree is not None and self.edges is not None:
            raise ValueError("give degree or edges, not both")
        most = min(self.vertices * (self.vertices - 1) // 2, MAX_GENERATED_EDGES)
        if self.n_edges > most:
            raise ValueError(
                f"that makes {self.n_edges:,} edges, and the most for {self.vertices:,} vertices "
                f"is {most:,}; lower degree or edges"
            )
        return self

    def prepare(self, rng: np.random.Generator) -> Draw:
        raise NotImplementedError

    def generate(self, seed: int) -> Graph:
        seed = seed if self.seed is None else self.seed
        rng = rng_for(seed, "graph")
        keys, uniform = _distinct_edges(self.prepare(rng), self.vertices, self.n_edges, rng)
        number = np.arange(self.vertices, dtype=np.int32)
        if self.shuffle:
            rng.shuffle(number)
        one_way = Graph.from_edges(
            number[keys // self.vertices], number[keys % self.vertices], self.vertices
        )
        del keys
        notes = [f"synthetic: generated with seed {seed}"]
        if uniform:
            notes.append(f"{uniform:,} edges are uniform, as the model had no room left for them")
        return Graph(one_way.undirected, synthetic=True, notes=tuple(notes))


class Community(Generator):
    """Communities of uneven size, with power-law degrees (a degree-corrected block model)."""

    communities: Annotated[Whole, Field(ge=1, le=MAX_VERTICES)] | None = None
    """None: about half the square root of the vertices, and fewer if the graph is dense."""
    mixing: Share = 0.15
    """The share of edges that are drawn without regard to the communities."""
    exponent: Annotated[Real, Field(ge=1.5)] = 2.5
    """The exponent of the degrees' power law. A smaller one gives larger hubs."""

    def prepare(self, rng: np.random.Generator) -> Draw:
        n, degree = self.vertices, max(2 * self.n_edges / self.vertices, 1)
        communities = min(n, self.communities or max(1, int(min(n**0.5 / 2, n / degree / 10))))
        ends = np.cumsum(rng.lognormal(0, 0.6, communities))
        community = np.searchsorted(ends, (np.arange(n) + 0.5) * ends[-1] / n).astype(np.int32)
        weight = 1 + rng.pareto(self.exponent - 1, n)
        weight = np.minimum(weight, weight.mean() * max(1, n / degree / 4))
        # Each vertex gets entries (stubs) in proportion to its weight, so a draw is one look-up.
        stubs = np.ceil(weight * (12 / weight.mean())).astype(np.int64)
        owner = np.repeat(np.arange(n, dtype=np.int32), stubs)
        count = np.bincount(community, stubs, communities).astype(np.int64)
        first = np.cumsum(count) - count

        def draw(size: int) -> tuple[np.ndarray, np.ndarray]:
            # Evenly spaced stubs leave few vertices isolated, and read memory in order.
            spaced = (np.arange(size) + rng.random(size)) * (len(owner) / size)
            src = owner[np.minimum(spaced.astype(np.int64), len(owner) - 1)]
            anywhere = rng.random(size) < self.mixing
            start = np.where(anywhere, 0, first[community[src]])
            span = np.where(anywhere, len(owner), count[community[src]])
            return src, owner[start + (rng.random(size) * span).astype(np.int64)]

        return draw


class Blocks(Generator):
    """Communities, or blocks, of equal size, with even degrees (a stochastic block model)."""

    blocks: Annotated[Whole, Field(ge=1, le=MAX_VERTICES)] = 16
    mixing: Share = 0.1
    """The share of edges that are drawn between two different blocks."""

    def prepare(self, rng: np.random.Generator) -> Draw:
        n, blocks = self.vertices, min(self.blocks, self.vertices)
        first = -(-np.arange(blocks + 1) * n // blocks)

        def draw(size: int) -> tuple[np.ndarray, np.ndarray]:
            src = rng.integers(n, size=size)
            block = src * blocks // n
            start, members = first[block], first[block + 1] - first[block]
            outside = (rng.random(size) < self.mixing) & (blocks > 1)
            offset = rng.integers(np.where(outside, n - members, members))
            return src, (start + np.where(outside, members, 0) + offset) % n

        return draw


class Rmat(Generator):
    """R-MAT, which places each edge by picking a quarter of the adjacency matrix again and again.

    a, b and c are the chances of the first three quarters. The defaults are Graph500's.
    """

    a: Share = 0.57
    b: Share = 0.19
    c: Share = 0.19

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.a + self.b + self.c > 1 + 1e-9:
            raise ValueError("a + b + c is more than 1; lower one of them")
        return self

    def prepare(self, rng: np.random.Generator) -> Draw:
        def draw(size: int) -> tuple[np.ndarray, np.ndarray]:
            src, dst = np.zeros((2, size), np.int32)
            for _ in range((self.vertices - 1).bit_length()):
                chance = rng.random(size, np.float32)
                lower = chance >= self.a + self.b
                src = 2 * src + lower
                dst = 2 * dst + ((chance >= self.a) ^ lower ^ (chance >= self.a + self.b + self.c))
            inside = np.maximum(src, dst) < self.vertices
            return src[inside], dst[inside]

        return draw


GENERATORS: dict[str, type[Generator]] = {"community": Community, "rmat": Rmat, "sbm": Blocks}


def parse_parameters(text: str, parameters: str) -> dict[str, Any]:
    """Split the `key=value,key=value` part of `text`."""
    values: dict[str, Any] = {}
    for pair in filter(str.strip, parameters.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or key in values:
            fault = f"gives {key} twice" if equals else f"'{pair}' is not key=value"
            raise InputError(f"{text}: {fault}; write it like {DEFAULT_GRAPH}")
        values[key] = _number(value)
    return values


def generate(text: str, kind: str, values: dict[str, Any], seed: int) -> Graph:
    return parse_spec(GENERATORS[kind], values, text).generate(seed)


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _distinct_edges(
    draw: Draw, n_vertices: int, n_edges: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return edges as keys low * n + high, and how many had to be drawn uniformly to finish."""
    keys, new_share = np.empty(0, np.int64), 1.0
    while len(keys) < n_edges and new_share >= _LEAST_NEW_SHARE:
        keys, new_share = _add_edges(keys, draw, n_vertices, n_edges, new_share, rng)
    uniform = n_edges - len(keys)

    def draw_uniformly(size: int) -> tuple[np.ndarray, np.ndarray]:
        return rng.integers(n_vertices, size=size), rng.integers(n_vertices, size=size)

    while len(keys) < n_edges:
        free_share = 1 - len(keys) / (n_vertices * (n_vertices - 1) / 2)
        keys, _ = _add_edges(keys, draw_uniformly, n_vertices, n_edges, free_share, rng)
    return keys, uniform


def _add_edges(
    keys: np.ndarray,
    draw: Draw,
    n_vertices: int,
    n_edges: int,
    new_share: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Draw about as many edges as are missing. Return all keys, and the share of new draws."""
    missing = n_edges - len(keys)
    n_draws = min(int(1.1 * missing / new_share), n_edges + n_edges // 8) + 1000
    parts = []
    for start in range(0, n_draws, _DRAWS_AT_ONCE):
        src, dst = draw(min(_DRAWS_AT_ONCE, n_draws - start))
        drawn = np.minimum(src, dst).astype(np.int64) * n_vertices + np.maximum(src, dst)
        parts.append(drawn[src != dst])
    new = np.concatenate(parts)
    del parts
    new.sort()
    new = new[np.diff(new, prepend=-1) != 0]
    if len(keys):
        new = new[keys[np.minimum(np.searchsorted(keys, new), len(keys) - 1)] != new]
    new_share = len(new) / n_draws
    if len(new) > missing:
        new = np.delete(new, rng.choice(len(new), len(new) - missing, replace=False))
    return np.insert(keys, np.searchsorted(keys, new), new) if len(keys) else new, new_share
