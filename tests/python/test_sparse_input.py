"""Short records that have very many fields between them."""

import json

import pytest
from helpers import Rowmill, assert_same, seeded

FIELDS = 1000
BUDGET_MIB = 96


def sparse_records(rng, count):
    return [{"id": f"r{n:05}", f"k{rng.randrange(FIELDS)}": n % 7} for n in range(count)]


def as_element(record):
    return "<r>" + "".join(f"<{name}>{value}</{name}>" for name, value in record.items()) + "</r>"


def write(folder, form, records):
    """One record to a line. Returns the arguments that import them."""
    if form == "xml":
        text = "<all>" + "\n".join(map(as_element, records)) + "</all>"
    elif form == "json":
        text = "[" + ",\n".join(map(json.dumps, records)) + "]"
    else:
        text = "\n".join(map(json.dumps, records))
    (folder / f"in.{form}").write_text(text)
    tag = ["--record-tag=r"] if form == "xml" else []
    return ["import", f"in.{form}", "--table=t", "--key=id", *tag]


def stored(rowmill):
    return [
        {name.removeprefix("info:"): value for name, value in row.items() if value is not None}
        for row in rowmill.rows("scan", "t")
    ]


@pytest.mark.parametrize("form", ["jsonl", "json", "xml"])
def test_an_import_keeps_to_the_budget(tmp_path, form):
    rowmill, records = Rowmill(tmp_path), sparse_records(seeded(form), 8000)

    stats = rowmill.stats_alone(*write(tmp_path, form, records), f"--memory={BUDGET_MIB}M")
    assert stats["peak_memory_bytes"] < BUDGET_MIB << 20
    assert_same(stored(rowmill), records)


def test_short_records_may_follow_long_ones(tmp_path):
    rowmill = Rowmill(tmp_path)
    records = [
        {"id": "first"} | {f"k{n}": n for n in range(FIELDS)},
        *sparse_records(seeded(), 3000),
    ]

    counters = rowmill.counters(*write(tmp_path, "jsonl", records), "--memory=64M")
    assert counters["RECORDS_READ"] == len(records)
    assert_same(stored(rowmill), records)


@pytest.mark.parametrize("form", ["jsonl", "json", "xml"])
def test_a_bad_record_is_named_by_its_line(tmp_path, form):
    rowmill, records = Rowmill(tmp_path), sparse_records(seeded(form), 3000)
    del records[2500]["id"]
    call = [*write(tmp_path, form, records), "--memory=64M"]

    assert f"in.{form}:2501: ".encode() in rowmill.run(*call, status=1).stderr
    assert rowmill.counters(*call, "--max-rejects=1")["RECORDS_STORED"] == len(records) - 1
    rejects = "".join(path.read_text() for path in tmp_path.glob("rowmill-data/rejects/*/*"))
    assert f"in.{form}:2501: " in rejects
