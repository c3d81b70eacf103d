"""SequenceFiles and MapFiles, against a reading of Hadoop's format in Python."""

import bz2
import gzip
import io
import json
import struct
import zlib

import cramjam
import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded, write_csv

HADOOP = "org.apache.hadoop.io."
SYNC = b"\xff" * 4 + b"0123456789abcdef"


def framed(compress):
    def pack(data):
        chunks = [bytes(compress(data[at : at + 500])) for at in range(0, len(data), 500)]
        return struct.pack(">I", len(data)) + b"".join(
            struct.pack(">I", len(c)) + c for c in chunks
        )

    return pack


CODECS = {
    "DefaultCodec": zlib.compress,
    "GzipCodec": gzip.compress,
    "BZip2Codec": bz2.compress,
    "SnappyCodec": framed(cramjam.snappy.compress_raw),
    "Lz4Codec": framed(lambda data: cramjam.lz4.compress_block(data, store_size=False)),
    "ZStandardCodec": lambda data: bytes(cramjam.zstd.compress(data)),
}


def vlong(number):
    if -112 <= number <= 127:
        return struct.pack("b", number)
    bits = ~number if number < 0 else number
    size = (bits.bit_length() + 7) // 8
    return struct.pack("b", (-120 if number < 0 else -112) - size) + bits.to_bytes(size, "big")


def text(value):
    data = value if isinstance(value, bytes) else value.encode()
    return vlong(len(data)) + data


def write(path, classes, records, codec=None, blocks=False):
    """`records` are pairs of serialised Writables."""
    pack = CODECS[codec] if codec else bytes
    out = [b"SEQ\6", *(text(HADOOP + name) for name in classes), bytes([bool(codec), blocks])]
    out += [text(f"{HADOOP}compress.{codec}")] if codec else []
    out += [struct.pack(">I", 1), text("made by"), text("a test"), SYNC[4:]]
    for at in range(0, len(records), 300):
        some = records[at : at + 300]
        out += [SYNC, vlong(len(some))] if blocks else [SYNC]
        for items in zip(*some, strict=True) if blocks else []:
            out += [
                text(pack(b"".join(vlong(len(item)) for item in items))),
                text(pack(b"".join(items))),
            ]
        for key, value in [] if blocks else some:
            packed = pack(value)
            out += [struct.pack(">II", len(key) + len(packed), len(key)), key, packed]
    path.write_bytes(b"".join(out))


def get_vlong(file):
    [first] = struct.unpack("b", file.read(1))
    return first if first >= -112 else int.from_bytes(file.read(-112 - first), "big")


def get_text(file):
    return file.read(get_vlong(file))


def read_header(file):
    assert file.read(4) == b"SEQ\6"
    classes = [get_text(file).decode().removeprefix(HADOOP) for _ in range(2)]
    if file.read(2) == b"\1\1":
        assert get_text(file).decode() == HADOOP + "compress.DefaultCodec"
    assert file.read(4) == bytes(4)
    return classes, file.read(16)


def read_blocks(path):
    """The classes, and by each block's offset its serialised records."""
    file, blocks = io.BytesIO(path.read_bytes()), {}
    classes, sync = read_header(file)
    while marker := file.read(20):
        assert marker == b"\xff" * 4 + sync
        offset, count = file.tell() - 20, get_vlong(file)
        parts = [io.BytesIO(zlib.decompress(get_text(file))) for _ in range(4)]
        blocks[offset] = [
            (parts[1].read(get_vlong(parts[0])), parts[3].read(get_vlong(parts[2])))
            for _ in range(count)
        ]
    return classes, blocks


def load(rowmill, *arguments, table="t"):
    rowmill.run("import", *arguments, f"--table={table}")
    return [(row.get("info:key"), row.get("info:value")) for row in rowmill.rows("scan", table)]


@pytest.mark.parametrize(
    ("codec", "blocks"), [(None, False), *((c, b) for c in CODECS for b in [False, True])]
)
def test_reads_every_compression(tmp_path, codec, blocks):
    rng = seeded(codec, blocks)
    records = [
        (rng.randrange(-(2**63), 2**63) >> rng.randrange(64), "é" * rng.choice([0, 5, 64, 400]))
        for _ in range(1000)
    ]
    serialised = [(vlong(key), text(value)) for key, value in records]
    write(tmp_path / "a.seq", ["VLongWritable", "Text"], serialised, codec, blocks)
    assert_same(load(Rowmill(tmp_path, rng.choice(SETTINGS)), "a.seq"), records)


