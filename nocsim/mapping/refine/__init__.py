"""Improves a placement by moving vertices between sites. `aster` and `congestion` both use it.

`mapping.expected` defines sites, nodes, nets and pins. Read the files here in this order:

    draft        one placement, with running totals of its traffic and work
    prices       sets a price on every route, port and stage of work, from those totals
    links        what traffic puts on the links, and what links' prices make a route cost
    moves        the kernel that moves nodes to where they cost least
    visits       which nodes are worth visiting, and which sites each one looks at
    coarsening   joins vertices into clusters, which move as one
    annealing    runs all this from coarse to fine, with less and less randomness
"""
