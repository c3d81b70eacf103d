"""Avro containers, against fastavro: Rowmill reads what it writes, and it reads Rowmill's."""

import datetime
import decimal
import json
import uuid
import zlib

import fastavro
import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded

CODECS = ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"]
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


def record(title="R", /, **fields):
    return {
        "type": "record",
        "name": title,
        "fields": [{"name": name, "type": kind} for name, kind in fields.items()],
    }


def logical(kind, name, **attributes):
    return {"type": kind, "logicalType": name, **attributes}


EVERY_KIND = record(
    id="long",
    flag="boolean",
    small=["int", "null"],
    big=["null", "long"],
    single="float",
    real=["double"],
    text=["null", "string"],
    raw="bytes",
    nothing="null",
    suit=["null", {"type": "enum", "name": "Suit", "symbols": ["HEARTS", "X", "CLUBS"]}],
    pair={"type": "fixed", "name": "Pair", "size": 2},
    either=["int", "string", "null"],
    tags={"type": "map", "values": {"type": "array", "items": "long"}},
    home=["null", record("Home", city="string", next=["null", "Home"])],
)


def random_record(rng, n):
    def maybe(value):
        return rng.choice([value, value, None])

    def integer(bits):
        return rng.randrange(-(2**bits), 2**bits) >> rng.randrange(bits)

    text = "".join(rng.choices('ab "\n\0é😀', k=rng.choice([0, 3, 8, 16, 17, 70])))
    return {
        "id": n,
        "flag": rng.random() < 0.5,
        "small": maybe(integer(31)),
        "big": maybe(integer(63)),
        "single": rng.randrange(-999, 999) / 8,
        "real": rng.uniform(-1e9, 1e9),
        "text": maybe(text),
        "raw": rng.randbytes(rng.randrange(4)),
        "nothing": None,
        "suit": maybe(rng.choice(["HEARTS", "X", "CLUBS"])),
        "pair": rng.randbytes(2),
        "either": rng.choice([7, "7", None]),
        "tags": {key: [integer(63)] * rng.randrange(3) for key in rng.sample("abc", n % 3)},
        "home": maybe({"city": text, "next": maybe({"city": "Turin", "next": None})}),
    }


def write(path, schema, records, **options):
    with path.open("wb") as out:
        fastavro.writer(out, schema, records, **options)


def read(path):
    with path.open("rb") as file:
        return list(fastavro.reader(file))


def as_json(value):
    return json.loads(json.dumps(value, default=lambda raw: raw.decode("latin-1")))


def present(fields):
    return {name: value for name, value in fields.items() if value is not None}


def load(rowmill, *arguments):
    """The records of files, by way of a table."""
    rowmill.run("import", *arguments, "--table=t")
    return [
        {name.removeprefix("info:"): value for name, value in row.items() if name != "row"}
        for row in rowmill.rows("scan", "t")
    ]


@pytest.mark.parametrize("codec", CODECS)
def test_reads_every_kind_in_every_codec(tmp_path, codec):
    rng = seeded(codec)
    records = [random_record(rng, n) for n in range(4000)]
    write(
        tmp_path / "a.avro", EVERY_KIND, records, codec=codec, sync_interval=rng.choice([1, 30000])
    )
    rowmill = Rowmill(tmp_path, SETTINGS[CODECS.index(codec) % len(SETTINGS)])
    assert_same(load(rowmill, "a.avro"), [as_json(present(each)) for each in records])


def test_reads_paths_and_leaves_other_fields_unread(tmp_path):
    rng = seeded()
    records = [random_record(rng, n) for n in range(500)]
    write(tmp_path / "a.avro", EVERY_KIND, records)
    rows = Rowmill(tmp_path).rows("group", "a.avro", "--by=id,home.next.city", "--agg=count:tags.b")
    expected = [
        [each["id"], ((each["home"] or {}).get("next") or {}).get("city"), int("b" in each["tags"])]
        for each in records
    ]
    assert_same([list(row.values()) for row in rows], expected)


