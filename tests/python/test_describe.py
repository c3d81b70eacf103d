"""`describe` against sums made in Python, on tables of many blocks."""

import pytest
from helpers import SETTINGS, Rowmill, seeded, write_csv

TABLE = """CREATE TABLE t ROW KEY FORMAT (id LONG) WITH LOCALITY GROUP g (
    FAMILY f (n "long", x "double", s "string") {})"""


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("with_map", [False, True])
def test_summary_is_of_the_newest_values(tmp_path, setting, with_map):
    random, rowmill = seeded("describe"), Rowmill(tmp_path, setting)
    rowmill.run("shell", "--expr=" + TABLE.format(', MAP TYPE FAMILY m "long"' * with_map))
    newest = {}
    for part, count in enumerate([90_000, 20_000]):
        records = [
            [
                random.randrange(-70_000, 70_000),
                random.choice([None, random.randrange(-(2**62), 2**62)]),
                random.choice([None, random.uniform(-5, 50)]),
                random.choice([None, f"same start {random.randrange(10**6)}", "é"]),
            ]
            for _ in range(count)
        ]
        write_csv(tmp_path / f"{part}.csv", ["id", "n", "x", "s"], records)
        mapping = ["--map=n=f:n,n=m:a,n=m:b"] * with_map
        rowmill.run("import", f"{part}.csv", "--table=t", *mapping)
        newest.update((record[0], record) for record in records)

    [summary] = rowmill.rows("describe", "t")
    assert summary["rows"] == len(newest)
    columns = [
        [v for v in column if v is not None] for column in zip(*newest.values(), strict=True)
    ]
    for found, values in zip(
        summary["columns"], columns + [columns[1] * 2] * with_map, strict=True
    ):
        assert [found["values"], found["min"], found["max"]] == [
            len(values),
            min(values),
            max(values),
        ]
        if found["type"] != "string":
            assert found["mean"] == pytest.approx(sum(values) / len(values), rel=1e-9)
