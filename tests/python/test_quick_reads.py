"""The short cuts of reading and grouping, on tables of several blocks, against plain Python."""

import json
import shutil
from collections import Counter

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded, write_csv

ROWS = 70_000


def in_key_order(counts):
    groups = sorted(counts, key=lambda key: [(part is not None, part) for part in key])
    return [(*key, counts[key]) for key in groups]


def check_counts(folder, job, keys):
    expected = in_key_order(Counter(keys))
    for setting in SETTINGS:
        rows = Rowmill(folder, setting).rows("group", *job)
        assert_same([tuple(row.values()) for row in rows], expected)


def sometimes(rng, value):
    return None if rng.random() < 0.05 else value


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The folder of the table t, and its rows in key order."""
    rng, folder = seeded(), tmp_path_factory.mktemp("plain")
    edges = [
        0,
        *(sign * 256**size + step for size in range(8) for sign in (1, -1) for step in (-1, 0)),
    ]
    rows = [
        {
            "id": f"k{n:06}",
            "rising": sometimes(rng, n // 50 + rng.randrange(9)),
            "falling": -n // 3,
            "jumping": n // 20_000 * 10**12 + rng.randrange(5),
            "top": 2**63 - 1 - rng.randrange(40),
            "bottom": -(2**63) + rng.randrange(40),
            "edge": sometimes(rng, rng.choice([*edges, 2**63 - 1, -(2**63)])),
            "real": sometimes(rng, rng.choice([-2.5, 0.0, 1e300, 0.125])),
            "drifting": sometimes(rng, f"d{n // 100 + rng.randrange(3)}"),
            "odd": sometimes(rng, rng.choice(["a", "a\x01", "\x01", "\x02", "a\x01b", "ab"])),
            "text": sometimes(rng, f"{rng.choice('abcé')}{rng.randrange(10**6)}@example.org"),
        }
        for n in range(ROWS)
    ]
    write_csv(folder / "in.csv", rows[0], [row.values() for row in rows])
    Rowmill(folder).run("import", "in.csv", "--table=t", "--key=id", "--types=real:double")
    return folder, rows


@pytest.mark.parametrize(
    "by",
    [
        *["rising", "falling", "jumping", "top", "bottom", "edge", "drifting", "odd"],
        *["top,bottom", "drifting,jumping", "odd,edge,real", "real,odd", "text,rising"],
    ],
)
def test_keys_that_drift_or_reach_the_ends(plain, by):
    folder, rows = plain
    names = by.split(",")
    keys = [tuple(row[name] for name in names) for row in rows]
    check_counts(folder, ["t", f"--by={','.join(names)}"], keys)


def test_empty_text_is_not_null(tmp_path):
    values = [None, "", "\x00", "\x01", "a", "a\x00"]
    pairs = [(first, second) for first in values for second in values]
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"a": a, "b": b}) for a, b in pairs))
    check_counts(tmp_path, ["in.jsonl", "--by=a,b"], pairs)
    check_counts(tmp_path, ["in.jsonl", "--by=a"], [(a,) for a, _ in pairs])


@pytest.mark.parametrize("memory", ["64M", "1G"])
def test_many_groups_with_long_keys_that_differ_late(tmp_path, memory):
    rng, site = seeded(), "https://example.org/a/long/shared/prefix/"
    keys = [
        (f"{site}{rng.choice('ab')}-padding", f"{rng.randrange(10**9):09}", site + "x" * (n % 300))
        for n in range(120_000)
    ]
    write_csv(tmp_path / "in.csv", ["page", "number", "rest"], keys)
    job = ["group", "in.csv", "--by=page,number,rest", f"--memory={memory}"]
    rows = [tuple(row.values()) for row in Rowmill(tmp_path).rows(*job)]
    assert_same(rows, in_key_order(Counter(keys)))


def test_distinct_counts_alone(plain):
    folder, rows = plain
    seen = {}
    for row in rows:
        seen.setdefault((row["falling"],), set()).update({row["odd"]} - {None})
    got = Rowmill(folder).rows("group", "t", "--by=falling", "--agg=distinct:odd")
    expected = in_key_order({key: len(values) for key, values in seen.items()})
    assert_same([tuple(row.values()) for row in got], expected)


@pytest.mark.parametrize(
    "conditions, holds",
    [
        (["falling = -11000"], lambda row: row["falling"] == -11000),
        (["falling > 5"], lambda row: False),
        (["falling <= 0"], lambda row: True),
        (["odd = ab", "real < 0"], lambda row: row["odd"] == "ab" and row["real"] == -2.5),
        (["odd != a"], lambda row: row["odd"] not in ("a", None)),
        (["text >= é99"], lambda row: (row["text"] or "") >= "é99"),
        (["text is null", "id > k05"], lambda row: row["text"] is None and row["id"] > "k05"),
    ],
)
def test_scans_that_keep_few_or_many(plain, conditions, holds):
    folder, rows = plain
    expected = [
        {("" if name == "id" else "info:") + name: v for name, v in row.items() if v is not None}
        for row in rows
        if holds(row)
    ]
    for setting in SETTINGS:
        got = Rowmill(folder, setting).rows("scan", "t", *(f"--where={c}" for c in conditions))
        assert_same(got, expected)


def test_texts_are_found_by_equality(tmp_path):
    """They are stored as symbols, with escapes for rare bytes, and many differ in one place."""
    rng, rowmill = seeded(), Rowmill(tmp_path)
    middles = [f"a long start, {letter}, and a long end" for letter in "xyz"]
    wanted = ["7", "12", "1212", "shop0012", "shop00012", "~", "Ω§", "shop~12", "x" * 16, *middles]
    texts = [
        sometimes(
            rng, rng.choice(wanted) if rng.random() < 0.002 else f"shop{rng.randrange(10**6)}"
        )
        for _ in range(ROWS)
    ]
    texts[0] = texts[-1] = "12"
    write_csv(tmp_path / "in.csv", ["id", "text"], [(f"k{n:06}", t) for n, t in enumerate(texts)])
    rowmill.run("import", "in.csv", "--table=t", "--key=id")

    def check(literal, *options, first=0):
        ids = [f"k{n:06}" for n, text in enumerate(texts) if text == literal and n >= first]
        for setting in SETTINGS:
            job = ["scan", "t", f"--where=info:text = '{literal}'", *options]
            assert [row["id"] for row in Rowmill(tmp_path, setting).rows(*job)] == ids

    for literal in [*wanted, "", "shop", "212", "x" * 17, texts[40_000] or ""]:
        check(literal)
    check("12", "--start-row=k030001", first=30_001)
    unequal = rowmill.rows("group", "t", f"--where=text != '{middles[0]}'")
    assert unequal == [{"count": sum(text not in (None, middles[0]) for text in texts)}]
    rowmill.run("produce", "t", "--producer=regex", "--from=text", "--to=first", "--regex=(.).*")
    check("shop00012")
    rowmill.run("put", "t", "k000000", "info:text=1212")
    texts[0] = "1212"
    check("12")
    check("1212")


def test_late_changes_are_produced_again(tmp_path):
    """Some are older than their rows' values, and the table has enough blocks to share out."""
    rng, rowmill, count = seeded(), Rowmill(tmp_path), 2_200_000
    (tmp_path / "a.csv").write_text(
        "id,at,text\n" + "".join(f"{2 * n},{10 + n % 1000},old\n" for n in range(count))
    )
    changes = {key: rng.randrange(1020) for key in rng.sample(range(2 * count), 300)}
    write_csv(tmp_path / "b.csv", ["id", "at", "text"], [(*c, "new") for c in changes.items()])
    for name in "a.csv", "b.csv":
        rowmill.run("import", name, "--table=t", "--key=id", "--timestamp=at", "--types=id:long")
        rowmill.run(
            *("produce", "t", "--producer=regex", "--from=text", "--to=copy", "--regex=(.*)"),
            *("--incremental", "--stats=stats.json"),
        )
    counters = json.loads((tmp_path / "stats.json").read_text())["counters"]
    assert counters["PRODUCER_ROWS_PROCESSED"] == len(changes)
    newest = [key for key, at in changes.items() if key % 2 or at >= 10 + key // 2 % 1000]
    assert [row["id"] for row in rowmill.rows("scan", "t", "--where=copy = new")] == sorted(newest)


def test_sparse_rows_exist_by_any_column_that_is_left(tmp_path):
    rowmill = Rowmill(tmp_path)
    rowmill.run(
        "shell",
        "--expr=CREATE TABLE t WITH LOCALITY GROUP main "
        '(FAMILY info (a "long", b "long", c "long"));',
    )
    (tmp_path / "in.csv").write_text("id,a,b,c\nk1,1,,\nk2,,2,\nk3,,,3\nk4,,,4\n")
    rowmill.run("import", "in.csv", "--table=t", "--key=id")
    check_counts(tmp_path, ["t", "--by=a"], [(1,), (None,), (None,), (None,)])
    rowmill.run("delete", "t", "k4", "info:c")
    check_counts(tmp_path, ["t", "--by=a"], [(1,), (None,), (None,)])
    rowmill.run("compact", "t")
    rowmill.run("shell", "--expr=ALTER TABLE t DROP COLUMN info:b;")
    check_counts(tmp_path, ["t", "--by=a"], [(1,), (None,)])


TAGS = ["a", "ba", "long-qualifier", "other-qualifier"]


@pytest.mark.parametrize("key_type", ["STRING", "LONG"])
def test_map_families(tmp_path, key_type):
    """Some rows have nothing but map cells, and some span blocks. Each load overlaps the last."""
    rng, rowmill, table = seeded(key_type), Rowmill(tmp_path), {}
    rowmill.run(
        "shell",
        f"--expr=CREATE TABLE t ROW KEY FORMAT (id {key_type}) WITH LOCALITY GROUP main "
        '(FAMILY info (kind "string"), MAP TYPE FAMILY tags "long");',
    )
    fields = ", ".join(f"t{n} => tags:'{tag}'" for n, tag in enumerate(TAGS))
    for load, count in enumerate([40_000, 15_000]):
        records = []
        for key in rng.sample(range(50_000), count):
            kind = rng.choice(["x", "y", "z", None])
            tags = [rng.choice([None, rng.randrange(3)]) for _ in TAGS]
            if cells := {
                n: v for n, v in zip(["kind", *TAGS], [kind, *tags], strict=True) if v is not None
            }:
                records.append([key, kind, *tags])
                table.setdefault(key, {}).update(cells)
        write_csv(tmp_path / f"{load}.csv", ["id", "kind", "t0", "t1", "t2", "t3"], records)
        rowmill.run(
            "shell",
            f"--expr=MODULE bulkimport; LOAD DATA INFILE '{load}.csv' INTO TABLE t "
            f"MAP FIELDS AS (id => $ENTITY, kind => info:kind, {fields});",
        )
        for by in [["kind"], ["a"], ["kind", "long-qualifier"]]:
            names = ",".join(name if name == "kind" else f"tags:{name}" for name in by)
            keys = [tuple(row.get(name) for name in by) for row in table.values()]
            check_counts(tmp_path, ["t", f"--by={names}"], keys)
        got = {
            int(row["id"]): row["tags:ba"] for row in rowmill.rows("scan", "t", "--columns=tags:ba")
        }
        assert got == {key: row["ba"] for key, row in table.items() if "ba" in row}


@pytest.mark.parametrize("only_tags", [[], [0], [30_000]])
def test_plain_columns_beside_maps(tmp_path, only_tags):
    """Apart from those listed, every row has a plain cell."""
    rng, rowmill = seeded(), Rowmill(tmp_path)
    rowmill.run(
        "shell",
        '--expr=CREATE TABLE t WITH LOCALITY GROUP main (FAMILY info (kind "string", n "long"), '
        'MAP TYPE FAMILY tags "long", MAP TYPE FAMILY marks "long");',
    )
    rows = [
        (f"k{n:05}", None, None, 1, None)
        if n in only_tags
        else (f"k{n:05}", sometimes(rng, rng.choice("xyz")), n, *rng.choices([1, None], k=2))
        for n in range(40_000)
    ]
    write_csv(tmp_path / "in.csv", ["id", "kind", "n", "tag", "mark"], rows)
    rowmill.run(
        "shell",
        "--expr=MODULE bulkimport; LOAD DATA INFILE 'in.csv' INTO TABLE t MAP FIELDS AS "
        "(id => $ENTITY, kind => info:kind, n => info:n, tag => tags:a, mark => marks:a);",
    )
    check_counts(tmp_path, ["t", "--by=kind"], [row[1:2] for row in rows])
    check_counts(
        tmp_path, ["t", "--by=key", "--where=kind is null"], [r[:1] for r in rows if not r[1]]
    )
    assert_same(
        [tuple(row.values()) for row in rowmill.rows("scan", "t", "--columns=kind")],
        [row[:2] for row in rows if row[1]],
    )
    rowmill.run("shell", "--expr=ALTER TABLE t DROP FAMILY marks;")
    check_counts(tmp_path, ["t", "--by=kind"], [row[1:2] for row in rows])


def test_a_get_finds_damage_in_any_chunk_of_its_block(plain, tmp_path):
    folder, rows = plain
    shutil.copytree(folder / "rowmill-data", tmp_path / "rowmill-data")
    db = Rowmill(tmp_path)
    assert db.rows("get", "t", "k000001")[0]["info:falling"] == rows[1]["falling"]
    segments = {path: path.read_bytes() for path in tmp_path.rglob("*.seg")}
    for at in (9, 40_000, 120_000):
        for path, whole in segments.items():
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert b"do not match their checksum" in db.run("get", "t", "k000001", status=1).stderr
