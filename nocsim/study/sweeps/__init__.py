"""Sweeps: many runs on Dask, kept in a store that they resume from."""
