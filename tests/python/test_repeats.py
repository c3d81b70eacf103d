"""Imports of large files: guessed splits, and a ledger whose hash is taken while reading."""

import fastavro
import pytest
from helpers import SETTINGS, Rowmill, seeded, write_csv

IMPORT = ["import", "--table=t", "--key=id", "--timestamp=at"]
TOTAL = ["group", "t", "--max-versions=all", "--agg=count,sum:n"]


def events(first, count):
    return "".join(f"u{n % 977},{1700000000000 + n},{n}\n" for n in range(first, first + count))


def test_a_quoted_field_that_no_probe_sees(tmp_path):
    """It is so long that it spans several splits, and looks like records within."""
    inner = "x,1,2\n" * 100_000
    rows = [[f"u{n}", n, "plain"] for n in range(40_000)]
    rows[20_000][2] = inner
    write_csv(tmp_path / "in.csv", ["id", "n", "text"], rows, lineterminator="\n")
    rowmill = Rowmill(tmp_path)
    assert rowmill.counters("import", "in.csv", "--table=t", "--key=id")["RECORDS_READ"] == 40_000
    assert rowmill.rows("get", "t", "u20000")[0]["info:text"] == inner


def test_the_line_of_a_late_fault(tmp_path):
    (tmp_path / "in.csv").write_text("id,at,n\n" + events(0, 90_000) + "u1,1\n" + events(0, 9))
    assert b"in.csv:90002: " in Rowmill(tmp_path).run(*IMPORT, "in.csv", status=1).stderr


@pytest.mark.parametrize("setting", SETTINGS)
def test_growing_and_rotating_never_counts_twice(tmp_path, setting):
    random = seeded(setting)
    rowmill = Rowmill(tmp_path, setting)
    logs = tmp_path / "logs"
    logs.mkdir()
    current = logs / "app.csv"
    current.write_text("id,at,n\n")
    written = 0
    for step in range(8):
        count = random.choice([1, 300, 40_000])
        with current.open("a") as out:
            out.write(events(written, count))
        written += count
        if random.random() < 0.4:
            rotated = logs / f"app-{step}.csv"
            if random.random() < 0.5:
                current.rename(rotated)
            else:
                rotated.write_bytes(current.read_bytes())
            current.write_text("id,at,n\n")
        assert rowmill.counters(*IMPORT, logs)["RECORDS_STORED"] == count
        assert rowmill.rows(*TOTAL) == [{"count": written, "sum_n": sum(range(written))}]
    assert rowmill.counters(*IMPORT, logs)["RECORDS_STORED"] == 0


def test_one_changed_digit_is_noticed(tmp_path):
    rowmill = Rowmill(tmp_path)
    text = "id,at,n\n" + events(0, 60_000)
    (tmp_path / "in.csv").write_text(text)
    rowmill.run(*IMPORT, "in.csv")
    (tmp_path / "in.csv").write_text(text.replace(",41234\n", ",41235\n"))
    assert b"--replace" in rowmill.run(*IMPORT, "in.csv", status=1).stderr
    rowmill.run(*IMPORT, "in.csv", "--replace")
    assert rowmill.rows(*TOTAL) == [{"count": 60_000, "sum_n": sum(range(60_000)) + 1}]


def test_whole_files_are_told_apart_by_their_paths(tmp_path):
    (tmp_path / "in").mkdir()
    for name, text in [("a", "same"), ("b", "same"), ("empty", "")]:
        (tmp_path / "in" / name).write_text(text)
    rowmill = Rowmill(tmp_path)
    command = ["import", "in", "--table=t", "--input-format=whole"]
    assert rowmill.counters(*command)["RECORDS_STORED"] == 3
    assert rowmill.counters(*command)["RECORDS_STORED"] == 0


def test_avro_files_of_two_generations(tmp_path):
    """The newer schema renames a field and adds one with a default. The files have no extension."""
    key = {"name": "id", "type": "long"}
    old = [key, {"name": "town", "type": "string"}]
    new = [
        key,
        {"name": "city", "type": "string", "aliases": ["town"]},
        {"name": "floor", "type": "int", "default": 3},
    ]
    (tmp_path / "in").mkdir()
    for name, fields, record in [
        ("part-0", old, {"id": 10, "town": "Turin"}),
        ("part-1", new, {"id": 9, "city": "Leeds", "floor": 1}),
    ]:
        with (tmp_path / "in" / name).open("wb") as out:
            fastavro.writer(out, {"type": "record", "name": "R", "fields": fields}, [record])
    rowmill = Rowmill(tmp_path)
    rowmill.run("import", "in", "--table=t", "--key=id")
    assert rowmill.rows("scan", "t") == [
        {"id": 9, "info:city": "Leeds", "info:floor": 1},
        {"id": 10, "info:city": "Turin", "info:floor": 3},
    ]
