"""What the jobs of each release kept (tests/stored/jobs-*) opens, is whole, and is built upon."""

import json
import math
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
import warcs
from helpers import Rowmill
from stored import make_jobs as made
from test_file_format import Bytes, checksum

STORED = sorted((Path(__file__).resolve().parent.parent / "stored").glob("jobs-*"))
DAYS = range(1, made.DAYS + 1)
NEXT_DAY = made.DAYS + 1


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def rowmill(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    for day in DAYS:
        made.write_day(tmp_path, day)
    return Rowmill(tmp_path)


def events_by(field, days):
    groups = defaultdict(list)
    for day in days:
        for event in made.events(day):
            groups[event[field]].append(event)
    return sorted(groups.items())


def check_visits(rowmill, days):
    columns = ("n", "price", "email")
    groups = sorted((str(key), events) for key, events in events_by("id", days))
    assert rowmill.rows("scan", "visits", "--max-versions=all", "--columns=info") == [
        {"id": key}
        | {
            f"info:{column}": [{"timestamp": it["at"], "value": it[column]} for it in events[::-1]]
            for column in columns
        }
        for key, events in groups
    ]
    assert rowmill.rows("scan", "visits", "--columns=domain") == [
        {"id": key, "derived:domain": events[-1]["email"].partition("@")[2]}
        for key, events in groups
    ]
    rowmill.run("check", "visits")


def test_the_ledger_knows_what_was_loaded(rowmill):
    check_visits(rowmill, DAYS)
    assert rowmill.run(*made.IMPORT).stderr.count(b"it was already loaded") == len(DAYS)
    assert len(rowmill.rows("log", "visits")) == 2

    made.write_day(rowmill.folder, NEXT_DAY)
    assert rowmill.counters(*made.IMPORT)["RECORDS_READ"] == len(made.events(NEXT_DAY))
    rowmill.run(*made.PRODUCE)
    check_visits(rowmill, [*DAYS, NEXT_DAY])


def test_the_ledger_knows_a_file_that_has_grown(rowmill):
    with (rowmill.folder / "days/2024-03-02/events.csv").open("a") as file:
        file.write("late,1709337700000,1,0.5,late@example.org\n")
    assert rowmill.counters(*made.IMPORT)["RECORDS_READ"] == 1


def test_a_producer_visits_only_what_changed(rowmill):
    """A stock part counts as other code in another release, and then visits every row."""
    is_same_release = rowmill.run("--version").stdout == (rowmill.folder / "version").read_bytes()
    rowmill.run("put", "visits", "3", "email=ada@moved.example")
    visited = rowmill.counters(*made.PRODUCE)["PRODUCER_ROWS_PROCESSED"]
    assert visited == (1 if is_same_release else len(events_by("id", DAYS)))
    assert rowmill.rows("get", "visits", "3", "--columns=domain") == [
        {"id": "3", "derived:domain": "moved.example"}
    ]


def expected_window(name, days):
    if name == "module":
        return [
            {"key": key, "value": sum(it["n"] for it in events)}
            for key, events in events_by("id", days)
        ]
    if name == "extremes":
        return [
            {
                "email": key,
                "min_n": min(it["n"] for it in events),
                "max_price": max(it["price"] for it in events),
            }
            for key, events in events_by("email", days)
        ]
    return [
        {
            "id": key,
            "count": len(events),
            "sum_n": sum(it["n"] for it in events),
            "sum_price": math.fsum(it["price"] for it in events),
            "distinct_email": len({it["email"] for it in events}),
        }
        for key, events in sorted((str(key), events) for key, events in events_by("id", days))
    ]


def find_fingerprints(state):
    """Where a state has the fingerprint of its job, and those of its days."""
    b = Bytes(state[:-8])

    def skip_partial():
        b.u64(), b.varint(), b.varint(), b.u64(), b.sized()

    assert b.take(17) == b"rowmill window 1\n"
    job, days = b.at, []
    b.take(5 * 8)
    skip_partial()
    while b.left():
        b.u64()
        days.append(b.at)
        b.u64(), b.sized(), skip_partial(), b.byte(), b.u64()
    return job, days


def adopt(rowmill, name):
    """Makes a stored state one of this machine, by taking fingerprints from a run here.

    A day's holds inodes and times, and a module's depends on the compiler. All else stays.
    """
    rowmill.run(*(word.replace("=windows/", "=here/") for word in made.window(name)))
    path = rowmill.folder / f"windows/{name}/.rowmill-window/state"
    stored = bytearray(path.read_bytes())
    fresh = (rowmill.folder / f"here/{name}/.rowmill-window/state").read_bytes()
    (job, days), (fresh_job, fresh_days) = find_fingerprints(stored), find_fingerprints(fresh)
    places = [*zip(days, fresh_days, strict=True)] + [(job, fresh_job)] * (name == "module")
    for to, source in places:
        stored[to : to + 8] = fresh[source : source + 8]
    path.write_bytes(stored[:-8] + checksum(stored[:-8]).to_bytes(8, "little"))


def run_window(rowmill, name, days):
    """Returns the days read and the days subtracted."""
    rows = rowmill.rows(*made.window(name), "--format=jsonl", "--report=report.json")
    assert rows == expected_window(name, days)
    (only,) = json.loads((rowmill.folder / "report.json").read_text())["passes"]
    return only["input_days"], only["old_days"]


@pytest.mark.parametrize("name", made.WINDOWS)
def test_a_window_gives_its_result_again_without_reading(rowmill, name):
    adopt(rowmill, name)
    assert run_window(rowmill, name, DAYS) == ([], [])


@pytest.mark.parametrize("name", made.WINDOWS)
def test_a_window_slides_by_one_day(rowmill, name):
    adopt(rowmill, name)
    made.write_day(rowmill.folder, NEXT_DAY)
    subtracted = [] if name == "extremes" else ["20240301"]
    assert run_window(rowmill, name, [*DAYS[1:], NEXT_DAY]) == (["20240306"], subtracted)


@pytest.mark.parametrize("name", made.WINDOWS)
def test_a_window_reads_a_restored_input_again(rowmill, name):
    assert run_window(rowmill, name, DAYS)[0] == [f"202403{day:02}" for day in DAYS]


def check_captures(rowmill, count):
    rows = rowmill.rows("scan", "web", "--bare-names")
    assert [row["url"] for row in rows] == [f"{made.PREFIX}{number}" for number in range(count)]
    for number, row in enumerate(rows):
        record, head, rest = made.capture(number).decode().split("\r\n\r\n", 2)
        assert row == {
            "url": row["url"],
            "type": "response",
            "status": 200,
            "mime": "text/html",
            "headers": head + "\r\n\r\n",
            "record": record + "\r\n\r\n",
            "digest": f"sha1:{record.rpartition('sha1:')[2][:32]}",
            "length": len(rest) - len("\r\n\r\n"),
            "body": made.page(number).decode(),
        }
    rowmill.run("check", "web")


def test_packed_captures(rowmill):
    archive = rowmill.folder / "crawl.warc.gz"
    record = rowmill.folder / "rowmill-data/tables/default/web/000000000001.log"
    assert archive.read_bytes()[-200:] in record.read_bytes(), "the bodies are not packed"
    check_captures(rowmill, 4)

    with archive.open("ab") as file:
        file.write(warcs.members([made.capture(4)]))
    assert rowmill.counters("import", archive.name, "--table=web")["RECORDS_READ"] == 1
    rowmill.run("compact", "web")
    check_captures(rowmill, 5)


def test_a_triple_store(rowmill):
    def dump():
        return sorted(rowmill.run("triples", "dump").stdout.decode().splitlines())

    *named, blank = dump()
    assert named == sorted(made.TRIPLES)
    assert blank.startswith("_:b") and blank.endswith(made.DOCUMENT.partition("_:friend")[2][:-1])
    # Each of these goes by another index.
    for place, term in enumerate([f"<{made.PREFIX}s1>", f"<{made.PREFIX}p2>", made.OBJECTS[3]]):
        pattern = " ".join(term if at == place else f"?{name}" for at, name in enumerate("spo"))
        query = f"CONSTRUCT {{ {pattern} }} {{ {pattern} }}"
        found = rowmill.run("triples", "query", query).stdout.decode().splitlines()
        assert sorted(found) == [it for it in named if it[:-2].split(" ", 2)[place] == term]

    # The same document has the same blank node.
    new = f"<{made.PREFIX}s9> <{made.PREFIX}p0> {made.OBJECTS[3]} ."
    (rowmill.folder / "people.nt").write_text(made.DOCUMENT, encoding="utf-8")
    (rowmill.folder / "more.nt").write_text(f"{made.TRIPLES[0]}\n{new}\n")
    assert rowmill.counters("triples", "load", "people.nt", "more.nt")["TRIPLES_ADDED"] == 1
    assert dump() == sorted([*named, new, blank])
    rowmill.run("check", "triples")
