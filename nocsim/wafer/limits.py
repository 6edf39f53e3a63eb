"""The largest wafer that nocsim builds. Each limit is checked before its memory is taken."""

from nocsim.base.errors import InputError

MAX_TILES = 16_384
MAX_ROUTERS = 16_384
MAX_LINKS = 2**20  # Every router with every port in use.
MAX_VCS = 32
MAX_ALLOCATOR_ITERATIONS = 64
MAX_TILE_PORTS = 64
MAX_NETWORKS = 8
MAX_BUFFER_FLITS = 4096
MAX_PACKET_FLITS = 4096
MAX_FLIT_BYTES = 65_536
MAX_DELAY_CYCLES = 4096
MAX_CYCLES_PER_FLIT = 1024
MAX_TABLE_BYTES = 2**31
MAX_TOPOLOGY_FILE_BYTES = 2**26
MAX_BUFFER_SLOTS = 2**27  # The compiled engine takes 4 bytes for each, and 20 more if used.


def check_counts(routers: int, tiles: int, source: str) -> None:
    for count, limit, noun in ((tiles, MAX_TILES, "tiles"), (routers, MAX_ROUTERS, "routers")):
        if count > limit:
            amount = f"{count:,}" if count < 10**18 else "far too many"
            raise InputError(
                f"{source}: {amount} {noun}, and the limit is {limit:,}; use a smaller wafer"
            )
