"""Independent random generators from a run's one seed."""

import hashlib

import numpy as np

from nocsim.base.errors import InputError, is_whole


def rng_for(seed: int, *purpose: str | int) -> np.random.Generator:
    """Return a generator that is independent of those for every other purpose."""
    if not is_whole(seed) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    digest = hashlib.sha256("/".join(map(str, purpose)).encode()).digest()
    return np.random.default_rng([int(seed), int.from_bytes(digest[:16], "little")])
