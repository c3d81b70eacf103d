"""A long life of a table with a composite key and no timestamps, against a dictionary.

It has enough commits for checkpoints and for compactions that nobody asked for.
"""

import re
from collections import defaultdict

import pytest
from helpers import SETTINGS, Rowmill, assert_same, seeded, write_csv

PATTERNS = [r"(.).*", r".*-(\d*7)", r"([ab]+)-.*"]


class Model:
    def __init__(self, rng, rowmill, keys):
        self.rng, self.rowmill, self.keys = rng, rowmill, keys
        self.rows = {}
        self.imports = 0

    def load(self, count, columns):
        rng = self.rng
        self.imports += 1
        # Column n starts with integers, and is widened on the way.
        step = 1 if self.imports < 8 else 0.5
        low = rng.randrange(self.keys) * rng.randrange(2)
        records = []
        for _ in range(count):
            number = rng.randrange(low, self.keys)
            key = (f"region{number * 5 // self.keys}", number - 50)
            values = {
                "n": rng.randrange(99) * step,
                "tag": f"{rng.choice('abé')}-{rng.randrange(40)}",
            }
            cells = {column: values[column] if rng.random() < 0.8 else None for column in columns}
            self.rows[key] = self.rows.get(key, {}) | {f"info:{c}": v for c, v in cells.items()}
            records.append([*key, *cells.values()])
        name = f"{self.imports}.csv"
        write_csv(self.rowmill.folder / name, ["region", "number", *columns], records)
        self.rowmill.run("import", name, "--table=t", "--key=region,number", "--types=number:long")

    def produce(self, source, target):
        pattern = self.rng.choice(PATTERNS)
        options = [f"--from={source}", f"--to={target}", f"--regex={pattern}"]
        self.rowmill.run("produce", "t", "--producer=regex", *options)
        for key, row in self.rows.items():
            match = row.get(source) and re.fullmatch(pattern, row[source])
            self.rows[key] = row | {target: match[1] if match else None}

    def check(self, rows, *when):
        expected = [
            {"region": region, "number": number} | {c: v for c, v in row.items() if v is not None}
            for (region, number), row in sorted(rows.items())
        ]
        assert_same(self.rowmill.rows("scan", "t", *when), expected)
        row = self.rng.choice(expected)
        assert self.rowmill.rows("get", "t", row["region"], row["number"], *when) == [row]
        totals = defaultdict(int)
        for row in expected:
            totals[row["region"], row.get("d:first")] += row.get("info:n", 0)
        groups = self.rowmill.rows("group", "t", "--by=region,first", "--agg=sum:n", *when)
        assert {(g["region"], g["first"]): g["sum_n"] or 0 for g in groups} == totals


@pytest.mark.parametrize("keys, setting", list(zip([100, 3000, 30_000], SETTINGS, strict=True)))
def test_newest_values_match_the_model(tmp_path, keys, setting):
    rng, plain = seeded(keys), Rowmill(tmp_path)
    model = Model(rng, Rowmill(tmp_path, setting), keys)
    model.load(keys, ["n", "tag"])
    model.produce("info:tag", "d:first")
    history = {2: dict(model.rows)}
    for step in range(1, 46):
        action = rng.choice(["import"] * 12 + ["first", "first", "second", "compact", "rollback"])
        if action == "import":
            count = rng.choice([1, 5, 50, keys // 8])
            model.load(count, rng.sample(["n", "tag"], rng.randint(0, 2)))
        elif action == "first":
            model.produce("info:tag", "d:first")
        elif action == "second":
            model.produce("d:first", "d:second")
        elif action == "compact":
            model.rowmill.run("compact", "t")
        else:
            commit = rng.choice(list(history)[-4:])
            plain.run("rollback", "t", commit)
            model.rows = dict(history[commit])
        history[plain.rows("log", "t")[-1]["commit"]] = dict(model.rows)
        if step % 9 == 0:
            model.check(model.rows)
    for commit in rng.sample(list(history), 2):
        model.check(history[commit], f"--as-of={commit}")
