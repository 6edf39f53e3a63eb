"""Inputs that take milliseconds to place and simulate."""

import numpy as np

GRAPH = "community:vertices=300,degree=6"
WAFER = "mesh:2x2"
SETTINGS = {"sampler.batch": 16, "graph.features": 8, "model.hidden": 8, "training.batches": 2}
SET_OPTIONS = [word for key, value in SETTINGS.items() for word in ("--set", f"{key}={value}")]


def figures(run):
    """All that must be the same however a run was made. The mapping time is measured."""
    return {key: value for key, value in run.to_dict().items() if key != "map_seconds"}


def simulated(run):
    return run.by_batch, run.events, run.detail.step.link_flits_by_bin.tolist()


def write_ring(path, n_vertices):
    vertices = np.arange(n_vertices)
    np.savetxt(path, np.column_stack([vertices, (vertices + 1) % n_vertices]), fmt="%d")
    return path
