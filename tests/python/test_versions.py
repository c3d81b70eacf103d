"""Overlapping imports, producers, rollbacks and compactions, against a plain list of writes."""

import re
from collections import Counter, defaultdict

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded, write_csv

EPOCH = 1_700_000_000_000
VALUES = {
    "n": lambda rng: rng.randrange(-50, 1000),
    "price": lambda rng: rng.randrange(10_000) / 4,
    "mail": lambda rng: f"u{rng.randrange(10**6)}{rng.choice('@@@.')}host{rng.randrange(9)}",
}


def cells_of(writes, first=0, end=1 << 62):
    """Each row's versions by column, newest first. `writes` are in the order they were made."""
    rows = defaultdict(lambda: defaultdict(list))
    for key, time, values in sorted(writes, key=lambda write: write[1])[::-1]:
        if first <= time < end:
            row = rows[key]
            for column, value in values.items():
                row[column].append({"timestamp": time, "value": value})
    return dict(sorted(rows.items()))


def newest_rows(cells):
    return [
        {"id": key}
        | {f"info:{c}": v[0]["value"] for c, v in row.items() if v[0]["value"] is not None}
        for key, row in cells.items()
    ]


def versioned_rows(cells, most=None):
    return [
        {"id": key} | {f"info:{column}": versions[:most] for column, versions in row.items()}
        for key, row in cells.items()
    ]


def stored_rows(rowmill, *arguments):
    """Without what the producer wrote."""
    return [{c: v for c, v in row.items() if c != "d:host"} for row in rowmill.rows(*arguments)]


def import_some(rng, rowmill, name, keys, count, columns):
    low = rng.choice([0, rng.randrange(keys)])
    high = rng.choice([keys, rng.randrange(low, keys) + 1])
    writes = [
        (
            f"key{rng.randrange(low, high):06}",
            EPOCH + rng.randrange(40),
            {column: None if rng.random() < 0.1 else VALUES[column](rng) for column in columns},
        )
        for _ in range(count)
    ]
    records = [[key, time, *values.values()] for key, time, values in writes]
    write_csv(rowmill.folder / name, ["id", "at", *columns], records)
    rowmill.run("import", name, "--table=t", "--key=id", "--timestamp=at")
    return writes


def check_newest(rng, rowmill, cells, *when):
    rows = newest_rows(cells)
    assert_same(stored_rows(rowmill, "scan", "t", *when), rows)
    for row in rng.sample(rows, min(3, len(rows))):
        assert stored_rows(rowmill, "get", "t", row["id"], *when) == [row]
    counts = Counter(row.get("info:n") for row in rows)
    groups = rowmill.rows("group", "t", "--max-versions=1", "--by=n", *when)
    assert {group["n"]: group["count"] for group in groups} == counts


def check_versions(rng, rowmill, writes):
    cells, scan = cells_of(writes), ["scan", "t", "--columns=info"]
    assert_same(rowmill.rows(*scan, "--max-versions=all"), versioned_rows(cells))
    assert_same(rowmill.rows(*scan, "--max-versions=2"), versioned_rows(cells, 2))
    first, end = EPOCH + 10, EPOCH + 20
    assert_same(
        rowmill.rows(*scan, "--max-versions=all", f"--timestamp={first}..{end}"),
        versioned_rows(cells_of(writes, first, end)),
    )
    start, limit = sorted(rng.choices(list(cells), k=2))
    assert_same(
        rowmill.rows(*scan, f"--start-row={start}", f"--limit-row={limit}", "--where=n > 300"),
        [r for r in newest_rows(cells) if start <= r["id"] < limit and r.get("info:n", 0) > 300],
    )


def check_every_write(rowmill, writes):
    totals = Counter()
    for _, time, values in writes:
        totals[time] += values.get("n") or 0
    groups = rowmill.rows("group", "t", "--max-versions=all", "--by=$timestamp", "--agg=sum:n")
    assert {group["$timestamp"]: group["sum_n"] or 0 for group in groups} == dict(totals)


def check_producer(rowmill, cells):
    rowmill.run("produce", "t", "--producer=regex", "--from=mail", "--to=d:host", "--regex=.*@(.*)")
    rows = newest_rows(cells)
    matches = [(row["id"], re.fullmatch(".*@(.*)", row.get("info:mail", ""))) for row in rows]
    assert_same(
        [(row["id"], row["d:host"]) for row in rowmill.rows("scan", "t") if "d:host" in row],
        [(key, match[1]) for key, match in matches if match],
    )


@pytest.mark.parametrize("keys, largest", [(3, 30_000), (40, 60), (2000, 5000), (40_000, 25_000)])
@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting[1])
def test_history_matches_the_model(tmp_path, keys, largest, setting):
    rng, rowmill = seeded(keys, setting), Rowmill(tmp_path, setting)
    plain = Rowmill(tmp_path)
    writes = import_some(rng, rowmill, "first.csv", keys, largest, list(VALUES))
    history = {1: writes}
    for step in range(8):
        action = rng.choice(["import"] * 4 + ["produce", "compact", "rollback"])
        if action == "import":
            columns = rng.sample(list(VALUES), rng.randint(1, 3))
            count = rng.choice([1, 20, largest // 10, largest // 2])
            writes = writes + import_some(rng, rowmill, f"{step}.csv", keys, count, columns)
        elif action == "produce":
            check_producer(rowmill, cells_of(writes))
        elif action == "compact":
            rowmill.run("compact", "t")
        else:
            commit = rng.choice(list(history))
            plain.run("rollback", "t", commit)
            writes = history[commit]
        history[plain.rows("log", "t")[-1]["commit"]] = writes
    check_newest(rng, rowmill, cells_of(writes))
    check_versions(rng, rowmill, writes)
    check_every_write(rowmill, writes)
    check_producer(rowmill, cells_of(writes))
    rowmill.run("compact", "t")
    check_versions(rng, rowmill, writes)
    commit = rng.choice(list(history))
    check_newest(rng, rowmill, cells_of(history[commit]), f"--as-of={commit}")
