"""Strategies: the ways to spread a step over a wafer, apart from the placement."""
