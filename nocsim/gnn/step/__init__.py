"""One training step as a trace of tasks and messages."""
