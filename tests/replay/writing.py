"""Writing small Netrace and Chakra files byte by byte, with none of the code that reads them."""

import bz2
import struct

COMPUTE, SEND, RECEIVE, COLLECTIVE = 4, 5, 6, 7
ALL_REDUCE, REDUCE, ALL_GATHER, GATHER, SCATTER, BROADCAST, ALL_TO_ALL, REDUCE_SCATTER = range(8)
BARRIER = 9
REQUEST, REPLY = 1, 2  # Netrace's packets of 8 and of 72 bytes.


def packet(cycle, id, src, dst, waiting=(), type=REQUEST):
    fields = cycle, id, 0, type, src, dst, 0, len(waiting)
    return struct.pack(f"<QII5B{len(waiting)}I", *fields, *waiting)


def netrace_bytes(packets, nodes=4, regions=None, claimed=None):
    """`regions` lists the (cycles, packets) of each. `claimed` is a false count of packets."""
    notes, table, first = b"made by a test\0", b"", 0
    regions = regions or [(1000, len(packets))]
    for cycles, count in regions:
        table += struct.pack("<3Q", sum(map(len, packets[:first])), cycles, count)
        first += count
    counts = nodes, 1000, claimed or len(packets), len(notes), len(regions)
    header = struct.pack("<If30sBxQQII8x", 0x484A5455, 1.0, b"test", *counts)
    return header + notes + table + b"".join(packets)


def write_netrace(folder, packets, **header):
    path = folder / "test.tra.bz2"
    path.write_bytes(bz2.compress(netrace_bytes(packets, **header), 1))
    return path


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value)


def node(id, type=COMPUTE, after=(), control=(), micros=0, inputs=b"", **attributes):
    record = field(1, id) + field(2, b"a name") + field(3, type) + field(7, micros)
    record += field(4, b"".join(map(varint, control))) + field(5, b"".join(map(varint, after)))
    record += field(8, field(1, inputs))
    for name, value in attributes.items():
        number = {bool: 27, bytes: 29, int: 9}[value.__class__]
        record += field(10, field(1, name.encode()) + field(number, value))
    return record


def send(id, to, size=32, **more):
    return node(id, SEND, comm_dst=to, comm_size=size, **more)


def receive(id, source, size=32, **more):
    return node(id, RECEIVE, comm_src=source, comm_size=size, **more)


def collective(id, comm_type, size, **more):
    return node(id, COLLECTIVE, comm_type=comm_type, comm_size=size, **more)


def write_chakra(folder, *ranks, name="job"):
    """Write a file for each list of nodes, and return their folder."""
    folder = folder / "trace"
    folder.mkdir(exist_ok=True)
    for rank, nodes in enumerate(ranks):
        records = [field(1, b"0.0.4"), *nodes]
        content = b"".join(varint(len(record)) + record for record in records)
        (folder / f"{name}.{rank}.et").write_bytes(content)
    return folder
