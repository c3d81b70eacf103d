"""The limits on what files hold, each at its value and just past it."""

import json
import lzma
import os
import struct
import zlib

from limits import MIB, Trial, limit, listed

SYNC = bytes(range(16))


@limit(2**21, "at most 2097152 files", costly=True)
def test_files(db, n):
    for folder in range(0, n, 2**15):
        first = db.folder / db.write(f"in/{folder}/0.csv", f"v\n{folder}\n")
        for file in range(1, min(2**15, n - folder)):
            os.link(first, f"{first.parent}/{file}.csv")
    db.run("import", "in", "--table=t", "--force")
    assert db.count("t") == n


@limit(64, "more than 64 folders deep")
def test_folders(db, n):
    db.write("in/" * n + "a.csv", "v\n1\n")
    assert db.count("in") == 1


def record_of(name, before, start, end, after="", options=()):
    """A job on a file in which a record of n bytes lies between `before` and `after`."""

    def job(db, n):
        text = "x" * (n - len(start + end))
        rows = db.load(db.write(name, before, start, text, end, after), *options)
        assert [text] == [value for row in rows for value in row.values() if value == text]

    return job


RECORD = limit(64 * MIB, "the limit of 64 MiB", costly=True)
# A line is measured only where it keeps a split from ending.
LINE = limit(64 * MIB, "the limit of 64 MiB", past=67 * MIB, costly=True)
test_csv_record = LINE(record_of("in.csv", "a,b\n1,2\n", "1,", "\n", "3,4\n"))
test_quoted_record = LINE(record_of("in.csv", "a,b\n1,2\n", '1,"', '"\n', "3,4\n"))
test_json_record = LINE(record_of("in.jsonl", '{"b":"y"}\n', '{"b":"', '"}\n'))
test_json_element = RECORD(record_of("in.json", '[{"b":"y"},', '{"b":"', '"}', "]"))
test_xml_record = RECORD(
    record_of("in.xml", "<l><r><b>y</b></r>", "<r><b>", "</b></r>", "</l>", ["--record-tag=r"])
)


@limit(64 * MIB, "the limit of 64 MiB")
def test_whole_file(db, n):
    assert db.count(db.write("in.txt", "x" * n), "--input-format=whole") == 1


@limit(16384, "the limit is 16384")
def test_csv_fields(db, n):
    path = db.write("in.csv", listed("c#", n), "\n", listed("#", n), "\n")
    assert db.load(path) == [{"row": 1} | {f"c{i}": i for i in range(n)}]


@limit(16384, "more than 16384 different fields")
def test_json_fields(db, n):
    half = n // 2
    path = db.write(
        "in.jsonl", "{", listed('"a#":1', half), "}\n{", listed('"b#":2', n - half), "}"
    )
    assert [len(row) - 1 for row in db.load(path)] == [half, n - half]


@limit(4 * MIB, "the first 4 MiB")
def test_csv_header(db, n):
    names = listed("c#" + "x" * 1000, 4000)
    path = db.write("in.csv", names, ",".ljust(n - len(names) - 1, "y"), "\n", listed("1", 4001))
    assert db.count(path) == 1


@limit(200, "the limit of 200")
def test_json_nesting(db, n):
    value = "[" * (n - 1) + "7" + "]" * (n - 1)
    assert "7" in str(db.load(db.write("in.jsonl", f'{{"v":{value}}}\n'))[0]["v"])


@limit(200, "the limit of 200")
def test_xml_nesting(db, n):
    path = db.write("in.xml", "<r>", "<a>" * (n - 1), "7", "</a>" * (n - 1), "</r>")
    assert "7" in str(db.load(path, "--record-tag=r")[0].values())


@limit(2**21, "2097152")
def test_xml_nodes(db, n):
    assert db.count(db.write("in.xml", "<r>", "<a/>" * (n - 1), "</r>"), "--record-tag=r") == 1


@limit(4096, "4096")
def test_xml_attributes(db, n):
    path = db.write("in.xml", "<r ", listed('a#="#"', n, " "), "/>")
    assert len(db.load(path, "--record-tag=r")[0]) == n + 1


def avro_long(number):
    number, out = number * 2, b""
    while number > 127:
        out += bytes([number & 127 | 128])
        number >>= 7
    return out + bytes([number])


def sized(data):
    return avro_long(len(data)) + data


def avro_header(kind, codec=b"null", note=b""):
    schema = {"type": "record", "name": "R", "fields": [{"name": "v", "type": kind}]}
    entries = b"avro.schema", json.dumps(schema).encode(), b"avro.codec", codec, b"note", note
    return b"Obj\1" + avro_long(3) + b"".join(map(sized, entries)) + b"\0" + SYNC


def load_avro(db, header, block):
    """The one value of a file with one record."""
    db.run("import", db.write("in.avro", header, avro_long(1), sized(block), SYNC), "--table=t")
    return db.run("scan", "t").stdout.removeprefix(b'{"row":1,"info:v":').removesuffix(b"}\n")


@limit(256 * MIB, "the limit of 256 MiB", costly=True)
def test_avro_block(db, n):
    assert len(load_avro(db, avro_header("string"), sized(b"x" * (n - 5)))) >= n - 5


@limit(256 * MIB, "the limit of 256 MiB", past=257 * MIB, costly=True)
def test_expanded_avro_block(db, n):
    block = zlib.compress(sized(b"x" * (n - 5)), 1, wbits=-15)
    assert len(load_avro(db, avro_header("string", b"deflate"), block)) >= n - 5


