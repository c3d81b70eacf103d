"""A reader of tables that follows docs/file-format.md, compared with `rowmill scan`."""

import hashlib
import itertools
import json
import struct
from collections import namedtuple

import lz4.block
import pytest
import zstandard
from helpers import Rowmill, assert_same, seeded, write_csv
from xxhash import xxh3_64_intdigest as checksum

NULL, BOOLEAN, INT, LONG, FLOAT, DOUBLE, STRING, BYTES, AVRO = range(9)
KEYS, TIMES, STAMPS, MARKER = range(4)
ADD, REPLACE, DELETE_AT, DELETE_UPTO = range(4)
ABSENT = object()

Write = namedtuple("Write", "key time stamp cells")


class Bytes:
    """The page's notation."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def left(self):
        return len(self.data) - self.at

    def byte(self):
        return self.take(1)[0]

    def u64(self):
        return int.from_bytes(self.take(8), "little")

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def sized(self):
        return self.take(self.varint())

    def text(self):
        return self.sized().decode()

    def list(self, item):
        return [item() for _ in range(self.varint())]

    def packed(self, count):
        width = self.byte()
        data = self.take((count * width + 7) // 8)
        return [
            int.from_bytes(data[bit // 8 : bit // 8 + 8], "little") >> bit % 8 & (1 << width) - 1
            for bit in (index * width for index in range(count))
        ]

    def header(self, magic):
        assert self.take(8) == magic + b"\1\0"

    def fields(self, form, names):
        return {name: form() for name in names.split()}


def read_layout(b):
    def numbers(names):
        return b.fields(b.varint, names)

    def label():
        return (
            numbers("id")
            | b.fields(b.text, "name description")
            | {"aliases": b.list(b.text)}
            | numbers("disabled")
        )

    def column():
        return (
            label()
            | numbers("family type counter inferred validation storage default_reader")
            | b.fields(lambda: b.list(b.varint), "readers writers recorded")
            | {"awaited_class": b.text()}
        )

    layout = (
        {"version": b.varint(), "description": b.text()}
        | numbers("flags timestamped history validation next_id key_kind")
        | {"key": b.list(lambda: {"name": b.text()} | numbers("type nullable"))}
        | numbers("suppressed hash_size hashed_parts regions max_file_size flush_size")
        | {"groups": b.list(lambda: label() | numbers("versions ttl codec memory block bloom"))}
        | {"families": b.list(lambda: label() | numbers("group is_map"))}
        | {"columns": b.list(column), "schemas": b.list(b.text)}
    )
    if layout["flags"] & 2:
        layout["arrow_types"] = b.list(lambda: numbers("is_key id") | {"type": b.text()})
    return layout


def read_run(b):
    def segment():
        return (
            {"writer": b.u64()}
            | b.fields(b.varint, "number size rows footer_size")
            | {"footer_checksum": b.u64()}
            | b.fields(b.sized, "first last contents")
        )

    return (
        {"id": b.u64()}
        | b.fields(b.varint, "commit time")
        | {"flags": b.byte(), "segments": b.list(segment)}
    )


def read_record(path):
    b = Bytes(path.read_bytes())
    b.header(b"RMLOG\n")
    record = {"table": b.u64()}
    record |= b.fields(b.varint, "sequence checkpoint commit time next_row last_delete settled")
    record |= {"operation": b.text(), "writes": b.varint()}
    if b.byte():
        record["layout"] = read_layout(b)
    record["runs"] = b.list(lambda: read_run(b))
    if b.byte():
        record["notes"] = b.list(lambda: read_run(b))
    assert b.u64() == checksum(b.data[:-8])
    assert not b.left()
    return record


def decode_symbols(codes, words, steps):
    codes, text = iter(codes), b""
    for code in codes:
        if code == 255:
            piece, ends = bytes([next(codes)]), False
        else:
            piece, ends = words[code][: steps[code] % 16], steps[code] >= 16
        text += piece
        if ends:
            yield text
            text = b""


def decode_number(bits, scale, kind):
    raw = (bits % 2**64).to_bytes(8, "little")
    if scale != 255:
        return struct.unpack("<q", raw)[0] / 10**scale
    value = struct.unpack("<d" if kind in (FLOAT, DOUBLE) else "<q", raw)[0]
    return bool(value) if kind == BOOLEAN else value


def decode_key(parts, key):
    """The components by name, and the qualifier or None."""
    b, values = Bytes(key), {}
    for part in parts:
        if part["nullable"] and not b.byte():
            value = None
        elif part["type"] in (INT, LONG):
            value = int.from_bytes(b.take(8), "big") - 2**63
        else:
            value = b.take((key + b"\0").index(0, b.at) - b.at)
            value = value.replace(b"\1\1", b"\0").replace(b"\1\2", b"\1").decode()
            b.take(part is not parts[-1])
        values[part["name"]] = value
    return values, key[b.at + 1 :].decode() if b.left() else None


def hides(write, version):
    kind = write.stamp % 4
    if kind == REPLACE:
        return version.time == write.time and version.stamp >> 24 < write.stamp >> 24
    covered = version.time == write.time if kind == DELETE_AT else version.time <= write.time
    return kind != ADD and covered and version.stamp < write.stamp


def versions(writes, column, limit, inherited=()):
    applying = [
        w for w in writes if column in w.cells or (w.stamp % 4 >= DELETE_AT and MARKER in w.cells)
    ]
    hiders = [w for w in applying if w.stamp % 4 != ADD] + list(inherited)
    kept = [w for w in applying if w.stamp % 4 < DELETE_AT and not any(hides(h, w) for h in hiders)]
    return kept[:limit], [w for w in hiders if w.stamp % 4 == DELETE_UPTO]


class Table:
    """Reads a table without a TTL. `met` collects the encodings that it came across."""

    def __init__(self, home, name):
        self.folder, self.met = home / "rowmill-data/tables/default" / name, set()
        sequence = Bytes((self.folder / "hint").read_bytes()).u64()
        while (path := self.folder / f"{sequence:012}.log").exists():
            record = read_record(path)
            assert record["sequence"] == sequence
            if record["checkpoint"] == sequence:
                self.runs, self.layout, self.pages = [], record["layout"], record["notes"]
            self.runs += record["runs"]
            self.layout = record.get("layout", self.layout)
            self.pages = record.get("notes", self.pages)
            sequence += 1

    def open(self, segment):
        name = f"{segment['writer']:016x}-{segment['number']}.seg"
        self.met.add("inline" if segment["contents"] else "file")
        b = Bytes(segment["contents"] or (self.folder / name).read_bytes())
        assert b.left() == segment["size"]
        b.header(b"RMSEG\n")
        footer = b.data[-segment["footer_size"] :]
        assert checksum(footer) == segment["footer_checksum"]
        return b, Bytes(footer)

    def body(self, stored):
        b = Bytes(stored)
        if not (codec := b.byte()):
            return b
        size = b.varint()
        self.met.add({1: "lz4", 2: "zstd"}[codec])
        decompress = lz4.block.decompress if codec == 1 else zstandard.decompress
        return Bytes(decompress(b.take(b.left()), size))

    def strings(self, b, count):
        total, longest, coded = b.varint(), b.varint(), b.byte()
        self.met.add("symbols" if coded else "plain")
        if coded:
            words = [b.take(8) for _ in range(b.byte())]
            steps = b.take(len(words))
        else:
            lengths = b.packed(count)
        offsets, data, texts = b.packed((count + 15) // 16), b.sized(), []
        for start, end in itertools.pairwise([*offsets, len(data)]):
            if coded:
                texts += decode_symbols(data[start:end], words, steps)
            else:
                texts += map(Bytes(data[start:end]).take, lengths[len(texts) : len(texts) + 16])
        assert (len(texts), sum(map(len, texts))) == (count, total)
        assert max(map(len, texts)) == longest
        return texts

    def keys(self, b, rows):
        distinct, total, prefix = b.varint(), b.varint(), b.sized()
        firsts = b.packed(distinct) if distinct < rows else range(rows)
        self.met.add("repeated keys" if distinct < rows else "unique keys")
        shared, signposts = b.packed(distinct), b.packed((distinct + 15) // 16)
        rests = [b""]
        for size, suffix in zip(shared, self.strings(b, distinct), strict=True):
            rests.append(rests[-1][:size] + suffix)
        assert signposts == [int.from_bytes(r[:4].ljust(4, b"\0"), "big") for r in rests[1::16]]
        assert total == len(prefix) * distinct + sum(map(len, rests))
        spans = zip(rests[1:], itertools.pairwise([*firsts, rows]), strict=True)
        return [prefix + rest for rest, (first, end) in spans for _ in range(first, end)]

    def values(self, b, rows):
        kind, state = b.byte(), b.byte()
        states = b.packed(rows) if state == 3 else [state] * rows
        self.met.add("mixed states" if state == 3 else "one state")
        if kind == NULL:
            values = [None] * rows
        elif kind < STRING:
            base, scale = b.u64(), b.byte()
            self.met.add("scaled" if scale != 255 else "real" if kind >= FLOAT else "integer")
            values = [decode_number(base + offset, scale, kind) for offset in b.packed(rows)]
        elif b.byte():
            self.met.add("dictionary")
            count, indices = b.varint(), b.packed(rows)
            values = list(map(self.strings(b, count).__getitem__, indices))
        else:
            values = self.strings(b, rows)
        return [(value, None, ABSENT)[state] for value, state in zip(values, states, strict=True)]

    def check_heads(self, keys, columns):
        families = {family["id"] for family in self.layout["families"] if family["is_map"]}
        maps = [c["id"] for c in self.layout["columns"] if c["family"] in families]
        head = None
        for row, key in enumerate(keys):
            components, qualifier = decode_key(self.layout["key"], key)
            if all(columns[c][row] is ABSENT for c in maps if c in columns):
                assert qualifier is None
                head = components
            assert head in (None, components)
        self.met.add("headed")

    def block(self, run, chunks, footer):
        rows, distinct, flags = footer.varint(), footer.varint(), footer.byte()
        time_bounds = footer.varint(), footer.varint()
        key_bounds, columns = (footer.sized(), footer.sized()), {}
        for _ in range(footer.varint()):
            column, _states, stored = footer.varint(), footer.byte(), chunks.take(footer.varint())
            assert checksum(stored) == footer.u64()
            body = self.body(stored)
            columns[column] = (self.keys if column == KEYS else self.values)(body, rows)
            assert not body.left()
        if TIMES in columns:
            assert time_bounds == (min(columns[TIMES]), max(columns[TIMES]))
        keys, times = columns.pop(KEYS), columns.pop(TIMES, [run["time"]] * rows)
        stamps = columns.pop(STAMPS, [0] * rows)
        assert (key_bounds, distinct) == ((keys[0], keys[-1]), len(set(keys)))
        kind = max(stamp % 4 for stamp in stamps)
        assert flags & 3 == (kind >= DELETE_AT) + 2 * (kind != ADD)
        if flags & 8:
            self.check_heads(keys, columns)
        for row in range(rows):
            cells = {c: values[row] for c, values in columns.items() if values[row] is not ABSENT}
            assert not flags & 4 or MARKER in cells or any(v is not None for v in cells.values())
            yield Write(keys[row], times[row], stamps[row] + (run["commit"] << 24), cells)

    def writes(self):
        writes = []
        for run in reversed(self.runs):
            for segment in run["segments"]:
                chunks, footer = self.open(segment)
                for _ in range(footer.varint()):
                    writes += self.block(run, chunks, footer)
                assert chunks.left() == segment["footer_size"]
        return sorted(writes, key=lambda write: (write.key, -write.time, -write.stamp))

    def shown(self, value, kind):
        """As `scan` prints it. Avro values must be arrays of positive longs."""
        if value is None or kind < STRING:
            return value
        if kind == STRING:
            return value.decode() if isinstance(value, bytes) else str(value)
        b = Bytes(value)
        assert json.loads(self.layout["schemas"][b.varint() - AVRO])["type"] == "array"
        self.met.add("avro")
        return [b.varint() // 2 for _ in range(b.varint() // 2)]

    def rows(self):
        """Every version of every cell, in the shape of `scan --max-versions=all`."""
        groups = {group["id"]: group for group in self.layout["groups"]}
        families = {family["id"]: family for family in self.layout["families"]}
        rows, deletes = {}, {}
        for key, same in itertools.groupby(self.writes(), lambda write: write.key):
            components, qualifier = decode_key(self.layout["key"], key)
            entity, writes = tuple(components.values()), list(same)
            if versions(writes, MARKER, 1)[0]:
                rows.setdefault(entity, components)
            for column in self.layout["columns"]:
                number, family = column["id"], families[column["family"]]
                limit = 1 if column["counter"] else groups[family["group"]]["versions"]
                kept, covering = versions(writes, number, limit, deletes.get((entity, number), ()))
                if qualifier is None and covering:
                    deletes[entity, number] = covering
                cell = [
                    {"timestamp": w.time, "value": self.shown(w.cells[number], column["type"])}
                    for w in kept
                ]
                if cell and family["is_map"]:
                    row = rows.setdefault(entity, components)
                    row.setdefault(family["name"], {})[qualifier] = cell
                elif cell:
                    rows.setdefault(entity, components)[f"{family['name']}:{column['name']}"] = cell
        return list(rows.values())

    def ledger(self):
        notes = {}
        for run in self.pages:
            page = self.open(run["segments"][0])[1]
            while page.left():
                kind, note, commit, value = page.byte(), page.u64(), page.varint(), page.sized()
                assert kind == 0
                notes[note] = commit or run["commit"], Bytes(value)
        return [
            {"commit": commit}
            | b.fields(b.u64, "chain mapping anchor")
            | {"length": b.varint(), "digest": b.u64(), "source": b.varint(), "size": b.varint()}
            | b.fields(b.u64, "identity changed")
            | {"path": b.text()}
            for commit, b in notes.values()
            if b.left() and any(b.data[:8])
        ]


def compare(rowmill, name):
    table = Table(rowmill.folder, name)
    assert_same(table.rows(), rowmill.rows("scan", name, "--max-versions=all"))
    return table


def test_an_imported_table(tmp_path):
    rowmill, random = Rowmill(tmp_path), seeded("imported")
    records = [
        [
            f"https://example.org/{random.randrange(4000)}",
            1_700_000_000_000 + random.randrange(3),
            random.choice(["IT", "NZ", "Österreich", ""]),
            f"user{random.randrange(10**6)}@example.{random.choice(['org', 'com'])}",
            random.randrange(-9999, 9999) / 100,
            random.random(),
            random.randrange(-(2**63), 2**63),
            random.choice(["true", "false"]),
        ]
        for _ in range(6000)
    ]
    header = ["url", "at", "country", "email", "amount", "share", "number", "flag"]
    write_csv(tmp_path / "a.csv", header, records)
    (tmp_path / "b.csv").write_text("url,at,number\nz,1700000000000,text\n")
    (tmp_path / "c.csv").write_text("url,at\nonly a key,1700000000000\n")
    for name in "a.csv", "b.csv", "c.csv":
        rowmill.run("import", name, "--table=t", "--key=url", "--timestamp=at")
    rowmill.run(
        "produce", "t", "--producer=regex", "--from=email", "--to=tld", r"--regex=.*\.(o.*)"
    )
    rowmill.run("delete", "t", records[0][0])
    assert compare(rowmill, "t").met >= {
        *("file", "inline", "repeated keys", "unique keys", "mixed states", "one state"),
        *("dictionary", "symbols", "plain", "scaled", "real", "integer"),
    }
    rowmill.run("compact", "t")
    assert len(compare(rowmill, "t").runs) == 1


def test_a_declared_table(tmp_path):
    rowmill, random = Rowmill(tmp_path), seeded("declared")
    rowmill.run(
        "shell",
        """--expr=CREATE TABLE t ROW KEY FORMAT (site STRING, meter INT) WITH
           LOCALITY GROUP a (MAXVERSIONS = 2, COMPRESSED WITH GZIP,
             FAMILY f (x "string", n COUNTER, list {"type": "array", "items": "long"})),
           LOCALITY GROUP b (COMPRESSED WITH SNAPPY, FAMILY g (y "string"),
             MAP TYPE FAMILY m "long");""",
    )
    records = [["a\1b", meter, f"{meter}" * 200, f"{meter}" * 200] for meter in ["", -5, 7, 8]]
    write_csv(tmp_path / "a.csv", ["site", "meter", "x", "y"], records)
    rowmill.run("import", "a.csv", "--table=t")
    rowmill.run("put", "t", "list", "1", "list=[3,400]")
    assert compare(rowmill, "t").met >= {"lz4", "zstd", "avro"}
    for step in range(80):
        key, time = ["s", random.randrange(2)], random.randrange(10**12, 10**12 + 4)
        column = random.choice(["f:x", "g:y", "m:p", "m:q"])
        put = ["put", "t", *key, f"{column}={step}", f"--timestamp={time}"]
        others = [
            ["increment", "t", *key, "f:n"],
            ["delete", "t", *key, column, f"--timestamp={time}"],
            ["delete", "t", *key, random.choice([column, "m"]), f"--timestamp=upto:{time}"],
            ["delete", "t", *key, f"--timestamp=upto:{time}"],
        ]
        rowmill.run(*(put if random.random() < 0.7 else random.choice(others)))
        compare(rowmill, "t")


def test_a_hashed_key(tmp_path):
    rowmill = Rowmill(tmp_path)
    rowmill.run(
        "shell",
        '--expr=CREATE TABLE t ROW KEY FORMAT HASHED WITH LOCALITY GROUP a (FAMILY f (x "long"));',
    )
    rowmill.run("put", "t", "ada", "x=1")
    digest = hashlib.md5(b"ada").digest()
    escaped = digest.replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")
    assert [write.key for write in Table(tmp_path, "t").writes()] == [escaped]


def test_the_ledger(tmp_path):
    rowmill, path, piece = Rowmill(tmp_path), tmp_path / "a.csv", 64 * 1024
    path.write_text("id\nold\n")
    rowmill.run("import", path, "--table=t")
    path.write_bytes(content := b"id\n" + b"a record\n" * 40000)
    rowmill.run("import", path, "--table=t", "--replace")
    digest = 0
    for start in range(0, len(content), piece):
        digest = checksum(struct.pack("<QQ", digest, checksum(content[start : start + piece])))
    (entry,) = compare(rowmill, "t").ledger()
    assert (entry["commit"], entry["source"], entry["path"]) == (2, 1, str(path.resolve()))
    assert (entry["length"], entry["size"], entry["digest"]) == (len(content), len(content), digest)


@pytest.mark.parametrize("middle, headed", [("x", True), ("", False)])
def test_a_block_says_if_its_maps_follow_their_rows(tmp_path, middle, headed):
    rowmill = Rowmill(tmp_path)
    (tmp_path / "a.csv").write_text(f"id,x,p\na,x,1\nb,{middle},2\nc,x,\n")
    rowmill.run(
        "shell",
        """--expr=CREATE TABLE t WITH LOCALITY GROUP a (FAMILY f (x "string"),
           MAP TYPE FAMILY m "long"); MODULE bulkimport; LOAD DATA INFILE 'a.csv' INTO TABLE t
           MAP FIELDS AS (id => $ENTITY, x => f:x, p => m:p);""",
    )
    assert ("headed" in compare(rowmill, "t").met) == headed
