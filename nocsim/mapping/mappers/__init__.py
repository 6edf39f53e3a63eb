"""The built-in mappers, one to a file."""
