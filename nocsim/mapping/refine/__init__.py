"""Improves a placement by moving vertices between tiles. `aster` and `congestion` both use it.

Read the files in this order:

    hypergraph   the traffic that any placement is expected to cause
    draft        one placement, with running totals of its traffic and work
    moves        the kernel that moves vertices, given prices for traffic and work
    coarsening   joins vertices into clusters, which can move as one
    annealing    runs the moves from coarse to fine, with less and less randomness
    link_costs   turns traffic into loads on links, and prices of links into prices of routes
"""
