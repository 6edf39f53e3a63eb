"""Compiled code, in a folder of its own so that edits beside it do not recompile it."""
