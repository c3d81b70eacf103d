"""The limits on web archives, each at its value and just past it."""

import gzip
import os
import struct
import zlib
from pathlib import Path

import pytest
import warcs
from limits import COSTLY, KIB, MIB, Trial, limit, listed

BODIES = "-Durl-resources.body=true"
URL = "http://example.org/"


def captures(db, name, *records):
    return db.rows("run", "url-resources", f"--input={db.write(name, *records)}", BODIES)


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


@limit(8 * KIB, "record at byte")
def test_arc_line_of_another_scheme(db, n):
    url = "ftp://e/" + "x" * (n - warcs.arc("ftp://e/", b"page").index(b"\n"))
    records = [warcs.arc(it, b"page") for it in (URL, url) * 5]
    assert [row["url"] for row in captures(db, "in.arc", *records)] == [URL, url] * 5


@COSTLY
def test_a_record_whose_body_is_not_read_has_no_limit(tmp_path):
    db = Trial(tmp_path)
    path = db.write("in.warc", warcs.response(URL, bytes(257 * MIB)))
    assert db.rows("group", path, "--agg=sum:length") == [{"sum_length": 257 * MIB}]


@limit(511, "the limit of 512 MiB for one task", past=513, costly=True)
def test_bodies_of_one_task(db, n):
    body = gzip.compress(gzip.compress(b"<title>a</title>".rjust(n * MIB // 16), 1))
    record = warcs.response(URL, body, headers="Content-Encoding: gzip, gzip\r\n")
    assert len(db.rows("run", "page-text", "--input=" + db.write("in.warc", record * 16))) == 16


def black_png(width, height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    head = b"IHDR" + struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes((width + 1) * height), 1)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (head, pixels, b"IEND")))


@COSTLY
def test_a_larger_image_is_skipped(tmp_path):
    if not (Path(os.environ["ROWMILL"]).parent / "librowmill-opencv.so").exists():
        pytest.skip("it was built without OpenCV")
    db = Trial(tmp_path)
    images = [warcs.response(f"{URL}{n}", black_png(8192, n), "image/png") for n in (8192, 8193)]
    job = "run", "faces", db.write("in.warc", *images), "-Dmin.facedetect.size=4000"
    assert [(row["url"], row["faces"]) for row in db.rows(*job)] == [(f"{URL}8192", 0)]
    assert db.counters(*job)["IMAGES_TOO_LARGE"] == 1
