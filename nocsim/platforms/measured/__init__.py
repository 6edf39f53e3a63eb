"""Measurements on this machine: timed kernels, a real training step, and a fitted CPU model."""
