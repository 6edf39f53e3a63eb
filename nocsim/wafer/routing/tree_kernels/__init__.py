"""The compiled loops of balanced routing, kept apart so that other edits do not recompile them."""
