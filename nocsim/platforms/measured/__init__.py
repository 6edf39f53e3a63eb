"""What really runs on this machine: timed kernels, a training step, and the fit to them."""
