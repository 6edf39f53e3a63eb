"""Decoding a Chakra file: protobuf records, each after its length. All but the first are nodes."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from nocsim.base.errors import InputError
from nocsim.io import Source

MAX_RECORD_BYTES = 2**26
MAX_FILE_BYTES = 2**32  # Unpacked. Only one record is held at a time.

# The fields that nocsim reads, as (name, number, type). Protobuf skips all the others.
_MESSAGES = {
    "Flags": [("values", 1, "repeated bool")],
    "Attribute": [
        ("name", 1, "bytes"),
        ("int32", 7, "int32"),
        ("int64", 9, "int64"),
        ("uint32", 11, "uint32"),
        ("uint64", 13, "uint64"),
        ("sint32", 15, "sint32"),
        ("sint64", 17, "sint64"),
        ("fixed32", 19, "fixed32"),
        ("fixed64", 21, "fixed64"),
        ("sfixed32", 23, "sfixed32"),
        ("sfixed64", 25, "sfixed64"),
        ("flag", 27, "bool"),
        ("flags", 28, "Flags"),
        ("text", 29, "bytes"),
    ],
    "Inputs": [("values", 1, "bytes")],
    "Node": [
        ("id", 1, "uint64"),
        ("type", 3, "int32"),
        ("control_dependencies", 4, "repeated uint64"),
        ("data_dependencies", 5, "repeated uint64"),
        ("duration_micros", 7, "uint64"),
        ("inputs", 8, "Inputs"),
        ("attributes", 10, "repeated Attribute"),
    ],
}


def read_records(path: Path) -> Iterator[Any]:
    """Yield the nodes of a file, with the fields of `_MESSAGES`."""
    node_class, decode_error = _protobuf_classes()
    with Source.of(path).open() as stream:
        for number in itertools.count():
            record = _next_record(stream, path, number)
            if record is None:
                return
            if number == 0:  # The metadata, of which nocsim needs nothing.
                continue
            try:
                yield node_class.FromString(record)
            except decode_error:
                raise _damaged(path, number) from None


def attribute_value(attribute: Any) -> Any:
    """Return an attribute's value, whatever its type, or None if nocsim does not read that type."""
    _name, *values = attribute.ListFields()
    return values[0][1] if values else None


def _next_record(stream: IO[bytes], path: Path, number: int) -> bytes | None:
    """Read a length, seven bits to a byte with the lowest first, and then that many bytes."""
    size_bytes = 0
    for shift in range(0, 64, 7):
        byte = stream.read(1)
        if not byte:
            if shift == 0 and number > 0:
                return None
            raise _damaged(path, number)
        size_bytes |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    if size_bytes > MAX_RECORD_BYTES or (size_bytes == 0 and number > 0):
        raise _damaged(path, number)
    if stream.tell() + size_bytes > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {MAX_FILE_BYTES >> 30} GiB unpacked; "
            "record fewer steps"
        )
    record = stream.read(size_bytes)
    if len(record) < size_bytes:
        raise _damaged(path, number)
    return record


def _damaged(path: Path, number: int) -> InputError:
    return InputError(
        f"{path}: truncated or damaged in record {number + 1:,}, or not in Chakra's protobuf "
        "format; copy or convert it again"
    )


@functools.cache
def _protobuf_classes() -> tuple[Any, type[Exception]]:
    """Return the class of a node, and the error that decoding one can raise."""
    try:
        from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory
    except ImportError:
        raise InputError(
            "Chakra traces need the protobuf library; run pip install 'nocsim[chakra]'"
        ) from None
    # In version 2 of the language, a field that is present is told from one that is zero.
    schema = descriptor_pb2.FileDescriptorProto(name="chakra.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        described = schema.message_type.add(name=message_name)
        for name, number, kind in fields:
            label = "LABEL_REPEATED" if kind.startswith("repeated ") else "LABEL_OPTIONAL"
            kind = kind.removeprefix("repeated ")
            of_type = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            described.field.add(name=name, number=number, label=label, **of_type)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Node")), message.DecodeError
