"""Rowmill and Python's csv module read each other's files alike."""

import csv
import gzip
import io

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded, write_csv

csv.field_size_limit(1 << 30)

PIECES = ['"', '""', ",", ";", "\t", "\n", "\r\n", " ", "é", "漢", "😀", "\\", "word", '",', '\n"']


def awkward_text(rng):
    return "x" * rng.randrange(2) + "".join(rng.choices(PIECES, k=rng.randrange(12)))


def awkward_records(rng, count):
    """Some fields are longer than a split, and look like records themselves."""
    texts = [awkward_text(rng) for _ in range(5000)]
    records = [[f"k{n:06}", rng.choice(texts), rng.choice(texts)] for n in range(count)]
    for filler in ["k1,a,b\n", 'k2,"a","b"\r\n', '"', "x"]:
        rng.choice(records[200:])[rng.choice([1, 2])] = filler * (1_300_000 // len(filler))
    return records


def texts_of(rows):
    return [[row["id"], row.get("info:a", ""), row.get("info:b", "")] for row in rows]


@pytest.mark.parametrize(
    "name, dialect, setting",
    [
        ("in.csv", {"lineterminator": "\n"}, SETTINGS[0]),
        ("in.csv", {"lineterminator": "\r\n"}, SETTINGS[1]),
        ("in.csv", {"quoting": csv.QUOTE_ALL}, SETTINGS[2]),
        ("in.csv", {"delimiter": ";"}, SETTINGS[2]),
        ("in.tsv", {"delimiter": "\t"}, SETTINGS[1]),
        ("in.csv.gz", {}, SETTINGS[2]),
    ],
)
def test_reads_and_writes_what_python_does(tmp_path, name, dialect, setting):
    rng, rowmill = seeded(name, dialect), Rowmill(tmp_path, setting)
    records = awkward_records(rng, 60_000)
    path = tmp_path / name
    write_csv(path, ["id", "a", "b"], rng.sample(records, len(records)), **dialect)
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    rowmill.run("import", name, "--table=t", "--key=id")
    assert_same(texts_of(rowmill.rows("scan", "t")), records)
    for form, delimiter in [("csv", ","), ("tsv", "\t")]:
        text = rowmill.run("scan", "t", f"--format={form}").stdout.decode()
        assert_same(
            list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))[1:], records
        )


@pytest.mark.parametrize("setting", SETTINGS)
def test_quotes_inside_unquoted_fields_are_text(tmp_path, setting):
    rng, rowmill = seeded(setting), Rowmill(tmp_path, setting)
    fields = ['5"', 'a""b', 'a"b"c', '"x\ny"', '"p,""q"""', "", '""', 'z"""', "plain " * 9]
    text = "id,a,b\n" + "".join(
        f"k{n:06},{rng.choice(fields)},{rng.choice(fields)}\n" for n in range(150_000)
    )
    (tmp_path / "in.csv").write_text(text)
    rowmill.run("import", "in.csv", "--table=t", "--key=id")
    assert_same(texts_of(rowmill.rows("scan", "t")), list(csv.reader(io.StringIO(text)))[1:])


@pytest.mark.parametrize("setting", SETTINGS)
def test_bad_records_are_found_by_line_and_kept_verbatim(tmp_path, setting):
    rng, rowmill = seeded(setting), Rowmill(tmp_path, setting)
    faults = [
        b'k,"two\nlines"\n',
        b"k,1,2,3\n",
        b",a,1\n",
        b"k,\xff,1\n",
        b"k,a,x\n",
        b'k,"a"b,1\n',
    ]
    records = [b'k%d,"%s",%d\n' % (n, b"some text\n" * (n % 4), n) for n in range(150_000)]
    bad = sorted(rng.sample(range(60_000, len(records)), 40))
    for n in bad:
        records[n] = rng.choice(faults)
    (tmp_path / "in.csv").write_bytes(b"id,a,b\n" + b"".join(records))
    job = ["import", "in.csv", "--table=t", "--key=id", "--types=b:long"]

    line = 2 + b"".join(records[: bad[0]]).count(b"\n")
    assert rowmill.run(*job, status=1).stderr.startswith(b"rowmill: in.csv:%d: " % line)
    rowmill.run(*job, "--max-rejects=39", status=1)
    rowmill.run(*job, "--max-rejects=40")
    (kept,) = tmp_path.glob("rowmill-data/rejects/*/*.csv")
    assert kept.read_bytes() == b"id,a,b\n" + b"".join(records[n] for n in bad)
    assert rowmill.rows("group", "t", "--agg=count,sum:b") == [
        {"count": len(records) - 40, "sum_b": sum(range(len(records))) - sum(bad)}
    ]


@pytest.mark.parametrize(
    "last, convert",
    [("7", int), ("0.5", float), ("007", str), ("NA", str), ("9" * 25, str), ("true", str)],
)
def test_one_late_value_decides_the_type(tmp_path, last, convert):
    rowmill = Rowmill(tmp_path)
    values = [str(n) for n in range(300_000)]
    values[-12_345] = last
    write_csv(tmp_path / "in.csv", ["id", "v"], ([f"k{n:06}", v] for n, v in enumerate(values)))
    rowmill.run("import", "in.csv", "--table=t", "--key=id")
    stored = [repr(row["info:v"]) for row in rowmill.rows("scan", "t")]
    assert_same(stored, [repr(convert(value)) for value in values])
