"""The samplers' compiled code, apart so that edits beside it do not recompile it."""
