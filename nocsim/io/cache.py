"""The user's cache folder, which holds data sets and the marks of written placements."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Return the folder, which may not exist yet."""
    import pooch

    return Path(os.environ.get("NOCSIM_CACHE") or pooch.os_cache("nocsim")).expanduser()