def test_joins_files_of_different_schemas(tmp_path):
    write(tmp_path / "1.avro", record(id="int", x="float"), [{"id": 1, "x": 0.5}])
    write(
        tmp_path / "2.avro",
        record(new="string", x="double", id="long"),
        [{"new": "n", "x": 0.1, "id": 2**40}],
    )
    write(tmp_path / "3.avro", record(id="int"), [])
    assert load(Rowmill(tmp_path), "1.avro", "2.avro", "3.avro") == [
        {"id": 1, "x": 0.5},
        {"id": 2**40, "x": 0.1, "new": "n"},
    ]


def test_shows_logical_types(tmp_path):
    rng = seeded()
    kinds = {
        "day": logical("int", "date"),
        "at": logical("long", "timestamp-micros"),
        "local": logical("long", "local-timestamp-millis"),
        "time": logical("long", "time-micros"),
        "exact": logical("bytes", "decimal", precision=40, scale=12),
        "id": {**logical("fixed", "uuid", size=16), "name": "Id"},
    }
    records, expected = [], []
    for _ in range(2000):
        at = EPOCH + datetime.timedelta(microseconds=rng.randrange(-6 * 10**16, 25 * 10**16))
        digits = rng.randrange(-(10**39), 10**39) >> rng.randrange(130)
        exact, raw = decimal.Decimal(f"{digits}e-12"), rng.randbytes(16)
        micros = (at - EPOCH) // datetime.timedelta(microseconds=1)
        fields = [at.date(), micros, micros // 1000, at.time(), exact, raw]
        records.append(dict(zip(kinds, fields, strict=True)))
        local = at.replace(tzinfo=None)
        shown = [
            at.date().isoformat(),
            local.isoformat(timespec="microseconds") + "Z",
            local.isoformat(timespec="milliseconds"),
            at.time().isoformat(timespec="microseconds"),
            f"{exact:f}",
            str(uuid.UUID(bytes=raw)),
        ]
        expected.append(dict(zip(kinds, shown, strict=True)))
    write(tmp_path / "a.avro", record(**kinds), records)
    assert_same(load(Rowmill(tmp_path), "a.avro"), expected)


def test_logical_types_serve_as_times_and_numbers(tmp_path):
    at, price = (
        logical("long", "timestamp-micros"),
        logical("bytes", "decimal", precision=9, scale=2),
    )
    cents = decimal.Decimal("19.90")
    write(
        tmp_path / "a.avro",
        record(id="string", at=at, again=at, price=price, nested=record("N", at=at, price=price)),
        [
            {
                "id": "a",
                "at": 1700000000123456,
                "again": 5,
                "price": cents,
                "nested": {"at": 0, "price": cents},
            }
        ],
    )
    rowmill = Rowmill(tmp_path)
    rowmill.run("import", "a.avro", "--table=t", "--key=id", "--timestamp=at", "--types=again:long")
    [row] = rowmill.rows("scan", "t", "--max-versions=all")
    assert row["info:price"] == [{"timestamp": 1700000000123, "value": 19.9}]
    assert row["info:again"][0]["value"] == 5
    assert row["info:nested"][0]["value"] == {"at": "1970-01-01T00:00:00.000000Z", "price": 19.9}


def test_reads_real_files(tmp_path, test_data):
    paths = [*(test_data / "avro").glob("*.avro"), test_data / "inputs/null_second_in_union.avro"]
    assert len(paths) > 10
    for path in paths:
        (tmp_path / path.name).mkdir()
        loaded, expected = load(Rowmill(tmp_path / path.name), path), read(path)
        assert len(loaded) == len(expected), path
        # Times have their own test, and floats are printed in their shortest form.
        if not path.name.startswith(("alltypes", "timestamp", "nested")):
            assert_same(loaded, [as_json(present(each)) for each in expected])


def varint(number):
    number, out = number << 1, b""
    while number >= 128:
        number, out = number >> 7, out + bytes([number & 127 | 128])
    return out + bytes([number])


def forge(path, schema, count, data, codec="null"):
    write(path, schema, [], codec=codec, sync_marker=b"S" * 16)
    header = path.read_bytes()
    path.write_bytes(header + varint(count) + varint(len(data)) + data + b"S" * 16)
    return len(header)


@pytest.mark.parametrize(
    ("schema", "count", "data", "message"),
    [
        ("long", 2**27, b"\0", "it is too small for its 134217728 records"),
        ("null", 2**27, b"", "it is too small for its 134217728 records"),
        ("long", 1, b"\0\0", "it is damaged: 1 bytes follow its last record"),
        ("string", 2, b"\0\x08a", 'record 2: field "value": an Avro value is cut off'),
        ("string", 1, b"\2\xff", 'record 1: field "value" holds "\\xff", which is not UTF-8'),
        (["null", "int"], 1, b"\4", 'record 1: field "value": an Avro union of 2 has no choice 2'),
        ({"type": "array", "items": "null"}, 1, varint(2**50) + b"\0", "record 1: field"),
    ],
)
def test_names_a_damaged_block(tmp_path, schema, count, data, message):
    offset = forge(tmp_path / "a.avro", schema, count, data)
    done = Rowmill(tmp_path).run("import", "a.avro", "--table=t", "--max-rejects=all", status=1)
    assert f"a.avro: block at byte {offset}: {message}" in done.stderr.decode()


def test_refuses_a_block_past_the_limit(tmp_path):
    packer = zlib.compressobj(1, wbits=-15)
    megabyte = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    forge(tmp_path / "a.avro", "long", 1, megabyte * 2000 + packer.flush(), "deflate")
    done = Rowmill(tmp_path).run("import", "a.avro", "--table=t", status=1)
    assert b"larger than the limit of 256 MiB" in done.stderr


def test_refuses_a_file_that_is_cut_off(tmp_path):
    path = tmp_path / "a.avro"
    write(path, "string", ["some text"] * 9, codec="snappy")
    whole = path.read_bytes()
    for size in [0, 3, 20, len(whole) - 30, len(whole) - 16, len(whole) - 1]:
        path.write_bytes(whole[:size])
        assert b"a.avro" in Rowmill(tmp_path).run("import", path, "--table=t", status=1).stderr


@pytest.mark.parametrize("setting", SETTINGS[:2])
def test_fastavro_reads_a_scan(tmp_path, setting):
    rng = seeded()
    records = [random_record(rng, n) for n in range(4000)]
    write(tmp_path / "a.avro", EVERY_KIND, records)
    rowmill = Rowmill(tmp_path, setting)
    rowmill.run("import", "a.avro", "--table=from", "--key=id", "--types=id:long")
    rowmill.run("scan", "from", "--output=b.avro")
    written = [
        {name.removeprefix("info_"): value for name, value in row.items()}
        for row in read(tmp_path / "b.avro")
    ]
    for row in written:
        row.update({name: json.loads(row[name] or "null") for name in ["either", "tags", "home"]})
    assert_same(written, records)
    assert [row.get("info_home") for row in load(rowmill, "b.avro")] == [
        each["home"] for each in records
    ]
    rowmill.run("scan", "from", "--output=c.avro", "--max-rows=3")
    assert len(read(tmp_path / "c.avro")) == 3


def test_writes_pairs_with_distinct_names(tmp_path):
    (tmp_path / "a.csv").write_text("a b,a_b,1st\nx,y,2\nx,y,\n")
    rowmill = Rowmill(tmp_path)
    options = ["--format=avrokv", "--output=out.avro"]
    rowmill.run("group", "a.csv", "--by=a b,a_b,1st", "--agg=count", *options)
    assert read(tmp_path / "out.avro") == [
        {"key": {"a_b_1": "x", "a_b": "y", "_1st": first}, "value": 1} for first in [None, "2"]
    ]
