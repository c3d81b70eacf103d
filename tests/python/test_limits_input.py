"""The limits on what files hold, each at its value and just past it."""

import gzip
import json
import lzma
import os
import zlib

import warcs
from limits import KIB, MIB, Trial, limit, listed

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


RECORD = limit(64 * MIB, "the limit of 64 MiB", past=100 * MIB, costly=True)
test_csv_record = RECORD(record_of("in.csv", "a,b\n1,2\n", "1,", "\n", "3,4\n"))
test_quoted_record = RECORD(record_of("in.csv", "a,b\n1,2\n", '1,"', '"\n', "3,4\n"))
test_json_record = RECORD(record_of("in.jsonl", '{"b":"y"}\n', '{"b":"', '"}\n'))
test_json_element = RECORD(record_of("in.json", '[{"b":"y"},', '{"b":"', '"}', "]"))
test_xml_record = RECORD(
    record_of("in.xml", "<l><r><b>y</b></r>", "<r><b>", "</b></r>", "</l>", ["--record-tag=r"])
)


@limit(64 * MIB, "the limit of 64 MiB")
def test_whole_file(db, n):
    assert db.count(db.write("in.txt", "x" * n), "--input-format=whole") == 1


@limit(16384, "the limit is 16384", costly=True)
def test_csv_fields(db, n):
    path = db.write("in.csv", listed("c#", n), "\n", listed("#", n), "\n")
    assert db.load(path) == [{"row": 1} | {f"c{i}": i for i in range(n)}]


@limit(16384, "more than 16384 different fields", costly=True)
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


@limit(1000, "more than 1000 levels", past=1002)
def test_avro_nesting(db, n):
    chain = {"type": "record", "name": "L", "fields": [{"name": "n", "type": ["null", "L"]}]}
    links = n - 2  # besides the first, and the null that ends them
    assert load_avro(db, avro_header(chain), b"\2" * links + b"\0").count(b'"n"') == links + 1


@limit(65536, "more than 65536 parts", past=65536 + 8 * 256)
def test_avro_parts_without_bytes(db, n):
    nulls = load_avro(db, avro_header({"type": "array", "items": "null"}), avro_long(n) + b"\0")
    assert json.loads(nulls) == [None] * n


@limit(512, "512")
def test_avro_decimal(db, n):
    kind = {"type": "bytes", "logicalType": "decimal", "precision": 2000, "scale": 0}
    digits = load_avro(db, avro_header(kind), sized(b"\x7f" * n))
    assert int(digits.strip(b'"')) == int.from_bytes(b"\x7f" * n)


def captures(db, name, *records):
    return db.rows("run", "url-resources", f"--input={db.write(name, *records)}", BODIES)


BODIES = "-Durl-resources.body=true"
URL = "http://example.org/"


@limit(MIB, "the limit of 1 MiB")
def test_warc_head(db, n):
    bare = warcs.response(URL, b"page", Note="").index(b"\r\n\r\n") + 4
    found = captures(db, "in.warc", warcs.response(URL, b"page", Note="x" * (n - bare)))
    assert found[0]["length"] == 4


@limit(MIB, "the limit of 1 MiB")
def test_arc_line(db, n):
    url = URL + "x" * (n - warcs.arc(URL, warcs.http(b"page")).index(b"\n") - 1)
    records = [warcs.arc(it, warcs.http(b"page")) for it in (URL, url) * 5]
    assert [row["url"] for row in captures(db, "in.arc", *records)] == [URL, url] * 5


@limit(256 * MIB, "the limit of 256 MiB", costly=True)
def test_warc_block(db, n):
    body = b"x" * (n - len(warcs.http(b"")))
    db.run("import", db.write("in.warc", warcs.response(URL, body)), "--table=t")
    assert db.count("t", "--max-versions=all") == 1


@limit(64 * MIB, "the limit of 64 MiB")
def test_inflated_body(db, n):
    body = gzip.compress(b"<title>a</title>".rjust(n), 1)
    db.write("in.warc", warcs.response(URL, body, headers="Content-Encoding: gzip\r\n"))
    assert db.rows("run", "page-text", "--input=in.warc")[0]["title"] == "a"


def test_a_longer_http_head_is_part_of_the_body(tmp_path):
    room = 256 * KIB - len(warcs.http(b"", headers="A: \r\n"))
    records = [warcs.response(URL, b"page", headers=f"A: {'x' * n}\r\n") for n in (room, room + 1)]
    found = captures(Trial(tmp_path), "in.warc", *records)
    assert [row["length"] for row in found] == [4, 256 * KIB + 5]


def test_a_body_is_decoded_four_times(tmp_path):
    db, body, undecoded = Trial(tmp_path), b"<title>a</title>", []
    for n in range(1, 6):
        body = gzip.compress(body)
        head = f"Content-Encoding: {listed('gzip', n)}\r\n"
        path = db.write("in.warc", warcs.response(URL, body, headers=head))
        undecoded.append(db.counters("run", "page-text", f"--input={path}").get("BODIES_UNDECODED"))
    assert undecoded == [None] * 4 + [1]


@limit(30, "but the header has 1")
def test_title_lines(db, n):
    assert (
        db.load(db.write("in.csv", listed("Note #\n", n - 1, ""), "a,b\n", "1,2\n" * 99))[0]["b"]
        == 2
    )


@limit(8, "give a larger --memory", past=64)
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


@limit(900 * MIB, "1024 MiB of JSON", past=1100 * MIB, costly=True)
def test_avro_value_as_json(db, n):
    kind = {"type": "array", "items": {"type": "enum", "name": "E", "symbols": ["A" * (MIB - 3)]}}
    assert len(load_avro(db, avro_header(kind), sized(bytes(n // MIB)) + b"\0")) == n + 1
