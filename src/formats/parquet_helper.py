"""Reads and writes Parquet for Rowmill, which runs this as a child and hands it every byte.

parquet_link.h describes the messages, and rm_arrow_type_text the JSON of a type.
"""

import sys

if sys.path[0] == "":  # Nothing is to be imported from the folder that the user happens to be in.
    del sys.path[0]

import bisect
import contextlib
import ctypes
import io
import itertools
import json
import os
import struct
import threading
from collections.abc import Iterable, Iterator
from typing import Any

HEADER = struct.Struct("=QQ")
NODE = struct.Struct("=qqqq")
SIZE = struct.Struct("=Q")
ROW_GROUP_ROWS = 1 << 20
Type = dict[str, Any]
Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# pyarrow may read the file from several threads.
turn = threading.RLock()


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


def links(kind: type[ctypes.Structure]) -> list[tuple[str, Any]]:
    return [
        ("children", ctypes.POINTER(ctypes.POINTER(kind))),
        ("dictionary", ctypes.POINTER(kind)),
        ("release", Release),
        ("private_data", ctypes.c_void_p),
    ]


Schema._fields_ = [
    *((name, ctypes.c_char_p) for name in ("format", "name")),
    ("metadata", ctypes.POINTER(ctypes.c_char)),
    *((name, ctypes.c_int64) for name in ("flags", "n_children")),
    *links(Schema),
]
Array._fields_ = [
    *((n, ctypes.c_int64) for n in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    *links(Array),
]


def releaser(kind: Any) -> Any:  # noqa: ANN401
    """Python owns the memory, so releasing only marks the struct."""
    return Release(lambda at: ctypes.memset(at + kind.release.offset, 0, kind.release.size))


RELEASE = {kind: releaser(kind) for kind in (Schema, Array)}


def send(tag: str, *parts: bytes | memoryview) -> None:
    with turn:
        sys.stdout.buffer.write(HEADER.pack(ord(tag), sum(map(len, parts))))
        sys.stdout.buffer.writelines(parts)
        sys.stdout.buffer.flush()


def receive() -> tuple[str, bytes]:
    header = sys.stdin.buffer.read(HEADER.size)
    if len(header) < HEADER.size:
        sys.exit()
    tag, size = HEADER.unpack(header)
    return chr(tag), sys.stdin.buffer.read(size)


class File(io.RawIOBase):
    """The file that Rowmill has open."""

    def __init__(self, size: int = 0) -> None:
        self.size, self.at = size, 0

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def read(self, size: int = -1) -> bytes:
        size = max(min(size, self.size - self.at), 0)
        with turn:
            send("R", HEADER.pack(self.at if size else 0, size))
            self.at += size
            return receive()[1]

    def write(self, data: Any) -> int:  # noqa: ANN401
        send("W", data)
        self.at += len(data)
        return len(data)


def describe(schema: Schema) -> Type:
    size = 4 if schema.metadata else 0
    for _ in range(2 * int.from_bytes(schema.metadata[:size], sys.byteorder) if size else 0):
        size += 4 + int.from_bytes(schema.metadata[size : size + 4], sys.byteorder)
    found = {
        "format": schema.format.decode(),
        "name": (schema.name or b"").decode(),
        "flags": schema.flags,
        "metadata": schema.metadata[:size].decode("latin-1") if size > 4 else "",
        "children": [describe(schema.children[c][0]) for c in range(schema.n_children)],
    }
    if schema.dictionary:
        found.update(dictionary=describe(schema.dictionary[0]), entries="[]")
    return found


def linked(node: Any, children: list[Any], dictionary: Any) -> Any:  # noqa: ANN401
    node.n_children, node.release = len(children), RELEASE[type(node)]
    node.children = (ctypes.POINTER(type(node)) * len(children))(*map(ctypes.pointer, children))
    if dictionary is not None:
        node.dictionary = ctypes.pointer(dictionary)
    return node


def schema_of(kind: Type) -> Any:  # noqa: ANN401
    node = Schema(kind["format"].encode(), kind.get("name", "").encode(), flags=kind["flags"])
    if "metadata" in kind:
        node.metadata = ctypes.create_string_buffer(kind["metadata"].encode("latin-1"))
    children = [schema_of(child) for child in kind.get("children", [])]
    return linked(node, children, schema_of(kind["dictionary"]) if "dictionary" in kind else None)


def array_of(kind: Type, wire: io.BytesIO, base: int) -> Any:  # noqa: ANN401
    """Its buffers are those in the message, which lies at `base`."""
    node = Array(*NODE.unpack(wire.read(NODE.size)))
    node.buffers = (ctypes.c_void_p * node.n_buffers)()
    for b in range(node.n_buffers):
        (size,) = SIZE.unpack(wire.read(SIZE.size))
        node.buffers[b] = base + wire.tell() if b or size else None
        wire.seek(size + -size % 8, io.SEEK_CUR)
    children = [array_of(child, wire, base) for child in kind.get("children", [])]
    values = array_of(kind["dictionary"], wire, base) if "dictionary" in kind else None
    return linked(node, children, values)


def wire_of(array: Any, inherited: int = 0) -> Iterator[bytes | memoryview]:  # noqa: ANN401
    array = getattr(array, "storage", array)
    kind, buffers = array.type, array.buffers()
    buffers = buffers if kind.has_variadic_buffers else buffers[: kind.num_buffers]
    yield NODE.pack(len(array), array.null_count, array.offset - inherited, len(buffers))
    for buffer in buffers:
        data = memoryview(buffer or b"").cast("B")
        yield from (SIZE.pack(len(data)), data, bytes(-len(data) % 8))
    if pa.types.is_struct(kind):
        for c in range(kind.num_fields):
            yield from wire_of(array.field(c), array.offset)
    elif pa.types.is_dictionary(kind):
        yield from wire_of(array.dictionary)
    elif kind.num_fields:
        yield from wire_of(array.values)


def in_pieces(batches: Iterable[Any], rows: int, skip: int) -> Iterator[Any]:
    held = None
    for whole in batches:
        batch, skip = whole.slice(min(skip, len(whole))), max(skip - len(whole), 0)
        held = pa.concat_batches([held, batch]) if held else batch
        while len(held) >= rows:
            yield held.slice(0, rows)
            held = held.slice(rows)
    if held:
        yield held


def open_file(request: Type) -> Any:  # noqa: ANN401
    return pq.ParquetFile(File(request["size"]), buffer_size=1 << 20, pre_buffer=False)


def tell(request: Type) -> None:
    file, schema = open_file(request), Schema()
    file.schema_arrow.remove_metadata()._export_to_c(ctypes.addressof(schema))
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    send("T", HEADER.pack(file.metadata.num_rows, size), json.dumps(describe(schema)).encode())
    schema.release(ctypes.addressof(schema))


def ship(_: Type) -> None:
    send("P", os.fsencode(os.path.dirname(os.path.abspath(pa.__file__))))


def read(request: Type) -> None:
    file, rows = open_file(request), request["rows"]
    names = [file.schema_arrow.names[c] for c in request["columns"]]
    groups = range(file.num_row_groups)
    starts = [0, *itertools.accumulate(file.metadata.row_group(g).num_rows for g in groups)]
    start = request["first"] * rows
    group = bisect.bisect_right(starts, start, hi=len(groups)) - 1
    count = None if request["whole"] else -((start - starts[group + 1]) // rows)
    batches = file.iter_batches(rows, groups[group:], names)
    for piece in itertools.islice(in_pieces(batches, rows, start - starts[group]), count):
        for name in names:
            send("A", *wire_of(piece.column(name)))


def write(request: Type) -> None:
    node = schema_of(request["type"])
    schema = pa.Schema._import_from_c(ctypes.addressof(node))
    batches: list[Any] = []
    owners: list[tuple[bytes, Array]] = []
    rows = size = 0
    file = io.BufferedWriter(File(), 1 << 20)
    with pq.ParquetWriter(file, schema) as writer:
        tag = "A"
        while tag == "A":
            send("D")
            tag, message = receive()
            if tag == "A":
                node = array_of(request["type"], io.BytesIO(message), pa.py_buffer(message).address)
                owners.append((message, node))
                batches.append(pa.RecordBatch._import_from_c(ctypes.addressof(node), schema))
                rows, size = rows + len(batches[-1]), size + len(message)
            if rows and (tag != "A" or rows >= ROW_GROUP_ROWS or size >= request["memory"]):
                writer.write_table(pa.Table.from_batches(batches), row_group_size=rows)
                batches, owners, rows, size = [], [], 0, 0
    file.flush()


# On an executor, which may have none of its own, there is the command's.
sys.path += sys.argv[1:]
try:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pa.concat_batches  # noqa: B018
except (ImportError, AttributeError):
    send("M", sys.executable.encode())
    sys.exit()

with contextlib.suppress(BrokenPipeError):
    while True:
        request = json.loads(receive()[1])
        try:
            {"tell": tell, "read": read, "write": write, "ship": ship}[request["do"]](request)
        except (pa.ArrowException, OSError, ValueError) as error:
            send("E", str(error).strip().partition("\n")[0].encode(errors="replace"))
            break
        send("D")
