"""Version numbers."""

__version__ = "0.2.0"

# Raise this when a change alters simulated numbers under every mapper. Sweeps then redo all points.
MODEL_VERSION = 1

# Raise a built-in mapper's version, which starts at 1, when a change alters what it places.
# Sweeps then redo that mapper's points, and keep the others.
MAPPER_VERSIONS: dict[str, int] = {"aster": 3, "congestion": 3, "scotch": 3, "mt-kahypar": 3}
