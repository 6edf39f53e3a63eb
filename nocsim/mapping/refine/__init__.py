"""Improves a placement by moving vertices between sites. `aster` and `congestion` both use it.

`mapping.expected` defines sites, nodes, nets and pins. Read the files here in this order:

    annealing        runs everything below, from coarse to fine, with less and less randomness
    draft            one placement, with running totals of its traffic and work
    prices           sets a price on every route, port and stage of work, from those totals
    smooth_max       the formula for a price
    network_prices   the loads and prices of the ports and links in one pass
    links            what traffic puts on the links, and what links' prices make a route cost
    route_sums       the kernel that adds up those prices along every route
    trees            how much of that load multicasts and sums save
    visits           which nodes are worth visiting, and which sites each one looks at
    state            the arrays that the next three share
    tally            the kernel that counts a placement's traffic
    costs            what a node would cost on each site
    moves            the kernel that moves nodes to where they cost least
    coarsening       joins vertices into clusters, which move as one
    clusters         the kernel for that
"""
