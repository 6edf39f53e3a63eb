"""Where topologies come from: the built-in shapes, and users' graphs and files."""