@limit(16 * MIB, "the limit of 16 MiB")
def test_avro_header(db, n):
    header = avro_header("int", note=bytes(n - len(avro_header("int")) - 3))
    assert len(header) == n
    assert load_avro(db, header, avro_long(7)) == b"7"


@limit(1000, "more than 1000 levels")
def test_avro_nesting(db, n):
    chain = {"type": "record", "name": "L", "fields": [{"name": "n", "type": ["null", "L"]}]}
    links = n - 1  # besides the first
    assert load_avro(db, avro_header(chain), b"\2" * links + b"\0").count(b'"n"') == links + 1


@limit(65536 + 4 * 256, "more than 65536 parts", past=65536 + 5 * 256)
def test_avro_parts_without_bytes(db, n):
    nulls = load_avro(db, avro_header({"type": "array", "items": "null"}), avro_long(n) + b"\0")
    assert json.loads(nulls) == [None] * n


@limit(512, "512")
def test_avro_decimal(db, n):
    kind = {"type": "bytes", "logicalType": "decimal", "precision": 2000, "scale": 0}
    digits = load_avro(db, avro_header(kind), sized(b"\x7f" * n))
    assert int(digits.strip(b'"')) == int.from_bytes(b"\x7f" * n)


@limit(30, "but the header has 1")
def test_title_lines(db, n):
    assert (
        db.load(db.write("in.csv", listed("Note #\n", n - 1, ""), "a,b\n", "1,2\n" * 99))[0]["b"]
        == 2
    )


@limit(48, "give a larger --memory", past=64)
def test_xz_dictionary(db, n):
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": n * MIB}]
    assert (
        db.count(db.write("in.csv.xz", lzma.compress(b"v\n7\n", filters=filters)), "--memory=64M")
        == 1
    )


@limit(4095, "File name too long")
def test_path(db, n):
    db.write("in.csv", "v\n7\n")
    assert db.count("." + "/" * (n - 7) + "in.csv") == 1


@limit(1023 * MIB, "1024 MiB of JSON", past=1025 * MIB, costly=True)
def test_avro_value_as_json(db, n):
    kind = {"type": "array", "items": {"type": "enum", "name": "E", "symbols": ["A" * (MIB - 3)]}}
    assert len(load_avro(db, avro_header(kind), sized(bytes(n // MIB)) + b"\0")) == n + 1


@limit(1099, "is not a double")
def test_number_as_text(db, n):
    path = db.write("in.csv", "v\n+", "1.5".ljust(n, "0"), "\n")
    assert db.load(path, "--types=v:double")[0]["v"] == 1.5


@limit(MIB, "the limit of 1 MiB")
def test_time_zone_file(db, n):
    def block(letters):
        counts = struct.pack(">6I", 0, 0, 0, 0, 1, letters)
        return b"TZif2" + bytes(15) + counts + struct.pack(">iBB", 3600, 0, 0) + bytes(letters)

    db.write("zones/Wide", block(1), block(n - len(block(1) + block(0)) - 2), "\n\n")
    db.env["TZDIR"] = "zones"
    path = db.write("in.csv", "at,v\n1970-01-01 02:00,7\n")
    db.run("import", path, "--table=t", "--timestamp=at", "--time-zone=Wide")
    assert db.rows("scan", "t", "--max-versions=all")[0]["info:v"][0]["timestamp"] == 3600_000


@limit(62, "the limit of 512 MiB", costly=True)
def test_values_built_for_a_task(db, n):
    # Each level of mixed content repeats the text within it, so n levels make n + 1 copies.
    path = db.write("in.xml", "<r>", "<a>y" * n, "<b>", "x" * 8 * MIB, "</b>", "</a>" * n, "</r>")
    assert db.rows("group", path, "--record-tag=r", "--agg=count:a") == [{"count_a": 1}]


def test_a_decimal_of_a_larger_scale_is_bytes(tmp_path):
    def read(scale):
        kind = {"type": "bytes", "logicalType": "decimal", "precision": 2000, "scale": scale}
        (tmp_path / str(scale)).mkdir()
        return load_avro(Trial(tmp_path / str(scale)), avro_header(kind), sized(b"A"))

    assert read(1000).strip(b'"') == b"0." + b"65".rjust(1000, b"0")
    assert read(1001) == b'"A"'


def count_sequence(db, value, size=None):
    """Of a SequenceFile with one pair of a null and bytes."""
    names = b"org.apache.hadoop.io.NullWritable", b"org.apache.hadoop.io.BytesWritable"
    head = b"SEQ\6" + b"".join(bytes([len(name)]) + name for name in names) + b"\0\0"
    note = bytes(max(0, (size or 0) - len(head) - 26))
    head += struct.pack(">IBBI", 1, 0, 0x8C, len(note)) + note + SYNC
    assert size in (None, len(head))
    record = struct.pack(">III", len(value) + 4, 0, len(value))
    return db.rows("group", db.write("in.seq", head, record, value), "--agg=count:value")


@limit(16 * MIB, "the limit of 16 MiB")
def test_sequence_header(db, n):
    assert count_sequence(db, b"x", size=n) == [{"count_value": 1}]


@limit(256 * MIB, "the limit of 256 MiB", costly=True)
def test_sequence_record(db, n):
    assert count_sequence(db, bytes(n - 4)) == [{"count_value": 1}]
