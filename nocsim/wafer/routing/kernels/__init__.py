"""The compiled loops of routing, kept apart so that other edits do not recompile them."""
