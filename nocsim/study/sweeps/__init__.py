"""Sweeps: many runs on a Dask cluster, kept in a folder so that a sweep can be resumed."""
