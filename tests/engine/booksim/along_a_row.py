def route(query):
    """Go along a row of routers on any VC, as BookSim's shortest-path routing does."""
    return query.router + (1 if query.destination > query.router else -1)