@pytest.mark.parametrize(
    ("name", "serialised", "value"),
    [
        ("BooleanWritable", b"\1", True),
        ("ByteWritable", b"\xfe", -2),
        ("ShortWritable", b"\x80\0", -32768),
        ("IntWritable", struct.pack(">i", -7), -7),
        ("LongWritable", struct.pack(">q", -(2**63)), -(2**63)),
        ("FloatWritable", struct.pack(">f", 0.1), 0.1),
        ("DoubleWritable", struct.pack(">d", -0.1), -0.1),
        ("BytesWritable", b"\0\0\0\1\xff", "\xff"),
        ("SomethingElse", b"\0\1", "\0\1"),
    ],
)
def test_reads_each_writable(tmp_path, name, serialised, value):
    write(tmp_path / "a.seq", ["NullWritable", name], [(b"", serialised)])
    assert load(Rowmill(tmp_path), "a.seq") == [(None, value)]


def test_reads_real_files(tmp_path, test_data):
    loaded = load(Rowmill(tmp_path), *(test_data / "seq").glob("*.sequencefile"))
    assert loaded == [("Alice", "Practice"), ("Bob", "Hope")] * 7


def test_names_what_is_wrong(tmp_path):
    path, rowmill = tmp_path / "a.seq", Rowmill(tmp_path)

    def message():
        return rowmill.run("import", "a.seq", "--table=t", status=1).stderr.decode()

    write(path, ["Text", "IntWritable"], [(text("a"), b"\0")])
    assert "record 1: its value is not a whole org.apache.hadoop.io.IntWritable" in message()
    write(path, ["Text", "Text"], [(text("a"), text(b"\xff"))], "DefaultCodec", True)
    assert "--types=value:bytes" in message()
    assert load(rowmill, "a.seq", "--types=value:bytes", table="raw") == [("a", "\xff")]
    path.write_bytes(path.read_bytes()[:-1])
    assert "a.seq: block at byte 136: the file ends inside it" in message()


def test_writes_a_map_file(tmp_path):
    records = [(n * 7 - 999, f"value {n}") for n in range(20000)]
    write_csv(tmp_path / "a.csv", ["id", "name"], records)
    rowmill = Rowmill(tmp_path)
    rowmill.run("import", "a.csv", "--table=from", "--key=id", "--types=id:long")
    rowmill.run("scan", "from", "--format=map", "--output=map")
    classes, blocks = read_blocks(tmp_path / "map/data")
    assert classes == ["LongWritable", "Text"] and len(blocks) > 1
    assert_same(
        [pair for block in blocks.values() for pair in block],
        [(struct.pack(">q", key), text(value)) for key, value in records],
    )
    index = io.BytesIO((tmp_path / "map/index").read_bytes())
    assert read_header(index)[0] == ["LongWritable", "LongWritable"]
    assert list(struct.iter_unpack(">II8sq", index.read())) == [
        (16, 8, block[0][0], offset) for offset, block in blocks.items()
    ]
    assert_same(load(rowmill, "map", "--input-format=seq"), records)
    assert b"exists" in rowmill.run("scan", "from", "--format=map", "--output=map", status=1).stderr


def test_writes_groups_as_keys_and_values(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,n\nx,1,0.5\nx,1,2\n,2,1\n")
    rowmill = Rowmill(tmp_path)
    rowmill.run("group", "a.csv", "--by=a,b", "--agg=sum:n", "--output=out.seq")
    assert [(json.loads(key), value) for key, value in load(rowmill, "out.seq")] == [
        ({"a": None, "b": "2"}, 1),
        ({"a": "x", "b": "1"}, 2.5),
    ]
    assert (
        rowmill.run("group", "a.csv", "--by=b", "--agg=count", "--format=text").stdout
        == b"1\t2\n2\t1\n"
    )
    before = set(tmp_path.iterdir())
    done = rowmill.run(
        "group", "a.csv", "--by=a", "--agg=count", "--format=map", "--output=m", status=1
    )
    assert b'a row has no value for "a"' in done.stderr
    assert set(tmp_path.iterdir()) == before
