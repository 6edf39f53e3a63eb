"""Compiling a routing into a table, proving it, and following its routes."""
