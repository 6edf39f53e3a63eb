"""The unit in which the engines count the fractions of a cycle that a slow port takes."""

TICKS_PER_CYCLE = 2**16
