"""Finding the mapper and the strategy that give the shortest step."""
