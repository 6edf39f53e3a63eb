"""Version numbers."""

__version__ = "0.1.0"

# Raise this with any change that alters a simulated number, so that sweeps redo stored points.
MODEL_VERSION = 1
