"""The inner loops of the mappers that move vertices."""
